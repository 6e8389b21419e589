"""The folder of a stored sweep."""

import contextlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

from jaxheur.store.catalogue import Part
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

    def manifest(self) -> Manifest | None:
        """The manifest, if a sweep is stored here."""
        return Manifest.read(self.manifest_path) if self.manifest_path.is_file() else None

    def contents(self) -> tuple[Manifest | None, list[Part], list[Path]]:
        """The manifest, if a sweep is stored here; the sound parts; and the damaged files."""
        # Listed first: a running sweep extends its manifest before it adds parts that need that.
        paths = sorted(self.runs.glob("[!._]*.parquet"))
        if (manifest := self.manifest()) is None:
            return None, [], []
        with ThreadPoolExecutor(4) as pool:  # Each thread holds a whole file.
            read = dict(zip(paths, pool.map(read_part, paths, repeat(manifest.id)), strict=True))
        return manifest, list(filter(None, read.values())), [p for p in read if not read[p]]

    def holds_work(self) -> bool:
        """Whether any run or evaluation is stored, sound or not."""
        return any(path.is_file() for path in self.path.glob("*/**/[!.]*"))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Be the folder's only writer. The lock ends with the process, however that ends."""
        make_folder(self.path)
        if any(self.path.glob("[!.]*")) and not self.manifest_path.is_file():
            raise ValueError(
                f"{self.path} holds other files and no sweep. Name a new or empty folder."
            )
        with sole_writer(self.path / ".lock", "sweep"):
            yield

    def write_manifest(self, manifest: Manifest) -> None:
        """Store the manifest. It comes before any part that it describes."""
        write_atomically(self.manifest_path, manifest.encoded())

    def prepare(self) -> None:
        """Make the subfolders, and delete half-written files.

        Call it once there is a manifest: a folder with other content and none is refused.
        """
        for folder in (self.path, self.runs, self.checkpoints):
            make_folder(folder)
            for leftover in folder.glob(f"{UNFINISHED}*"):
                leftover.unlink()

    def set_aside(self, damaged: Path, name: str | None = None) -> None:
        """Move a damaged or foreign file to where nothing reads it."""
        (self.path / "damaged").mkdir(exist_ok=True)
        damaged.replace(self.path / "damaged" / (name or damaged.name))
