"""Running a request into a folder, which may hold some of its runs already."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxheur.core import precision
from jaxheur.store.catalogue import Catalogue, Part, Scope, find
from jaxheur.store.checkpoints import checkpoint_path, write_checkpoint
from jaxheur.store.folder import Folder
from jaxheur.store.manifest import Manifest
from jaxheur.store.parts import write_part
from jaxheur.sweeps.describing import cases_digest, manifest_of
from jaxheur.sweeps.executors import executor_for
from jaxheur.sweeps.plan import Group, plan, require_memory
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.running import executing
from jaxheur.sweeps.tasks import Task, cut
from jaxheur.sweeps.work import Progress


def run_into(
    folder: Folder, request: Request, executor: Any, progress: bool | None
) -> tuple[list[Part], Manifest]:
    """Run what the folder lacks of the request. Its last request is then this one."""
    with precision.using(request.precision):
        groups = plan(request)
        require_memory(request, groups, stored=True)
        workers = executor_for(executor, (group.job for group in groups))
        with folder.writing():
            stored, parts, damaged = folder.contents()
            if any(group.job.hosted for group in groups) and not folder.holds_work():
                stored = None  # A Python objective that failed at once has since been mended.
            manifest = _agreed(stored, request, groups)
            if manifest != stored:
                folder.write_manifest(manifest)
            folder.make_subfolders()
            scope, catalogue = manifest.requests[-1].scope, manifest.catalogue
            for group in groups:
                if group.job.hosted:
                    group.job = dataclasses.replace(group.job, journals=folder.evaluations)
                group.block = manifest.groups[group.name].block
                group.configurations = scope.configurations[group.algorithm][group.variant.members]
            for path in damaged:
                folder.set_aside(path)
            taken = np.zeros(len(scope) + 1, bool)  # The last entry stands for runs out of scope.
            for part in parts:
                taken[scope.positions(part.rows)] = True
            tasks = _checkpointed(folder, groups, scope, taken)
            work = []
            for group in groups:
                rows = group.rows(scope.cases, scope.seeds)
                work.append((group, rows.select(~taken[scope.positions(rows)])))
            with executing(tasks + cut(work, workers.workers), workers, progress) as returned:
                for task in returned:
                    parts += _saved(folder, manifest.id, task, catalogue)
    return parts, manifest


def _agreed(stored: Manifest | None, request: Request, groups: list[Group]) -> Manifest:
    """The folder's manifest with this request in it."""
    manifest = manifest_of(request, groups)
    if stored is not None:
        manifest, count = stored.extended(manifest), stored.scope.cases
        if request.case_count < count or cases_digest(request, count) != stored.cases:
            raise ValueError(
                f"The folder holds a different experiment: its {count:,} cases (and their x0) are "
                "not the first of these cases. Add new ones at the end, or use another folder."
            )
    return manifest


def _checkpointed(
    folder: Folder, groups: list[Group], scope: Scope, taken: np.ndarray
) -> list[Task]:
    """The tasks that were under way, if they are still wanted. Marks their runs as `taken`."""
    tasks = []
    for rows, arrays in folder.saved_progress():
        positions = scope.positions(rows)
        if (positions < 0).any():
            continue
        if taken[positions].any():
            checkpoint_path(folder.checkpoints, rows).unlink(missing_ok=True)
            continue
        for group in groups:
            same = (group.problem, group.algorithm) == (rows.problem, rows.algorithm)
            if same and (find(rows.configuration, group.configurations) >= 0).all():
                tasks.append(Task(group, rows, Progress.from_arrays(group.job, arrays)))
                taken[positions] = True
    return tasks


def _saved(folder: Folder, store_id: str, task: Task, catalogue: Catalogue) -> list[Part]:
    if not task.finished:
        write_checkpoint(folder.checkpoints, task.rows, jax.tree.leaves(task.progress))
        return []
    part = write_part(folder.runs, store_id, task.part(), catalogue)
    checkpoint_path(folder.checkpoints, task.rows).unlink(missing_ok=True)
    return [part]
