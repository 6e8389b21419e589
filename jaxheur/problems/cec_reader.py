"""Reading the CEC organisers' `input_data` folder: shifts, rotation matrices and shuffles."""

import math
import os
import zlib
from pathlib import Path

import numpy as np

FOLDER = "input_data"
SHIFT_LENGTH = 100
MOST_BYTES = 10**7
"""The largest file, ten matrices in 100 dimensions, is a quarter of this."""
SOURCES = {
    2017: "https://github.com/P-N-Suganthan/CEC2017-BoundContrained",
    2022: "https://github.com/P-N-Suganthan/2022-SO-BO",
}

_FIRST_SHIFT = "shift_data_1.txt"
_YEARS = {0x4F1F5BD0: 2014, 0x36CFFA94: 2017, 0x4DDA4B5D: 2019, 0xB94EFD76: 2022}
"""The suites' files have the same names, so a checksum of their first number tells them apart."""
_ONLY_IN_2020 = "m_1_d15.txt"
"""CEC 2020 begins with the same shift as 2017."""


class DataFolder:
    """One suite's files, whatever the case of their names."""

    def __init__(self, given: object, year: int) -> None:
        self._advice = f"The organisers' {FOLDER} folder for CEC {year} is at {SOURCES[year]}."
        if not isinstance(given, str | os.PathLike):
            raise ValueError(f"data must be the path of a folder, got {given!r}. {self._advice}")
        self.path = Path(given).expanduser().absolute()
        self._files = self._listed()
        if FOLDER in self._files and not self._has_shifts():
            self.path = self._files[FOLDER]
            self._files = self._listed()
        if not self._has_shifts():
            raise ValueError(f"{self.path} has no files such as {_FIRST_SHIFT}. {self._advice}")
        if (found := self._year()) not in (None, year):
            raise ValueError(f"{self.path} holds the data of CEC {found}. {self._advice}")

    def shifts(self, function: int, dim: int, rows: int) -> np.ndarray:
        """A function's shifts, from a file of so many `rows`."""
        return self._table(f"shift_data_{function}.txt", (rows, SHIFT_LENGTH))[:, :dim]

    def matrices(self, function: int, dim: int, count: int) -> np.ndarray:
        """A function's rotation matrices, from a file of `count`."""
        return self._table(f"M_{function}_D{dim}.txt", (count, dim, dim))

    def shuffles(self, function: int, dim: int, count: int) -> np.ndarray:
        """A function's permutations of 0, ..., dim - 1, from a file of `count`."""
        name = f"shuffle_data_{function}_D{dim}.txt"
        orders = self._table(name, (count, dim)) - 1
        if (np.sort(orders) != np.arange(dim)).any():
            raise self._fault(name, f"does not list 1 to {dim} once each, so it is cut or changed")
        return np.asarray(orders, int)

    def _listed(self) -> dict[str, Path]:
        try:
            return {path.name.lower(): path for path in sorted(self.path.iterdir())}
        except OSError as error:
            cause = f"cannot open the folder {self.path}: {error.strerror}"
            raise ValueError(f"{cause}. {self._advice}") from None

    def _has_shifts(self) -> bool:
        return any(name.startswith("shift_data_") for name in self._files)

    def _year(self) -> int | None:
        if _ONLY_IN_2020 in self._files:
            return 2020
        try:
            first = float(self._text(_FIRST_SHIFT).split()[0])
        except (ValueError, IndexError):  # That file's faults matter only to function 1.
            return None
        return _YEARS.get(zlib.crc32(f"{first:.3f}".encode()))

    def _fault(self, name: str, complaint: str) -> ValueError:
        path = self._files.get(name.lower(), self.path / name)
        return ValueError(f"{path} {complaint}. {self._advice}")

    def _text(self, name: str) -> str:
        path = self._files.get(name.lower())
        if path is None or not path.is_file():
            raise self._fault(name, "is missing")
        try:
            if path.stat().st_size > MOST_BYTES:
                raise self._fault(name, f"is larger than the limit of {MOST_BYTES:,} bytes")
            return path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise self._fault(name, f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise self._fault(name, "is not UTF-8 text") from None

    def _table(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        text, wanted = self._text(name), math.prod(shape)
        words = text.split(maxsplit=wanted)
        is_open = bool(words) and not text[-1].isspace()
        if is_open and len(words) <= wanted and _is_stump(words):
            raise self._fault(name, f"is cut short, within the number {words[-1][:40]!r}")
        numbers = np.array([self._number(name, word) for word in words[:wanted]])
        if len(words) < wanted:
            raise self._fault(name, f"is cut short: it has {len(words):,} of {wanted:,} numbers")
        if len(words) > wanted:
            raise self._fault(name, f"goes on after its {wanted:,} numbers: {words[-1][:40]!r}")
        return numbers.reshape(shape)

    def _number(self, name: str, word: str) -> float:
        try:
            if math.isfinite(number := float(word)):
                return number
        except ValueError:
            pass
        raise self._fault(name, f"holds {word[:40]!r}, which is not a number")


def _is_stump(words: list[str]) -> bool:
    """Whether the last number is shorter than the others, in a file where those have one width."""
    *others, last = (len(word.lstrip("-")) for word in words)
    return len(set(others)) == 1 and last < others[0]
