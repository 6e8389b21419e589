"""Noticing that jaxheur's own code has been replaced in this process, as a test's mock does."""

from types import ModuleType

_sealed: dict[type | ModuleType, dict[str, object]] = {}


def seal(owner: type | ModuleType) -> None:
    """Remember what a class or a module holds, unless that is known already."""
    if owner not in _sealed:
        _sealed[owner] = _contents(owner)


def any_patched() -> bool:
    """Whether a name has been given another value since, or a class a new one."""
    for owner, before in list(_sealed.items()):
        now = _contents(owner)
        names = now.keys() | before.keys() if isinstance(owner, type) else before
        if any(now.get(name) is not before.get(name) for name in names):
            return True
    return False


def _contents(owner: type | ModuleType) -> dict[str, object]:
    """Without what Python itself adds later."""
    held = vars(owner).items()
    return {k: v for k, v in held if k == "__call__" or not k.startswith(("__", "_abc_"))}
