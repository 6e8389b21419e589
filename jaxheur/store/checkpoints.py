"""Runs that are under way, saved so that a kill costs little."""

import io
import zipfile
from pathlib import Path

import numpy as np

from jaxheur.core.tracing import digest
from jaxheur.store.catalogue import Rows
from jaxheur.store.files import write_atomically


def checkpoint_path(folder: Path, rows: Rows) -> Path:
    """Where the checkpoint of these runs lies."""
    numbers = np.array([rows.configuration, rows.case, rows.seed], np.int64)
    return folder / f"{digest([rows.problem, rows.algorithm, numbers])}.npz"


def write_checkpoint(folder: Path, store_id: str, rows: Rows, arrays: list[np.ndarray]) -> None:
    """Save the state of these runs, in place of an earlier one."""
    content = io.BytesIO()
    np.savez(content, *rows, *arrays, store=store_id)
    write_atomically(checkpoint_path(folder, rows), content.getbuffer())


def read_checkpoint(path: Path, store_id: str) -> tuple[Rows, list[np.ndarray]] | None:
    """The runs in a checkpoint and their state; None if it is damaged or of another store."""
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
            if str(archive.get("store")) != store_id:
                return None
            unnamed = (archive[name] for name in archive if name.startswith("arr_"))
            problem, algorithm, configuration, case, seed, *arrays = unnamed
    except (zipfile.BadZipFile, ValueError, EOFError, OSError, RuntimeError, TypeError):
        return None
    return Rows(str(problem), str(algorithm), configuration, case, seed), arrays
