"""Running a request into a folder, which may hold some of its runs already."""

import collections
from collections.abc import Iterator

import jax
import numpy as np

from jaxheur.core.types import Array
from jaxheur.store.catalogue import Part, Rows, find
from jaxheur.store.checkpoints import checkpoint_path, read_checkpoints, write_checkpoint
from jaxheur.store.folder import Folder
from jaxheur.store.journal import latest
from jaxheur.store.manifest import Manifest
from jaxheur.store.parts import write_part
from jaxheur.sweeps import agreeing, callbacks, naming
from jaxheur.sweeps.describing import manifest_of
from jaxheur.sweeps.executors import Executor, executor_for
from jaxheur.sweeps.journals import Journals
from jaxheur.sweeps.plan import Group, require_memory
from jaxheur.sweeps.rechecking import recheck_callbacks, recheck_hosted
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.running import executing
from jaxheur.sweeps.tasks import Task, cut
from jaxheur.sweeps.work import Progress


def run_into(
    folder: Folder, request: Request, executor: object, progress: bool | None
) -> tuple[list[Part], Manifest, Request]:
    """Run what the folder lacks of the request.

    Returns all parts, the manifest with this request last, and the request with its stored names.
    """
    with request.working():
        request, groups = naming.planned(request, folder.manifest())
        require_memory(request, groups, stored=True)
        workers = executor_for(executor, (group.job for group in groups))
        with folder.writing():
            store = _Store(folder, request, groups)
            tasks = store.start(workers)
            with executing(tasks, workers, progress) as returned:
                for task in returned:
                    store.save(task)
    return store.parts, store.manifest, request


class _Store:
    """A folder and a request that agrees with it. A refusal comes before any change."""

    def __init__(self, folder: Folder, request: Request, groups: list[Group]) -> None:
        self.folder, self.groups = folder, groups
        self.stored, self.parts, self.damaged = folder.contents()
        if any(group.job.hosted for group in groups) and not folder.holds_work():
            self.stored = None  # Nothing is stored yet, so a corrected objective may start anew.
        self.manifest = self.asked = manifest_of(request, groups)
        self.outdated: dict[tuple[str, str], str] = {}
        if self.stored is not None:
            agreeing.require_same_experiment(self.stored, self.asked, request)
            self.outdated = agreeing.outdated(self.stored, self.asked, groups)
            self.manifest = self.stored.extended(self.asked)
            self._renew_hosted()
        self.scope, self.catalogue = self.manifest.requests[-1].scope, self.manifest.catalogue
        self.journals = Journals(folder, self.manifest)
        self.groups_of = collections.defaultdict(list)
        for group in groups:
            group.block = self.manifest.groups[group.name].block
            group.configurations = self.scope.configurations[group.algorithm][group.variant.members]
            self.groups_of[group.problem, group.algorithm].append(group)
        self.taken = np.zeros(len(self.scope) + 1, bool)  # The last stands for runs out of scope.
        for part in self.parts:
            self.taken[self.scope.positions(part.rows)] = True
        # What any part may hold, so that all get the same columns. Each array is of no runs.
        self.entries: dict[str, Array] = {
            name: np.zeros((0, *like.shape), like.dtype)
            for group in groups
            for name, like in group.job.outline.summary_shapes.entries.items()
        }
        if any(group.job.hosted for group in groups):
            self.entries["calls"] = np.zeros(0, np.int32)
        for part in self.parts:
            self.entries |= {name: entry[:0] for name, entry in part.summary.entries.items()}

    def start(self, executor: Executor) -> list[Task]:
        """Check what is stored against today's code, record the request, and return its tasks."""
        agreeing.require_current(
            (g for g, rows in self._lacking() if len(rows.seed)), self.outdated
        )
        checkpoints = list(read_checkpoints(self.folder.checkpoints, self.manifest.id))
        tasks = [*self._checkpointed(checkpoints)]
        tasks += cut(list(self._lacking()), executor.workers)
        self._recheck(tasks, {rows.problem for rows, _ in checkpoints}, executor)
        # A request that adds nothing leaves no trace.
        if tasks or self.stored is None or self.manifest.problems != self.stored.problems:
            self.folder.write_manifest(self.manifest)
        self.folder.prepare()
        for path in self.damaged:
            self.folder.set_aside(path)
        for task in tasks:
            if task.group.job.hosted:
                task.journal = self.journals.of(task.group, task.rows)
        return [*tasks, *self._retries()]

    def save(self, task: Task) -> None:
        """Store a task that has come back, finished or not."""
        folder, store_id = self.folder, self.manifest.id
        if not task.finished:
            write_checkpoint(
                folder.checkpoints, store_id, task.rows, jax.tree.leaves(task.progress)
            )
            return
        part = task.part()
        if earlier := task.earlier:
            if earlier.summary.failures == part.summary.failures and np.array_equal(
                earlier.summary.values, part.summary.values
            ):
                return
            # Deleted first: a kill must not leave the run there twice, and its journal restores it.
            assert earlier.path is not None
            earlier.path.unlink()
            self.parts = [other for other in self.parts if other is not earlier]
        self.parts.append(write_part(folder.runs, store_id, part, self.catalogue, self.entries))
        checkpoint_path(folder.checkpoints, task.rows).unlink(missing_ok=True)

    def _renew_hosted(self) -> None:
        """A changed algorithm goes on from stored evaluations, if no finished run would differ."""
        finished = {(part.rows.problem, part.rows.algorithm) for part in self.parts}
        for group in self.groups:
            if group.job.hosted and (pair := (group.problem, group.algorithm)) not in finished:
                self.outdated.pop(pair, None)
                self.manifest.groups[group.name] = self.asked.groups[group.name]

    def _lacking(self) -> Iterator[tuple[Group, Rows]]:
        for group in self.groups:
            rows = group.rows(self.scope.cases, self.scope.seeds)
            yield group, rows.select(~self.taken[self.scope.positions(rows)])

    def _group_of(self, rows: Rows) -> Group | None:
        """The group of these runs, if the request wants them all."""
        if (self.scope.positions(rows) >= 0).all():
            for group in self.groups_of[rows.problem, rows.algorithm]:
                if (find(rows.configuration, group.configurations) >= 0).all():
                    return group
        return None

    def _checkpointed(self, checkpoints: list[tuple[Rows, list[np.ndarray]]]) -> Iterator[Task]:
        """The tasks that were under way, if they are still wanted. Marks their runs as taken."""
        for rows, arrays in checkpoints:
            if (group := self._group_of(rows)) is None:
                continue
            if self.taken[positions := self.scope.positions(rows)].any():
                checkpoint_path(self.folder.checkpoints, rows).unlink(missing_ok=True)
            else:
                self.taken[positions] = True
                yield Task(group, rows, Progress.from_arrays(group.job, arrays))

    def _recheck(self, tasks: list[Task], checkpointed: set[str], executor: Executor) -> None:
        """Raise if Python code that a problem calls now gives other values than the stored."""
        stored, tasks_of = collections.defaultdict(list), collections.defaultdict(list)
        for task in tasks:
            tasks_of[task.rows.problem].append(task)
        for part in [*self.parts, *(task.part() for task in tasks if task.progress is not None)]:
            stored[part.rows.problem].append(part)
        where = str(self.folder.path)
        for name, group in {group.problem: group for group in self.groups}.items():
            job, entry = group.job, self.manifest.problems[name]
            if (traced := job.setup.objective) is None:
                journals = self.journals.by_case(name, tasks_of[name])
                recheck_hosted(group, stored[name], journals, executor, where)
            elif callbacks.need_checking(traced) and (stored[name] or name in checkpointed):
                recheck_callbacks(group, stored[name], entry.probes, executor, where)
            elif callbacks.need_checking(traced):
                entry.probes = executor.call(callbacks.probes, job.problem, traced, job.precision)

    def _retries(self) -> Iterator[Task]:
        """Finished runs whose journals hold exceptions or time-outs, which are tried again."""
        for part in self.parts:
            group = self._group_of(part.rows) if part.summary.failures.any() else None
            if group and group.job.hosted and (group.problem, group.algorithm) not in self.outdated:
                journal = self.journals.of(group, part.rows)
                if any(trial.error for trial in latest(journal.read()).values()):
                    yield Task(group, part.rows, journal=journal, earlier=part)
