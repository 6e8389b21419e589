"""The runs of one sweep, stored or not."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from jaxheur.api.replaying import replayed
from jaxheur.api.result import Result
from jaxheur.api.sources.source import Description, Source
from jaxheur.core.domain import Domain
from jaxheur.core.types import PyTree
from jaxheur.core.yardstick import Yardstick
from jaxheur.engine.history import History, HistoryLike
from jaxheur.store.catalogue import Catalogue, Part, ProblemFacts, Scope
from jaxheur.store.groups import configurations
from jaxheur.store.results import Results
from jaxheur.store.table import table_of
from jaxheur.sweeps.request import Request

if TYPE_CHECKING:  # It brings pydantic, which a sweep in memory does without.
    from jaxheur.store.manifest import Manifest


class Swept(Source):
    """Parts, and the manifest that describes them. `request_for` makes a row's request again."""

    def __init__(
        self,
        parts: Sequence[Part],
        scope: Scope,
        catalogue: Catalogue,
        request_for: Callable[..., Request],
        *,
        path: Path | None = None,
        manifest: "Manifest | Callable[[], Manifest] | None" = None,
        missing: int = 0,
        damaged: Sequence[Path] = (),
    ) -> None:
        self.results, self.catalogue = Results(parts, scope, catalogue), catalogue
        self.problems, self.grid_keys = catalogue.problems, catalogue.grid_keys
        self.targets, self.has_history = catalogue.targets, self.results.has_history
        self.last_target = (
            None if self.targets is None else min(self.targets.tolist(), default=None)
        )
        self.path, self.missing, self.damaged = path, missing, damaged
        self.name = "Sweep" if path is None else path.resolve().name
        self.names: Mapping[str, str] = {}
        """What the table calls those algorithms that were renamed."""
        self._request_for, self._swept = request_for, len(self.results)
        self._manifest = manifest

    def table(self) -> pd.DataFrame:
        """One row a run."""
        table = table_of(self.results.parts, self.catalogue, self.results.order)
        if self.results.yardsticks:
            columns, after = self.results.indicators(), table.columns.get_loc("value") + 1
            table["value"] = columns["hypervolume"]
            for place, (name, column) in enumerate(columns.items(), after):
                table.insert(place, name, column)
        return table

    @functools.cached_property
    def manifest(self) -> "Manifest | None":
        return self._manifest() if callable(self._manifest) else self._manifest

    def __len__(self) -> int:
        return len(self.results)

    def select(self, rows: np.ndarray) -> Self:
        chosen = copy.copy(self)
        chosen.results = self.results.select(rows)
        present = {part.rows.problem for part in chosen.results.parts}
        chosen.problems = {name: facts for name, facts in self.problems.items() if name in present}
        return chosen

    def renamed(self, name: Callable[[str], str]) -> Self:
        """The same runs, for a table in which `name` has renamed the algorithms."""
        other = copy.copy(self)
        other.names = {own: name(self.names.get(own, own)) for own in self.catalogue.grid}
        return other

    def measured_by(self, yardsticks: Mapping[str, Yardstick]) -> Self:
        """The same runs, with the fronts of some problems measured against other yardsticks."""
        other = copy.copy(self)
        other.results = copy.copy(self.results)
        own = self.results.yardsticks
        other.results.yardsticks = {name: yardsticks.get(name, own[name]) for name in own}
        return other

    @property
    def reference(self) -> dict[str, np.ndarray]:
        return {name: own.reference * own.signs for name, own in self.results.yardsticks.items()}

    def has_points(self) -> np.ndarray:
        return np.ones(len(self), bool)

    def points(self) -> "np.ndarray | Sequence[PyTree]":
        return self.results.points()

    def flat_points(self, rows: np.ndarray) -> tuple[Domain, np.ndarray]:
        return self.results.flat_points(rows)

    def hits(self) -> np.ndarray:
        return self.results.hits()

    def history(self) -> History:
        return self.results.history()

    def info(self) -> dict[str, np.ndarray]:
        return self.results.info()

    def front(self, row: int) -> tuple[ProblemFacts, dict[str, np.ndarray]]:
        return self.results.front(row)

    def replay(self, row: int, history: HistoryLike, given: dict[str, PyTree]) -> Result:
        return replayed(self.results, row, self._request_for, history, given)

    def settings(self) -> dict[str, object]:
        if (manifest := self.manifest) is None:
            return {}
        listed = configurations(manifest, self._selected())
        return manifest.model_dump(exclude={"id"}) | {"configurations": listed}

    def described(self) -> Description:
        from jaxheur.analysis.settings import described

        if (manifest := self.manifest) is None:
            return {}
        description = described(manifest, self._selected(), self.names)
        if len(self) < self._swept:
            description["Sweep"].insert(0, ("selected", f"{len(self):,} of {self._swept:,} runs"))
        return description

    def _selected(self) -> dict[tuple[str, str], set[int]] | None:
        """The configurations that a selection has left, or None if there was none."""
        return self.results.configurations() if len(self) < self._swept else None
