"""The evaluations of a Python objective, written as each finishes, so that none is repeated.

A journal is JSON Lines: a header that says what was evaluated, then one line an evaluation.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from jaxheur.store import fingerprints
from jaxheur.store.files import make_folder, sole_writer, write_atomically

FILE_NAME = "evaluations.jsonl"
FORMAT = {"format": "jaxheur evaluations", "version": 1}


class Evaluation(NamedTuple):
    """What one candidate scored."""

    value: float
    inequality: list[float] | None
    equality: list[float] | None
    error: str | None
    seconds: float


class Journal:
    """The journal in a folder."""

    def __init__(self, folder: Any, identity: dict[str, str]) -> None:
        self.path, self.header = Path(folder).expanduser() / FILE_NAME, FORMAT | identity

    @contextlib.contextmanager
    def opened(self) -> Iterator[Self]:
        """Take the folder's lock, and check that its journal is of the same problem."""
        make_folder(self.path.parent)
        with sole_writer(self.path.with_name(".evaluations.lock"), "search"):
            if not self.path.exists():
                write_atomically(self.path, json.dumps(self.header).encode() + b"\n")
            header_size = self._check_header()
            try:
                with self.path.open("r+b") as self._file:
                    yield self
            finally:
                # With no evaluation in it, it would only turn away the mended objective.
                if self.path.stat().st_size == header_size:
                    self.path.unlink()

    def read(self) -> Iterator[tuple[bytes, Evaluation]]:
        """Each candidate's name and evaluation. Read them all before appending."""
        end = len(self._file.readline())
        for number, line in enumerate(self._file, 2):
            if not line.endswith(b"\n"):  # The write that a kill cut short.
                break
            try:
                checksum, entry = json.loads(line)
                if checksum != _checksum(entry):
                    raise ValueError
                yield bytes.fromhex(entry[0]), Evaluation(*entry[1:])
            except (ValueError, TypeError, LookupError):
                raise ValueError(
                    f"Line {number} of {self.path} is damaged. Delete that line, and its candidate "
                    "is evaluated again."
                ) from None
            end += len(line)
        self._file.truncate(self._file.seek(end))

    def append(self, evaluations: list[tuple[bytes, Evaluation]]) -> None:
        """Put these on the disk."""
        entries = ([name.hex(), *evaluation] for name, evaluation in evaluations)
        self._file.write("".join(f"{json.dumps([_checksum(e), e])}\n" for e in entries).encode())
        self._file.flush()
        os.fsync(self._file.fileno())

    def _check_header(self) -> int:
        """Returns the stored header's size. It may agree with ours and differ in length."""
        with self.path.open("rb") as file:
            line = file.readline()
        try:
            found = dict(json.loads(line))
        except (ValueError, TypeError):
            found = {}
        if any(found.get(key) != value for key, value in FORMAT.items()):
            raise ValueError(
                f"{self.path} is not a journal that this jaxheur can read. Change out=."
            )
        for key, value in self.header.items():
            if change := fingerprints.change(str(found.get(key)), str(value)):
                raise ValueError(
                    f"{self.path.parent} holds evaluations of another problem: its {key} {change}. "
                    "Undo the change, or use another out=."
                )
        return len(line)


def _checksum(entry: Any) -> int:
    return zlib.crc32(json.dumps(entry).encode())
