"""A request as a manifest, and a manifest as a request."""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np

from jaxheur import __version__
from jaxheur import algorithms as built_in_algorithms  # noqa: F401  (so that they are known by name)
from jaxheur.core import backend, precision
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.tracing import digest
from jaxheur.core.types import PyTree
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording
from jaxheur.engine.problem import Problem
from jaxheur.engine.stopping import rules_of
from jaxheur.host.identity import content_hash, fingerprint, in_format_1
from jaxheur.problems import catalogue
from jaxheur.store import codec
from jaxheur.store.catalogue import Rows
from jaxheur.store.manifest import (
    AlgorithmEntry,
    GroupEntry,
    Manifest,
    ProblemEntry,
    RequestEntry,
    Settings,
)
from jaxheur.sweeps.callbacks import version_of
from jaxheur.sweeps.cores import cores
from jaxheur.sweeps.grid import Grid, leaves_by_path
from jaxheur.sweeps.plan import Group, has_x0_per_case, plan
from jaxheur.sweeps.request import (
    Request,
    checked_cases,
    named_algorithms,
    named_problems,
    on_first,
)

T = TypeVar("T")

_PER_CASE = {"$opaque": "one for each case"}


def manifest_of(request: Request, groups: list[Group]) -> Manifest:
    """The manifest of a folder that holds this request alone."""
    x0_per_case = any(group.case_x0 is not None for group in groups)
    counted = np.array_equal(request.seeds, np.arange(len(request.seeds)))
    return Manifest(
        settings=Settings(
            precision=request.precision,
            jax=jax.__version__,
            stop=codec.to_data(list(request.rules)),
            history=dataclasses.asdict(request.recording),
            metrics=sorted(request.metrics),
            targets=None if request.targets is None else request.targets.tolist(),
            x0=_PER_CASE if x0_per_case else codec.to_data(request.x0),
            has_cases=request.cases is not None,
        ),
        cases=cases_digest(request, request.case_count),
        problems=problem_entries(groups),
        algorithms={
            name: AlgorithmEntry(
                settings=codec.settings_data(algorithm), configurations=request.grids[name].data()
            )
            for name, algorithm in request.algorithms.items()
        },
        groups={group.name: _group_entry(group) for group in groups},
        requests=[
            RequestEntry(
                problems=list(request.problems),
                cases=request.case_count,
                configurations={name: list(range(len(g))) for name, g in request.grids.items()},
                seeds=len(request.seeds) if counted else request.seeds.tolist(),
                jaxheur=__version__,
                device=backend.devices()[0].device_kind,
                cores=cores(),
            )
        ],
    )


def cases_digest(request: Request, count: int) -> str:
    """A hash of the first `count` cases, with their start points if each has its own."""
    data, problem = jax.tree.leaves(request.cases), next(iter(request.problems.values()))
    if has_x0_per_case(request, problem):
        points = (
            [problem.space.encode(entry) for entry in request.x0]
            if isinstance(request.x0, list) or np.ndim(request.x0) > 2
            else problem.space.encode(request.x0)
        )
        data.append(np.asarray(points))
    return digest([array[:count] for array in precision.arrays(data)])


def problem_entries(groups: list[Group]) -> dict[str, ProblemEntry]:
    """What a manifest says of these groups' problems."""
    return {name: _problem_entry(g) for name, g in {g.problem: g for g in groups}.items()}


def _problem_entry(group: Group) -> ProblemEntry:
    problem, setup = group.job.problem, group.job.setup
    traced = setup.objective
    if group.cases is not None:
        args = digest(None)
    else:
        args = content_hash(problem.args) if traced is None else digest(traced.args)
    return ProblemEntry(
        space=codec.space_data(problem.space),
        maximize=list(goals.maximize) if (goals := problem.goals) else problem.sign < 0,
        reference=list(goals.reference) if goals and goals.reference else None,
        pareto_front=[*map(list, goals.pareto_front)] if goals and goals.pareto_front else None,
        optimum=None if problem.optimum is None else float(problem.optimum),
        tolerance=float(problem.tolerance),
        budget=group.job.budget.given,
        objective=fingerprint(problem) if traced is None else traced.function.fingerprint,
        args=args,
        formerly=dict if traced else functools.partial(_formerly, group),
        hints=digest(setup.hints),
        recipe=codec.to_data(problem.origin.recipe),
        columns=dict(problem.origin.columns),
        callback_version=version_of(traced),
    )


def _formerly(group: Group) -> dict[str, str]:
    return in_format_1(group.job.problem) | ({} if group.cases is None else {"args": digest(None)})


def _group_entry(group: Group) -> GroupEntry:
    """Every setting that the grid does not sweep, defaults included."""
    algorithm = group.job.setup.algorithm
    leaves = [
        None if p in group.variant.numbers else v for p, v in leaves_by_path(algorithm).items()
    ]
    settings = codec.to_data(jax.tree.unflatten(jax.tree.structure(algorithm), leaves))
    return GroupEntry(settings=settings, code=group.job.fingerprint, block=group.block)


def request_for(manifest: Manifest, row: Rows, **given: PyTree) -> Request:
    """A request for the configuration of a stored run. What is not stored must be `given`."""
    problem, algorithm = manifest.problems[row.problem], manifest.algorithms[row.algorithm]
    settings, configuration = manifest.settings, algorithm.configurations[row.configuration[0]]
    given = {name: value for name, value in given.items() if value is not None}

    def argument(name: str, data: object = ...) -> PyTree:
        if name not in given and (data is ... or not codec.is_complete(data)):
            raise ValueError(f"A store holds no code or data, so replaying this run needs {name}=.")
        return given.get(name, codec.from_data(data))

    def is_its_problem(other: Problem) -> bool:
        if codec.space_data(other.space) != problem.space:
            return False
        with precision.using(settings.precision):
            [entry] = problem_entries(plan(request_on(other))).values()
        return not any(problem.differences(entry))

    values = argument("grid", configuration)
    if "grid" in given:
        grid = Grid.of(values, row.algorithm, manifest.algorithms)
        if configuration not in (listed := grid.data()):
            raise ValueError(f"The grid lacks this run's configuration, {configuration}.")
        values = grid.configuration(listed.index(configuration))
    problems = argument("problems", problem.recipe or ...)
    problems = named_problems(problems if "problems" in given else catalogue.build(problems))
    algorithms = argument("algorithms", algorithm.settings)
    own_algorithm = _member(
        named_algorithms(
            algorithms if "algorithms" in given else Algorithm.build(algorithms, "algorithm")
        ),
        row.algorithm,
        lambda other: codec.settings_data(other) == algorithm.settings,
    )
    cases = checked_cases(argument("cases")) if settings.has_cases else None
    shared = Request(
        problems={},
        algorithms={row.algorithm: own_algorithm},
        grids={row.algorithm: Grid.of([values], row.algorithm, manifest.algorithms)},
        budgets={row.problem: Budget(**problem.budget)},
        seeds=row.seed,
        cases=cases,
        rules=rules_of(argument("stop", settings.stop)),
        x0=argument("x0", settings.x0),
        recording=Recording(**codec.from_data(settings.history)),
        targets=None if settings.targets is None else np.array(settings.targets),
        precision=settings.precision,
    )

    def request_on(own: Problem) -> Request:
        return dataclasses.replace(shared, problems={row.problem: on_first(cases, own)})

    return request_on(_member(problems, row.problem, is_its_problem))


def _member(named: dict[str, T], name: str, is_same: Callable[[T], bool]) -> T:
    """The one that was stored under `name`. Namesakes in a list may have had another order then."""
    if len(named) == 1:
        return next(iter(named.values()))
    stem = re.sub(r"(_\d+d)?(_\d+)?$", "", name)
    namesakes = sorted((n for n in named if n.startswith(stem)), key=lambda n: n != name)
    if (found := next((n for n in namesakes if is_same(named[n])), name)) not in named:
        raise ValueError(f"This run is of {name!r}, which is not among {list(named)}.")
    return named[found]
