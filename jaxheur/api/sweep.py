"""Many runs."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxheur.api.runs import Runs
from jaxheur.api.sources.swept import Swept
from jaxheur.core.precision import using
from jaxheur.core.types import Numbers, PyTree
from jaxheur.engine.history import HistoryLike
from jaxheur.engine.metrics import Metrics
from jaxheur.engine.stopping import Stops
from jaxheur.store.catalogue import Rows, Scope, find
from jaxheur.store.files import File
from jaxheur.sweeps import running
from jaxheur.sweeps.grid import Grid, GridLike
from jaxheur.sweeps.plan import Group
from jaxheur.sweeps.request import Algorithms, Count, Problems, Request

if TYPE_CHECKING:
    from jaxheur.store.manifest import Manifest


def sweep(
    problems: Problems,
    algorithms: Algorithms,
    *,
    seeds: int | Sequence[int] = 1,
    generations: Count | None = None,
    evaluations: Count | None = None,
    grid: GridLike = None,
    cases: PyTree = None,
    stop: Stops = None,
    x0: PyTree = None,
    history: HistoryLike = True,
    metrics: Metrics | None = None,
    targets: Numbers | None = None,
    precision: str | None = None,
    out: File | None = None,
    executor: object = None,
    progress: bool | None = None,
) -> Runs:
    """Run every combination of problems, cases, algorithms, grid points and seeds.

    Args:
        problems: One, a list, or a dict by name.
        algorithms: One, a list, or a dict by name.
        seeds: n for 0 to n - 1, or a list. Seed s draws what `key=jax.random.key(s)` draws.
        generations: The budget, or a function from a problem to it.
        evaluations: The budget, in place of `generations`.
        grid: Lists of values by setting, as in {"inertia": [0.4, 0.7], "ga.mutation.rate": [0.1]};
            or a list of dicts or a DataFrame, with one configuration each.
        cases: Data sets, stacked along the first axis. Each is the `args` of its runs.
        stop: Rules that end a run sooner. Its slot then goes to another.
        x0: Start points for every run, or with `cases`, one entry a case.
        history: True for 32 points a run; a number of points; a list of evaluation counts; "full";
            "populations"; or False.
        metrics: JAX functions of a `Now`, by name, which the history records.
        targets: Errors whose first hits `runs.hits` records. False turns off a problem's own.
        precision: "float64" or "float32". By default that of the folder `out`, or else float64,
            unless an objective or the device needs float32.
        out: A folder to store the runs in. The same call resumes it, and a larger one extends it.
        executor: A number of threads, or a Dask client. By default, all cores or accelerators.
        progress: Whether to show a progress bar. By default, on a terminal.
    """
    request = Request.of(
        problems,
        algorithms,
        seeds=seeds,
        generations=generations,
        evaluations=evaluations,
        grid=grid,
        cases=cases,
        stop=stop,
        x0=x0,
        history=history,
        metrics=metrics,
        targets=targets,
        precision=precision if out is None else _stored_precision(out, precision),
    )
    if out is None:
        (parts, groups), scope = running.run(request, executor, progress), request.scope
        narrowed = functools.partial(_narrowed, request, scope)
        described = functools.partial(_unstored_manifest, request, groups)
        source = Swept(parts, scope, request.catalogue, narrowed, manifest=described)
        return Runs(source, source.table())

    from jaxheur.store.folder import Folder
    from jaxheur.sweeps.resuming import run_into

    folder = Folder(out)
    parts, manifest, request = run_into(folder, request, executor, progress)
    scope = manifest.requests[-1].scope
    stored, asked = manifest.catalogue, request.catalogue
    grid = {
        name: {key: stored.grid[name][key] for key in keys} for name, keys in asked.grid.items()
    }
    problems_as_stored = {
        name: dataclasses.replace(facts, goals=stored.problems[name].goals)
        for name, facts in asked.problems.items()
    }
    source = Swept(
        parts,
        scope,
        dataclasses.replace(asked, grid=grid, problems=problems_as_stored),
        functools.partial(_narrowed, request, scope),
        path=folder.path,
        manifest=manifest,
    )
    return Runs(source, source.table())


def _unstored_manifest(request: Request, groups: list[Group]) -> "Manifest":
    """What a store would say of the sweep. It hashes code and data, so it waits until needed."""
    from jaxheur.sweeps.describing import manifest_of

    with using(request.precision):
        return manifest_of(request, groups)


def _stored_precision(out: File, asked: str | None) -> str | None:
    """The precision of the runs in a folder, if it has any."""
    from jaxheur.store.folder import Folder

    if asked is None and (manifest := Folder(out).manifest()):
        return manifest.settings.precision
    return asked


def _narrowed(request: Request, scope: Scope, row: Rows, **given: object) -> Request:
    """The request, cut down to the configuration of one run. It has no need of `given`."""
    problem, name = row.problem, row.algorithm
    number = find(row.configuration, scope.configurations[name])[0]
    return dataclasses.replace(
        request,
        problems={problem: request.problems[problem]},
        algorithms={name: request.algorithms[name]},
        grids={
            name: Grid.of([request.grids[name].configuration(number)], name, request.algorithms)
        },
        seeds=row.seed,
        objectives={},
    )
