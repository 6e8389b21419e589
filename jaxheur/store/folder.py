"""The folder of a stored sweep."""

import contextlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np

from jaxheur.store import checkpoints
from jaxheur.store.catalogue import Part, Rows
from jaxheur.store.files import UNFINISHED, make_folder, sole_writer, write_atomically
from jaxheur.store.manifest import Manifest
from jaxheur.store.parts import read_part


class Folder:
    """A manifest, the parts under `runs/`, and unfinished runs under `checkpoints/`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest_path = self.path / "manifest.json"
        self.runs = self.path / "runs"
        self.checkpoints = self.path / "checkpoints"
        self.evaluations = self.path / "evaluations"

    def contents(self) -> tuple[Manifest | None, list[Part], list[Path]]:
        """The manifest, if a sweep is stored here; the sound parts; and the damaged files."""
        # Listed first: a running sweep extends its manifest before it adds parts that need that.
        paths = sorted(self.runs.glob("[!._]*.parquet"))
        if not self.manifest_path.is_file():
            return None, [], []
        manifest = Manifest.read(self.manifest_path)
        with ThreadPoolExecutor(4) as pool:  # Each thread holds a whole file.
            read = dict(zip(paths, pool.map(read_part, paths, repeat(manifest.id)), strict=True))
        return manifest, list(filter(None, read.values())), [p for p in read if not read[p]]

    def holds_work(self) -> bool:
        """Whether any run or evaluation is stored, sound or not."""
        return any(path.is_file() for path in self.path.glob("*/**/[!.]*"))

    def saved_progress(self) -> Iterator[tuple[Rows, list[np.ndarray]]]:
        """The sound checkpoints. The runs of a damaged one simply start again."""
        return filter(
            None, map(checkpoints.read_checkpoint, sorted(self.checkpoints.glob("*.npz")))
        )

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Be the folder's only writer. The lock ends with the process, however that ends."""
        make_folder(self.path)
        if any(self.path.glob("[!.]*")) and not self.manifest_path.is_file():
            raise ValueError(
                f"{self.path} holds other files and no sweep. Name a new or empty folder."
            )
        with sole_writer(self.path / ".lock", "sweep"):
            for folder in (self.path, self.runs, self.checkpoints):
                for leftover in folder.glob(f"{UNFINISHED}*"):
                    leftover.unlink()
            yield

    def write_manifest(self, manifest: Manifest) -> None:
        """Store the manifest. It comes before any part that it describes."""
        write_atomically(self.manifest_path, manifest.encoded())

    def make_subfolders(self) -> None:
        """Only once there is a manifest, without which the folder would look like a stranger's."""
        self.runs.mkdir(exist_ok=True)
        self.checkpoints.mkdir(exist_ok=True)

    def set_aside(self, damaged: Path) -> None:
        """Move a damaged part to where no reader of `runs/` trips over it."""
        (self.path / "damaged").mkdir(exist_ok=True)
        damaged.replace(self.path / "damaged" / damaged.name)
