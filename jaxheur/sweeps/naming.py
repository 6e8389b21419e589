"""The names that listed problems and algorithms, and their groups, have in a store.

Namesakes are numbered by their place in a list, which must not matter once they are stored.
"""

import dataclasses
import itertools
import re
from collections.abc import Callable, Collection, Iterable

from jaxheur.store import codec
from jaxheur.store.manifest import UNSTAMPED_VERSION, Manifest, ProblemEntry
from jaxheur.sweeps.describing import problem_entries
from jaxheur.sweeps.grid import Grid
from jaxheur.sweeps.plan import Group, plan
from jaxheur.sweeps.request import Request


def planned(request: Request, stored: Manifest | None) -> tuple[Request, list[Group]]:
    """The request under the names that the store has for it, and its groups."""
    if stored is not None and "algorithms" in request.listed:
        names = _algorithm_names(stored, request)
        algorithms = {names[name]: each for name, each in request.algorithms.items()}
        grids = {name: Grid.of(request.grid, name, algorithms) for name in algorithms}
        request = dataclasses.replace(request, algorithms=algorithms, grids=grids)
    groups = plan(request)
    if stored is not None and "problems" in request.listed:
        names = _problem_names(stored, request, problem_entries(groups))
        request = dataclasses.replace(
            request,
            problems={names[name]: each for name, each in request.problems.items()},
            budgets={names[name]: each for name, each in request.budgets.items()},
            objectives={},
        )
        for group in groups:
            group.problem = names[group.problem]
    old = [r for r in stored.requests if r.jaxheur == UNSTAMPED_VERSION] if stored else []
    for group in groups:
        group.has_old_name = any(
            group.problem in r.problems and group.algorithm in r.configurations for r in old
        )
    return request, groups


def _algorithm_names(stored: Manifest, request: Request) -> dict[str, str]:
    """The name in the store for each of the request's algorithms."""
    settings = {name: codec.settings_data(each) for name, each in request.algorithms.items()}
    stems = {name: algorithm.type_name() for name, algorithm in request.algorithms.items()}
    namesakes = {
        name: [other for other in stored.algorithms if re.fullmatch(rf"{stem}(_\d+)?", other)]
        for name, stem in stems.items()
    }
    return _names(
        stems,
        namesakes,
        stored.algorithms,
        lambda name, other: stored.algorithms[other].settings == settings[name],
    )


def _problem_names(
    stored: Manifest, request: Request, entries: dict[str, ProblemEntry]
) -> dict[str, str]:
    """The name in the store for each of the request's problems, which have these entries."""
    own_names = {problem.name for problem in request.problems.values()}
    by_stem: dict[str, list[str]] = {}
    for name in stored.problems:
        stem = name if name in own_names else re.sub(r"_\d+d(_\d+)?$", "", name)
        by_stem.setdefault(stem, []).append(name)
    stems, namesakes = {}, {}
    for name, problem in request.problems.items():
        others, dim = by_stem.get(str(problem.name), []), problem.space.dim
        stems[name] = f"{problem.name}_{dim}d" if others else name
        namesakes[name] = [
            n for n in others if codec.space_from_data(stored.problems[n].space).dim == dim
        ]
    return _names(
        stems,
        namesakes,
        stored.problems,
        lambda name, other: not any(stored.problems[other].differences(entries[name])),
    )


def _names(
    stems: dict[str, str],
    namesakes: dict[str, list[str]],
    stored: Collection[str],
    is_same: Callable[[str, str], bool],
) -> dict[str, str]:
    """Give each the name of its equal among its stored namesakes, or a new one from its stem.

    One that has no equal takes a namesake's name if that is left over. It may be an edit of that
    namesake, and is then refused as one.
    """
    names: dict[str, str] = {}
    taken: set[str] = set()

    def give(options: Callable[[str], Iterable[str]]) -> None:
        for name in [name for name in stems if name not in names]:
            if free := next((other for other in options(name) if other not in taken), None):
                names[name] = free
                taken.add(free)

    give(lambda name: [name] if name in namesakes[name] and is_same(name, name) else [])
    give(lambda name: (n for n in namesakes[name] if n not in taken and is_same(name, n)))
    give(lambda name: namesakes[name])
    taken.update(stored)
    give(
        lambda name: itertools.chain(
            [stems[name]], (f"{stems[name]}_{n}" for n in itertools.count(2))
        )
    )
    return {name: names[name] for name in stems}
