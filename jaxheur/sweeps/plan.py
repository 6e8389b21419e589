"""A request, divided into groups of runs that share a job."""

import dataclasses
from collections.abc import Iterator

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.core.types import PyTree
from jaxheur.engine import memory
from jaxheur.engine.keys import seed_words
from jaxheur.engine.objective import Objective
from jaxheur.engine.problem import Problem
from jaxheur.engine.setup import check_measurable
from jaxheur.store.catalogue import Rows, find
from jaxheur.store.groups import GroupName
from jaxheur.sweeps import series
from jaxheur.sweeps.block_program import Inputs
from jaxheur.sweeps.blocks import block_size
from jaxheur.sweeps.grid import Variant, leaves_by_path
from jaxheur.sweeps.job import Job
from jaxheur.sweeps.request import ROW_BYTES, Request, require_rows


@dataclasses.dataclass
class Group:
    """The runs of one problem and one algorithm with the same sizes, operators and grid keys."""

    problem: str
    algorithm: str
    job: Job
    variant: Variant
    configurations: np.ndarray
    """The numbers that the table gives the variant's members."""
    cases: PyTree
    case_x0: np.ndarray | None
    block: int = 1
    has_old_name: bool = False
    """Whether a store knows it as version 0.1.0 did, by its sizes and operators alone."""

    @property
    def name(self) -> str:
        return str(self.name_parts)

    @property
    def name_parts(self) -> GroupName:
        swept = [] if self.has_old_name else self.variant.swept
        return GroupName(self.algorithm, self.variant.shape, swept, self.problem)

    @property
    def case_bytes(self) -> int:
        """The size of one case."""
        return sum(data[0].nbytes for data in jax.tree.leaves(self.cases))

    def rows(self, cases: int, seeds: np.ndarray) -> Rows:
        """All its runs."""
        axes = np.meshgrid(np.arange(cases), self.configurations, seeds, indexing="ij", copy=False)
        case, configuration, seed = (axis.ravel() for axis in axes)
        return Rows(self.problem, self.algorithm, configuration, case, seed)

    def inputs(self, rows: Rows) -> Inputs:
        """The inputs of some of its runs."""
        member, swept = find(rows.configuration, self.configurations), self.variant.numbers
        numbers = [
            swept[path][member].astype(leaf.dtype)
            if path in swept
            else np.broadcast_to(leaf, (len(member), *leaf.shape))
            for path, leaf in leaves_by_path(self.job.setup.algorithm).items()
        ]
        cases, x0 = jax.tree.map(lambda data: data[rows.case], (self.cases, self.case_x0))
        args, hints = jax.tree.leaves(cases) or None, self.job.problem.hints_in(cases)
        return Inputs(seed_words(rows.seed), numbers, args, hints, x0)


def plan(request: Request) -> list[Group]:
    """Check everything, and size the blocks. Call it in the request's precision."""
    precision.check_data("cases", request.cases)
    cases = precision.arrays(request.cases)
    groups = [group for name in request.problems for group in _groups(request, name, cases)]
    runs_each = request.case_count * len(request.seeds)
    for group in groups:
        memory.require_run(group.job.setup)
        check_measurable(group.job.setup)
        size = series.sized_for(len(group.configurations) * runs_each, len(groups))
        group.block = block_size(group.job, *size, group.case_bytes)
    return groups


def require_memory(request: Request, groups: list[Group], stored: bool) -> None:
    """Raise if the results cannot fit. A stored sweep keeps its histories on disk."""
    runs_each = request.case_count * len(request.seeds)
    tables = histories = 0
    for group in groups:
        runs, setup = len(group.configurations) * runs_each, group.job.setup
        history = memory.history_bytes(setup, request.recording)
        memory.require(history, "The history of one run", "Lower history.")
        histories += runs * history
        row = memory.tree_bytes(group.job.outline.summary_shapes)
        tables += runs * (2 * row + ROW_BYTES)
    require_rows(len(request.scope), tables)
    if not stored:
        mend = "Lower history, or pass out= to keep it on disk."
        memory.require(tables + histories, f"The history of {len(request.scope):,} runs", mend)


def _groups(request: Request, name: str, cases: PyTree) -> Iterator[Group]:
    problem, budget = request.problems[name], request.budgets[name]
    objective = None if problem.hosted else request.objectives.get(name) or Objective.trace(problem)
    problem = objective.describing(problem) if objective else problem
    x0, x0_of_cases = _start_points(request, problem)
    for label, algorithm in request.algorithms.items():
        for variant in request.grids[label].variants(algorithm, problem, budget):
            job = Job(
                problem=problem,
                algorithm=variant.algorithm,
                budget=budget,
                rules=request.rules,
                targets=request.targets,
                x0=x0,
                recording=request.recording,
                precision=request.precision,
                metrics=request.metrics,
                objective=objective,
            )
            case_x0 = None
            if x0_of_cases is not None:
                genomes = variant.algorithm.encoding(problem.space).encode(x0_of_cases)
                case_x0 = precision.arrays(
                    genomes.reshape(request.case_count, -1, genomes.shape[-1])
                )
            yield Group(name, label, job, variant, variant.members, cases, case_x0)


def _start_points(request: Request, problem: Problem) -> tuple[PyTree, PyTree]:
    """The start points of the first case, and those of all cases if each has its own."""
    x0 = request.x0
    if not has_x0_per_case(request, problem):
        return x0, None
    if _is_stack_of_stacks(x0, problem):
        return x0[0], np.concatenate(list(x0))
    return jax.tree.map(lambda leaf: leaf[0], x0) if isinstance(x0, dict) else x0[0], x0


def has_x0_per_case(request: Request, problem: Problem) -> bool:
    """Whether `x0` has one entry a case: a point, or a stack of points."""
    if request.x0 is None or request.cases is None:
        return False
    stacked = _is_stack_of_stacks(request.x0, problem)
    count = len(request.x0 if stacked else problem.space.encode(request.x0))
    return count == request.case_count and (stacked or count > 1)


def _is_stack_of_stacks(x0: PyTree, problem: Problem) -> bool:
    point = problem.space.candidate(np.zeros(problem.space.dim))
    return isinstance(point, np.ndarray) and np.ndim(x0) == point.ndim + 2
