"""Runs that are under way, saved so that a kill costs little."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxheur.core.tracing import digest
from jaxheur.store.archives import Header, read_archive, write_archive
from jaxheur.store.catalogue import Rows


class _Header(Header):
    format: str = "jaxheur checkpoint"
    version: int = 1
    store: str
    names: tuple[str, str]


def checkpoint_path(folder: Path, rows: Rows) -> Path:
    """Where the checkpoint of these runs lies."""
    numbers = np.array([rows.configuration, rows.case, rows.seed], np.int64)
    return folder / f"{digest([rows.problem, rows.algorithm, numbers])}.npz"


def write_checkpoint(folder: Path, store_id: str, rows: Rows, arrays: list[np.ndarray]) -> None:
    """Save the state of these runs, in place of an earlier one."""
    header = _Header(store=store_id, names=(rows.problem, rows.algorithm))
    write_archive(checkpoint_path(folder, rows), header, rows=rows[2:], state=arrays)


def read_checkpoints(folder: Path, store_id: str) -> Iterator[tuple[Rows, list[np.ndarray]]]:
    """The store's own sound checkpoints. The runs of any other simply start again."""
    for path in sorted(folder.glob("*.npz")):
        with contextlib.suppress(ValueError, OSError, TypeError):
            header, arrays = read_archive(path, _Header)
            if header.store == store_id:
                yield Rows(*header.names, *arrays["rows"].values()), [*arrays["state"].values()]
