"""The evaluations of a Python objective, written as each finishes, so that none is repeated.

A journal is JSON Lines: a header that says what was evaluated, then one line an evaluation.
Version 1 did not say which search made an evaluation. Its lines stay valid under a new header.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from jaxheur.store import fingerprints
from jaxheur.store.files import File, make_folder, sole_writer, write_atomically

FILE_NAME = "evaluations.jsonl"
FORMAT = {"format": "jaxheur evaluations", "version": 2}
UNKNOWN_SEARCH = "?"


Info = dict[str, object]
"""The further outputs of one evaluation."""


class Trial(NamedTuple):
    """What one candidate scored."""

    value: float | list[float]
    inequality: list[float] | None
    equality: list[float] | None
    error: str | None
    seconds: float
    info: Info | None = None


class Entry(NamedTuple):
    """A line of a journal."""

    name: bytes
    """The candidate's values as float64, and under noise the words of its key."""
    evaluation: Trial
    search: str | None = UNKNOWN_SEARCH
    """Whose budget it counts against. None for a retry, which is already counted."""


class Journal:
    """The journal in a folder. `formerly` gives what version 1 had in place of `identity`."""

    def __init__(
        self,
        folder: File,
        identity: Mapping[str, fingerprints.Fingerprint],
        formerly: Callable[[], dict[str, str]] = dict,
    ) -> None:
        self.path = Path(folder).expanduser() / FILE_NAME
        self.identity, self._formerly = identity, formerly
        self.entries: list[Entry] = []

    @contextlib.contextmanager
    def opened(self, check: Callable[[list[Entry]], None] = lambda entries: None) -> Iterator[Self]:
        """Take the folder's lock and read `entries`, if they are of the same problem.

        `check` may refuse them too. Only then is the file changed, as to adopt a version.
        """
        make_folder(self.path.parent)
        with sole_writer(self.path.with_name(".evaluations.lock"), "search"):
            first, *lines = self._lines()
            found, self.entries = self._header(first), list(self._entries(lines))
            # An empty journal takes the new identity, so that a corrected objective can use it.
            header = {**FORMAT, **self._agreed(found)} if self.entries else None
            check(self.entries)
            if header and (header != found or lines[-1]):
                write_atomically(self.path, _line(header) + _encoded(self.entries))
            yield self

    def append(self, entries: list[Entry], sync: bool = True) -> None:
        """Put these on the disk. The first make the file."""
        if entries and not self.entries:
            write_atomically(self.path, _line({**FORMAT, **self.identity}) + _encoded(entries))
        elif entries:
            with self.path.open("ab") as file:
                file.write(_encoded(entries))
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
        self.entries += entries

    def read(self) -> list[Entry]:
        """What the file holds, if there is one. Takes no lock, and changes nothing."""
        return list(self._entries(self._lines()[1:]))

    def _lines(self) -> list[bytes]:
        return (self.path.read_bytes() if self.path.exists() else _line(FORMAT)).split(b"\n")

    def _header(self, line: bytes) -> dict[str, object]:
        try:
            found = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            found = {}
        if found.get("format") != FORMAT["format"] or found.get("version") not in (1, 2):
            raise ValueError(
                f"{self.path} is not a journal that this jaxheur can read: its first line is "
                "damaged, or of a later format. Restore it, upgrade jaxheur, or use another out=."
            )
        return found

    def _entries(self, lines: list[bytes]) -> Iterator[Entry]:
        for number, line in enumerate(lines, 2):
            try:
                checksum, fields = json.loads(line)
                if checksum != _checksum(fields):
                    raise ValueError
                trial = Trial(*fields[1:6], *fields[7:])
                yield Entry(bytes.fromhex(fields[0]), trial, *fields[6:7])
            except (ValueError, TypeError, LookupError, RecursionError):
                # A last line with no end is a write that a kill cut short.
                if line.strip() and number <= len(lines):
                    raise ValueError(
                        f"Line {number} of {self.path} is damaged. Delete that line, and the "
                        "search goes on without its evaluation."
                    ) from None

    def _agreed(self, found: dict[str, object]) -> dict[str, fingerprints.Fingerprint]:
        """The identity to store from now on."""
        found = {"number of objectives": "1"} | found  # Version 1 had no other.
        asked = {**self.identity, **(self._formerly() if found["version"] == 1 else {})}
        for key, value in asked.items():
            if change := fingerprints.change(found.get(key), value):
                raise ValueError(
                    f"{self.path.parent} holds evaluations of another problem: its {key} {change}. "
                    "Undo the change, or use another out=."
                )
        return {k: fingerprints.merged(found.get(k), v) for k, v in self.identity.items()}


def latest(entries: list[Entry]) -> dict[bytes, Trial]:
    """Each candidate's evaluation: of several, the last."""
    return {entry.name: entry.evaluation for entry in entries}


def successes(entries: list[Entry]) -> dict[bytes, Trial]:
    """The `latest` evaluations, less exceptions and time-outs."""
    return {name: trial for name, trial in latest(entries).items() if trial.error is None}


def _encoded(entries: list[Entry]) -> bytes:
    rows = (
        [name.hex(), *trial[:5], search, *filter(None, trial[5:])]
        for name, trial, search in entries
    )
    return b"".join(_line([_checksum(fields), fields]) for fields in rows)


def _line(data: object) -> bytes:
    return json.dumps(data).encode() + b"\n"


def _checksum(fields: object) -> int:
    return zlib.crc32(json.dumps(fields).encode())
