"""Stored sweeps and tables, alone or joined."""

import functools
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from jaxheur.api.runs import Runs
from jaxheur.api.sources.swept import Swept
from jaxheur.core.types import PyTree
from jaxheur.store.catalogue import Scope
from jaxheur.store.files import File
from jaxheur.sweeps.request import Algorithms, Problems

if TYPE_CHECKING:
    from jaxheur.store.manifest import Manifest

Loadable: TypeAlias = File | Runs | pd.DataFrame


def load(
    path: Loadable | Sequence[Loadable] | Mapping[str, Loadable],
    *,
    problems: Problems | None = None,
    algorithms: Algorithms | None = None,
    **more: PyTree,
) -> Runs:
    """Open a stored sweep, finished or not. No stored code is run, and histories load on use.

    Args:
        path: The `out` of a `sweep` or a `race`, or a table as for `Runs.from_table`. A list of
            these and of `Runs` is joined, unless their problems, budgets or algorithms of one name
            differ. A dict is too, and puts its keys before the algorithms' names, as in "old pso".
        problems: Your own problems. Like the rest, they are needed only for `Runs.replay`.
        algorithms: Those that hold your own code.
        **more: `cases=`, `x0=`, `grid=` or `stop=`, where they hold data or code.
    """
    given = {"problems": problems, "algorithms": algorithms, **more}
    if not isinstance(path, list | tuple | Iterator | Mapping):
        return _opened(path, given, is_alone=True)
    from jaxheur.api.combining.joining import joined
    from jaxheur.api.combining.piece import Piece

    items = list(path.values() if isinstance(path, Mapping) else path)
    if not items:
        raise ValueError("There is nothing to load: the list is empty.")
    prefixes = [f"{key} " for key in path] if isinstance(path, Mapping) else [""] * len(items)
    pieces: list[Piece] = []
    for place, (item, prefix) in enumerate(zip(items, prefixes, strict=True), 1):
        runs = _opened(item, given, is_alone=len(items) == 1)
        if len(items) == 1 and not prefix:
            return runs
        pieces += Piece.all(runs._source, runs.table, place, prefix)
    return Runs(*joined(pieces))


def _opened(item: object, given: dict[str, PyTree], is_alone: bool) -> Runs:
    if isinstance(item, Runs):
        return item
    if isinstance(item, pd.DataFrame):
        return Runs.from_table(item)
    if not isinstance(item, str | os.PathLike):
        raise ValueError(
            "load takes a sweep's folder, a Runs, a DataFrame, a CSV file, or a list or dict of "
            f"these; got {type(item).__name__}."
        )
    path = Path(item).expanduser()
    if path.is_file() or (path.suffix.lower() in (".csv", ".tsv") and not path.is_dir()):
        return Runs.from_table(path)
    return _stored(path, given, is_alone)


def _stored(path: Path, given: dict[str, PyTree], is_alone: bool) -> Runs:
    from jaxheur.store.folder import Folder
    from jaxheur.store.races import RaceFolder
    from jaxheur.sweeps.describing import request_for

    if (race := RaceFolder(path)).exists:
        outcome, tested = race.outcome(), _stored(race.test, given, is_alone)
        tested._source.race, tested._source.name = outcome, race.path.name
        return tested
    folder = Folder(path)
    manifest, parts, damaged = folder.contents()
    if manifest is None:
        raise FileNotFoundError(f"{folder.path} holds no sweep: it has no manifest.json.")
    if damaged:
        warnings.warn(
            "Left out parts that are damaged, or of another sweep: "
            f"{', '.join(map(str, damaged))}. Run the sweep again to recompute their runs.",
            stacklevel=4,
        )

    def lacking(scope: Scope) -> int:
        present = np.zeros(len(scope) + 1, bool)
        for part in parts:
            present[scope.positions(part.rows)] = True
        return len(scope) - int(present[:-1].sum())

    source = Swept(
        parts,
        manifest.scope,
        manifest.catalogue,
        functools.partial(request_for, manifest, **given if is_alone else _needed(manifest, given)),
        path=folder.path,
        manifest=manifest,
        missing=max(lacking(request.scope) for request in manifest.requests),
        damaged=damaged,
    )
    return Runs(source, source.table())


def _needed(manifest: "Manifest", given: dict[str, PyTree]) -> dict[str, PyTree]:
    """`given`, less what this store holds in full. That was meant for another store."""
    from jaxheur.store.codec import is_complete

    recipes = [entry.recipe for entry in manifest.problems.values()]
    is_stored = {
        "problems": all(recipes) and is_complete(recipes),
        "algorithms": is_complete([entry.settings for entry in manifest.algorithms.values()]),
        "grid": is_complete([entry.configurations for entry in manifest.algorithms.values()]),
        "stop": is_complete(manifest.settings.stop),
        "x0": is_complete(manifest.settings.x0),
    }
    return {name: value for name, value in given.items() if not is_stored.get(name)}
