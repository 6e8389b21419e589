"""Fingerprints of what was evaluated, and what to tell a user whose own differs from the stored.

A traced objective's is compared whole. A Python objective's is made of words:

    python-HASH @code:HASH    its versions and its source, as format 1 hashed them
    @source:HASH              the source of its functions
    ROLE/NAME:HASH            the source of each of the user's functions that the role reaches
    ROLE=HASH                 the role's version, or `-` if it has none

In format 1, the first two words were followed by one for each thing that a function without a
version read.
"""

import json
import re

from jaxheur.core.types import Json
from jaxheur.store.hashing import sha256

_PYTHON = "python-[0-9a-f]{32}"
_SOURCE, _NO_VERSION = "@source:", "-"


def python(
    source: str,
    helpers: dict[str, list[tuple[str, str]]],
    versions: dict[str, str | int | None],
    format_1_source: str,
) -> str:
    """The fingerprint of a Python objective, from hashes of source and its versions by role."""
    named = {
        f"{role}/{re.sub('[^0-9A-Za-z_<>]', '_', name)}:{code[:12]}"
        for role, listed in helpers.items()
        for name, code in listed
    }
    versioned = [
        f"{role}={_NO_VERSION if version is None else _hashed(source, str(version))[:12]}"
        for role, version in versions.items()
    ]
    old = _format_1_words(format_1_source, [str(version) for version in versions.values()])
    return " ".join([*old, _SOURCE + source, *sorted(named), *versioned])


def is_versioned(fingerprint: str) -> bool:
    """Whether it is of Python functions that all have a version, so that none is checked again."""
    if _is_format_1(fingerprint):
        return len(fingerprint.split(" ")) == 2
    versions = _versions(fingerprint)
    return bool(versions) and _NO_VERSION not in versions.values()


def change(stored: str, asked: str) -> str | None:
    """How the two differ, if evaluations stored under the one cannot serve the other."""
    if stored == asked:
        return None
    if not (_is_python(stored) and _is_python(asked)):
        return "has changed"
    old, new = stored.split(" "), asked.split(" ")
    if _is_format_1(stored):
        if old[0] != new[0] and old[1] != new[1]:
            return "has changed in its source, a comment in it, or a lambda's line"
        return "has changed in its version" if old[0] != new[0] and is_versioned(stored) else None
    if old[2] != new[2]:
        return "has changed in its source"
    for role, version in _versions(asked).items():
        if version != _NO_VERSION:
            if _versions(stored).get(role) not in (version, _NO_VERSION):
                return "has changed in its version"
        elif words := [word for word in {*old} ^ {*new} if word.startswith(f"{role}/")]:
            names = sorted({re.split("[/:]", word)[1] for word in words})
            return (
                f"has changed in {', '.join(map(repr, names[:5]))} (if its values have not, give "
                "the PythonObjective a version= to go on)"
            )
    return None


def merged(stored: str, asked: str) -> str:
    """What to store once `change` has found none: the first version given is adopted for good."""
    if not _is_python(stored) or _is_format_1(stored):
        return asked
    adopted = {f"{role}={_NO_VERSION}": f"{role}={v}" for role, v in _versions(asked).items()}
    return " ".join(adopted.get(word, word) for word in stored.split(" "))


def _is_python(fingerprint: str) -> bool:
    return re.match(f"{_PYTHON} @code:", fingerprint) is not None


def _is_format_1(fingerprint: str) -> bool:
    return _is_python(fingerprint) and f" {_SOURCE}" not in fingerprint


def _versions(fingerprint: str) -> dict[str, str]:
    return dict(re.findall(r" (\w+)=(\S+)", fingerprint)) if _is_python(fingerprint) else {}


def _hashed(source: str, value: Json) -> str:
    return sha256(json.dumps([source, value], sort_keys=True))


def _format_1_words(source: str, versions: list[str]) -> list[str]:
    signed = _hashed(source, None)[:8]
    # Format 1's error message told users to set a version that holds the stored hash.
    offers = (re.fullmatch(f"({_PYTHON})-{signed}", version) for version in versions)
    first = f"python-{_hashed(source, [versions, {}])[:32]}"
    return [next((offer[1] for offer in offers if offer), first), f"@code:{signed}"]
