"""Whether what two sweeps call by one name is one thing, as their manifests tell.

Hashes of code are comparable only between like sweeps. Where they are not, a doubt is returned.
"""

import math
from collections.abc import Iterator

from jaxheur.api.combining.piece import Piece, holders, refuse
from jaxheur.api.sources.swept import Swept
from jaxheur.core.goals import Goals
from jaxheur.store import codec, fingerprints, groups
from jaxheur.store.manifest import GroupEntry, Manifest, ProblemEntry

_RENAME = 'To keep both, name the items, as in jh.load({"old": one, "new": another}).'
_AS_TABLE = "If it is the same problem, pass runs.table in place of one of them."


def manifest_of(piece: Piece) -> Manifest | None:
    return piece.source.manifest if isinstance(piece.source, Swept) else None


def require_same_problem(name: str, one: Piece, other: Piece) -> Iterator[str]:
    """Raise if two sweeps have different problems of this name. Yields what cannot be told."""
    ours, theirs = one.source.problems[name], other.source.problems[name]
    plain: dict[str, list[object]] = {
        "space": [codec.space_data(facts.space) for facts in (ours, theirs)],
        "maximize": [(facts.goals or facts).maximize for facts in (ours, theirs)],
        "optimum": [ours.optimum, theirs.optimum],
        **_given_goals(ours.goals, theirs.goals),
    }
    first, second = manifest_of(one), manifest_of(other)
    if first and second:
        plain["tolerance"] = [each.problems[name].tolerance for each in (first, second)]
    for what, (a, b) in plain.items():
        if a != b:
            refuse(one, other, f"the problem {name!r} has {_contrast(what, a, b)}.")
    if not (first and second) or first is second:
        return
    if first.settings.has_cases != second.settings.has_cases:
        refuse(one, other, f"only one has cases of the problem {name!r}.")
    changed = list(_changed_code(first.problems[name], second.problems[name]))
    if first.settings.has_cases and first.cases != second.cases:
        changed.append("cases")
    if first.settings.has_cases and first.scope.cases != second.scope.cases:
        refuse(one, other, f"they have different numbers of cases of the problem {name!r}.")
    if not changed:
        return
    if obstacle := _unlike(first, second, name):
        yield f"{obstacle}, so it cannot be checked that {name!r} has the same {changed[0]}"
    else:
        refuse(one, other, f"the problem {name!r} differs in its {changed[0]}. {_AS_TABLE}")


def _given_goals(ours: Goals | None, theirs: Goals | None) -> dict[str, list[object]]:
    """What both say of a problem of several objectives."""
    pairs = {
        what: [getattr(goals, what, None) for goals in (ours, theirs)]
        for what in ("reference", "pareto_front")
    }
    return {what: pair for what, pair in pairs.items() if all(pair)}


def _changed_code(ours: ProblemEntry, theirs: ProblemEntry) -> Iterator[str]:
    if ours.recipe and ours.recipe == theirs.recipe and codec.is_complete(ours.recipe):
        return
    a, b = ours.objective, theirs.objective
    if isinstance(a, dict) and isinstance(b, dict):
        differs = bool(fingerprints.change(a, b) or fingerprints.change(b, a))
    else:
        differs = a != b
    versions = {ours.callback_version, theirs.callback_version} - {None}
    scores = {tuple(probe.x): probe.scores for probe in ours.probes}
    probed = (scores.get(tuple(probe.x), probe.scores) != probe.scores for probe in theirs.probes)
    if differs or len(versions) > 1 or any(probed):
        yield "objective or constraints"
    if ours.args != theirs.args:
        yield "args"


def _unlike(first: Manifest, second: Manifest, problem: str) -> str | None:
    """Why equal problems might have different hashes in these two."""
    recipes = [each.problems[problem].recipe for each in (first, second)]
    if all(recipes) and recipes[0] != recipes[1]:
        return None
    if first.settings.precision != second.settings.precision:
        return "their precisions differ"
    if first.settings.jax != second.settings.jax:
        return "their versions of JAX differ"
    if any(fingerprints.is_format_1(each.problems[problem].objective) for each in (first, second)):
        return "one was stored by jaxheur 0.1.0"
    return None


def require_same_algorithms(pieces: list[Piece]) -> Iterator[str]:
    """Raise if one name stands for two algorithms. Yields what cannot be told."""
    for name, (first, *others) in holders(pieces, "algorithm").items():
        for other in others:
            if isinstance(first.source, Swept) != isinstance(other.source, Swept):
                refuse(
                    first,
                    other,
                    f"both have an algorithm {name!r}, and a table cannot show that it is the "
                    f"same. {_RENAME}",
                )
        described = [piece for piece in (first, *others) if others and manifest_of(piece)]
        seen: dict[str, tuple[Piece, GroupEntry]] = {}
        for piece in described:
            ours, theirs = (_given(each, name) for each in (described[0], piece))
            _require_equal(described[0], piece, name, ours, theirs)
            for group, entry in _groups(piece, name):
                earlier, known = seen.setdefault(group, (piece, entry))
                yield from _require_same_group(name, earlier, known, piece, entry)


def _own(piece: Piece, name: str) -> tuple[Manifest, str]:
    """A sweep's manifest, and its name for what the table calls `name`."""
    assert isinstance(piece.source, Swept)
    manifest = piece.source.manifest
    assert manifest is not None
    return manifest, {shown: own for own, shown in piece.source.names.items()}[name]


def _given(piece: Piece, name: str) -> dict[str, object]:
    manifest, own = _own(piece, name)
    return manifest.algorithms[own].settings


def _groups(piece: Piece, name: str) -> Iterator[tuple[str, GroupEntry]]:
    """The groups of an algorithm, by names that are alike in all sweeps and versions."""
    manifest, own = _own(piece, name)
    grid = manifest.algorithms[own].configurations
    for group, _, numbers in groups.members(manifest):
        if group.algorithm == own and group.problem in piece.source.problems:
            for keys in {frozenset(grid[number]) for number in numbers}:
                alike = group._replace(algorithm=name, swept=list(keys - group.shape.keys()))
                yield str(alike), manifest.groups[str(group)]


def _require_same_group(
    name: str, one: Piece, ours: GroupEntry, other: Piece, theirs: GroupEntry
) -> Iterator[str]:
    first, second = _own(one, name)[0], _own(other, name)[0]
    a, b = (
        {"stop": each.settings.stop, "x0": each.settings.x0, **entry.settings}
        for each, entry in ((first, ours), (second, theirs))
    )
    _require_equal(one, other, name, a, b, first.settings.precision == second.settings.precision)
    if ours.code == theirs.code:
        return
    # The code of a run includes what records it, and depends on the device.
    requests = [*first.requests, *second.requests]
    if first.settings == second.settings and len({each.device for each in requests}) == 1:
        refuse(one, other, f"the algorithm {name!r} has different code in the two. {_RENAME}")
    if len({each.jaxheur for each in requests}) > 1 or not codec.is_complete(ours.settings):
        yield f"the sweeps differ in form, so it cannot be checked that {name!r} has the same code"


def _require_equal(
    one: Piece, other: Piece, name: str, ours: object, theirs: object, exactly: bool = True
) -> None:
    """Raise if the settings differ, in digits that float32 has unless `exactly`."""
    for what, a, b in _differences("", ours, theirs, 0 if exactly else 1e-6):
        refuse(one, other, f"the algorithm {name!r} has {_contrast(what, a, b)}. {_RENAME}")


def _differences(
    path: str, a: object, b: object, tolerance: float
) -> Iterator[tuple[str, object, object]]:
    if isinstance(a, dict) and isinstance(b, dict) and _kind(a) == _kind(b):
        # A setting that one lacks is newer than its version of jaxheur.
        for key in [key for key in a if key in b] if _kind(a) else list(a | b):
            yield from _differences(f"{path}.{key}".lstrip("."), a.get(key), b.get(key), tolerance)
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        for first, second in zip(a, b, strict=True):
            yield from _differences(path, first, second, tolerance)
    elif isinstance(a, float) and isinstance(b, float):
        if not math.isclose(a, b, rel_tol=tolerance):
            yield path, a, b
    elif a != b:
        yield path or "settings", a, b


def _kind(data: dict[str, object]) -> object:
    return data.get("type") or data.get("$class")


def _contrast(what: str, a: object, b: object) -> str:
    one, other = (str(codec.label(each))[:100] for each in (a, b))
    return f"{what}={one} in one and {other} in the other"
