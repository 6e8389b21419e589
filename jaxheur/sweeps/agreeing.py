"""Whether a request belongs to the experiment that a folder holds."""

import json
from collections.abc import Iterable

from jaxheur import __version__
from jaxheur.store.groups import GroupName
from jaxheur.store.manifest import GroupEntry, Manifest
from jaxheur.sweeps.describing import cases_digest
from jaxheur.sweeps.plan import Group
from jaxheur.sweeps.request import Request


def require_same_experiment(stored: Manifest, asked: Manifest, request: Request) -> None:
    """Raise, naming what differs, unless the settings, problems, algorithms and cases agree."""
    if differences := list(stored.differences(asked)):
        raise _another_experiment(stored, asked, differences)
    count = stored.scope.cases
    if request.case_count < count or cases_digest(request, count) != stored.cases:
        raise ValueError(
            f"The folder holds a different experiment: its {count:,} cases (and their x0) are "
            "not the first of these cases. Add new ones at the end, or use another folder."
        )


def outdated(stored: Manifest, asked: Manifest, groups: list[Group]) -> dict[tuple[str, str], str]:
    """The stored (problem, algorithm) pairs that another jaxheur ran differently, with its version.

    Their runs stand, but new ones must not join them. Raises if the user's own code may be what
    changed, since the stored runs are then not those asked for.
    """
    versions = {
        (problem, algorithm): request.jaxheur
        for request in reversed(stored.requests)
        if request.jaxheur != __version__
        for problem in request.problems
        for algorithm in request.configurations
    }
    is_same: dict[tuple[str, str], bool] = {}
    names = GroupName.all(stored.groups, stored.algorithms, stored.problems)
    codes = {_form(n, e): e.code for n, e in zip(names, stored.groups.values(), strict=True)}
    for group in groups:
        new = asked.groups[group.name]
        if (old := stored.groups.get(group.name)) is None:
            # Under other grid keys it may still be a stored program, whose code must agree.
            if (code := codes.get(_form(group.name_parts, new))) is None:
                continue
            old = new.model_copy(update={"code": code})
        pair, differences = (group.problem, group.algorithm), list(old.differences(new))
        has_users_code = '"$class":' in json.dumps([new.settings, asked.settings.stop])
        if differences and (has_users_code or pair not in versions):
            named = [f"{group.name}: algorithm {each}" for each in differences]
            raise _another_experiment(stored, asked, named)
        is_same[pair] = is_same.get(pair, True) and not differences
    # A pair that is asked for with other sizes alone cannot be compared, so it counts as changed.
    return {pair: version for pair, version in versions.items() if not is_same.get(pair)}


def require_current(unfinished: Iterable[Group], old: dict[tuple[str, str], str]) -> None:
    """Raise if any of these groups, which need new runs, is `outdated`."""
    for group in unfinished:
        if version := old.get((group.problem, group.algorithm)):
            raise ValueError(
                f"The folder lacks runs of {group.algorithm!r} on {group.problem!r}, but that "
                f"algorithm has changed since jaxheur {version} stored it, and results never mix. "
                "Nothing is lost: jh.load still opens the folder. Use another folder for new runs."
            )


def _form(name: GroupName, entry: GroupEntry) -> str:
    """What groups that run one program have in common: all but the values of their numbers."""
    settings = name.filled(entry.settings, dict.fromkeys(name.swept, 0.0))
    blank = json.loads(json.dumps(settings), parse_float=lambda _: 0.0)
    return json.dumps([str(name._replace(swept=[])), blank], sort_keys=True)


def _another_experiment(stored: Manifest, asked: Manifest, differences: list[str]) -> ValueError:
    first, now = stored.requests[0], asked.requests[0]
    lines = [
        "The folder holds a different experiment, and results never mix:",
        *(f"  {difference}" for difference in differences[:5]),
        "Use another folder, or undo the change. jh.load still opens this one.",
    ]
    if (first.jaxheur, first.device) != (now.jaxheur, now.device):
        lines.append(
            f"It was stored by jaxheur {first.jaxheur} on {first.device}, and this is "
            f"{now.jaxheur} on {now.device}, which may be the cause."
        )
    return ValueError("\n".join(lines))
