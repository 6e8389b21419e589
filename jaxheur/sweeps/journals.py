"""The journals of a stored sweep: one for each run of a Python objective."""

import collections
import contextlib
import json
from collections.abc import Iterable

import jax
import numpy as np

from jaxheur.core.tracing import digest, without_addresses
from jaxheur.store.catalogue import Rows
from jaxheur.store.folder import Folder
from jaxheur.store.journal import Journal
from jaxheur.store.manifest import UNSTAMPED_VERSION, Manifest
from jaxheur.sweeps.plan import Group
from jaxheur.sweeps.tasks import Task


class Journals:
    """Each is in a folder `PROBLEM-CASE-RUN`. The hash PROBLEM includes the store's id."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest

    def of(self, group: Group, row: Rows) -> Journal:
        """The journal of one run, which need not exist yet."""
        run = digest([row.algorithm, np.array([row.configuration, row.seed], np.int64)])
        name = f"{self._prefix(row.problem)}-{row.case[0]}-{run}"
        return self._unstamped(group, row) or self._named(name)

    def by_case(self, problem: str, unfinished: list[Task]) -> dict[int, Iterable[Journal]]:
        """A problem's journals. Those of version 0.1.0 can only be found from their runs."""
        names = collections.defaultdict(list)
        for path in sorted(self._folder.evaluations.glob(f"{self._prefix(problem)}-[0-9]*-*")):
            names[int(path.name.split("-")[1])].append(path.name)
        old = {
            int(task.rows.case[0]): [journal]
            for task in unfinished
            if (journal := self._unstamped(task.group, task.rows))
        }
        return {**old, **{case: map(self._named, listed) for case, listed in names.items()}}

    def _unstamped(self, group: Group, row: Rows) -> Journal | None:
        """The journal that version 0.1.0 kept for a run, if there is one."""
        if not any(
            request.jaxheur == UNSTAMPED_VERSION and request.scope.positions(row)[0] >= 0
            for request in self._manifest.requests
        ):
            return None
        inputs = jax.tree.map(lambda column: column[0], group.inputs(row))
        name = digest([group.job.problem.name, without_addresses(group.job.algorithm), inputs])
        journal = Journal(self._folder.evaluations / name, {})
        return journal if journal.path.exists() else None

    def _prefix(self, problem: str) -> str:
        return digest([self._manifest.id, problem])[:16]

    def _named(self, name: str) -> Journal:
        """A file that was copied over the run's own is moved out of the way."""
        journal = Journal(self._folder.evaluations / name, {"run": name})
        with contextlib.suppress(FileNotFoundError, ValueError):
            with journal.path.open("rb") as file:
                header = json.loads(file.readline())
            if isinstance(header, dict) and header.get("run") != name:
                self._folder.set_aside(journal.path, f"{name}.jsonl")
        return journal
