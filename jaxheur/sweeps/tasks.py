"""Cutting groups into tasks, and seeing the tasks through an executor."""

import collections
import dataclasses
import math
from collections.abc import Callable, Generator, Iterable

import numpy as np

from jaxheur.engine import memory
from jaxheur.engine.compiling import MOST_LOADED
from jaxheur.store.catalogue import Part, Rows
from jaxheur.store.journal import Journal
from jaxheur.sweeps.block_program import BlockProgram
from jaxheur.sweeps.blocks import seconds_per_generation
from jaxheur.sweeps.executors import Executor, Future
from jaxheur.sweeps.plan import Group
from jaxheur.sweeps.sharing import families
from jaxheur.sweeps.work import Progress

TASK_SECONDS = 1.2
TASK_BYTES = 2**27
BLOCKS_TO_REPACK = 32
"""With stop rules, a task holds enough blocks for finished runs to empty some."""


@dataclasses.dataclass
class Task:
    """Runs that finish, and are stored, together."""

    group: Group
    rows: Rows
    progress: Progress | None = None
    journal: Journal | None = None
    """For a stored run of a Python objective, which has a task to itself."""
    earlier: Part | None = None
    """The stored result of a run whose failed evaluations are tried again."""

    @property
    def finished(self) -> bool:
        return self.progress is not None and len(self.progress.live) == 0

    @property
    def runs_done(self) -> float:
        """How far it is, in runs."""
        if self.progress is None:
            return 0.0
        left = 1 - self.progress.done / int(self.group.job.setup.generations)
        return float(len(self.rows.seed) - len(self.progress.live) * left)

    def part(self) -> Part:
        """Its results, once it has finished."""
        job, progress = self.group.job, self.progress
        assert progress is not None
        save_at, history = job.save_at if job.recording.is_on else None, progress.history
        population = job.algorithm.population
        return Part(
            self.rows, progress.summary, self.group.block, population, save_at, lambda: history
        )


def cut(work: list[tuple[Group, Rows]], workers: int) -> list[Task]:
    """Tasks for these runs: short enough to lose little, and enough for every worker."""
    by_program: dict[int, list[Task]] = collections.defaultdict(list)
    _share_programs([group for group, rows in work if len(rows.seed) and not group.job.hosted])
    for group, rows in work:
        job, blocks = group.job, -(-len(rows.seed) // group.block)
        seconds = seconds_per_generation(job, group.block) * int(job.setup.generations)
        size = memory.tree_bytes(job.outline.run_shapes) + group.case_bytes
        size += memory.history_bytes(job.setup, job.recording)
        longest = max(TASK_SECONDS / seconds, BLOCKS_TO_REPACK if job.rules else 1)
        longest = max(min(longest, TASK_BYTES / (size * group.block)), 1)
        count = blocks if job.hosted else math.ceil(blocks / longest)
        if len(work) < 2 * workers:
            count = min(blocks, -(-count // workers) * workers)
        edges = np.arange(count + 1) * blocks // max(count, 1) * group.block
        by_program[0 if job.hosted else id(job.program)] += [
            Task(group, rows.select(slice(*edges[i : i + 2]))) for i in range(count)
        ]
    # One task of each of a few programs first, so that workers compile different programs at once.
    queues, together, ordered = list(by_program.values()), MOST_LOADED // 2, []
    for start in range(0, len(queues), together):
        few = queues[start : start + together]
        ordered += [task for tasks in few for task in tasks[:1]]
        ordered += [task for tasks in few for task in tasks[1:]]
    return ordered


def _share_programs(groups: list[Group]) -> None:
    forms = ((g.job.member, (g.block, g.case_x0 is None)) for g in groups)
    for positions in families(forms):
        jobs = [groups[position].job for position in positions]
        program = BlockProgram.of([job.member for job in jobs])
        for job in jobs:
            job.program = program


def execute(
    tasks: Iterable[Task], executor: Executor, report: Callable[[float], None]
) -> Generator[Task, None, None]:
    """Run the tasks. Yields each whenever it comes back, finished or to be checkpointed."""
    waiting = collections.deque(tasks)
    runs_done = sum(task.runs_done for task in waiting)
    running: dict[Future, Task] = {}

    def fill() -> None:
        # Few at a time, so that memory does not grow with the sweep.
        while waiting and len(running) < 2 * executor.workers:
            task = waiting.popleft()
            group = task.group
            inputs = group.inputs(task.rows)
            future = executor.submit(group.job, group.block, inputs, task.progress, task.journal)
            running[future] = task

    try:
        while running or waiting:
            fill()
            for future in executor.finished(running, timeout=0.25):
                task = running.pop(future)
                runs_done -= task.runs_done
                task.progress = future.result()
                runs_done += task.runs_done
                yield task
                if task.finished:
                    task.progress = None
                else:
                    waiting.appendleft(task)
            report(runs_done)
    finally:
        executor.close(running)
