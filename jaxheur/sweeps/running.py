"""Running a request, in memory or into a folder."""

import contextlib
from collections.abc import Iterator

from jaxheur.core.progress_bar import progress_bar
from jaxheur.store.catalogue import Part
from jaxheur.sweeps.executors import Executor, executor_for
from jaxheur.sweeps.plan import Group, plan, require_memory
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.tasks import Task, cut, execute


def run(
    request: Request, executor: object, progress: bool | None
) -> tuple[list[Part], list[Group]]:
    """Run every run of the request. Returns them, and the groups that they ran in."""
    with request.working():
        groups = plan(request)
        require_memory(request, groups, stored=False)
        workers = executor_for(executor, (group.job for group in groups))
        work = [(group, group.rows(request.case_count, request.seeds)) for group in groups]
        with executing(cut(work, workers.workers), workers, progress) as returned:
            return [task.part() for task in returned if task.finished], groups


@contextlib.contextmanager
def executing(
    tasks: list[Task], executor: Executor, progress: bool | None
) -> Iterator[Iterator[Task]]:
    """The tasks as they come back. Leaving the block, as on Ctrl-C, stops the workers."""
    total = sum(len(task.rows.seed) for task in tasks)
    with (
        progress_bar(total, "runs", progress) as report,
        contextlib.closing(execute(tasks, executor, report)) as returned,
    ):
        yield returned
