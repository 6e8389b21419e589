"""Reading TSPLIB's files of symmetric and asymmetric travelling salesman problems."""

import bisect
import dataclasses
import os
import re
from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from jaxheur.core.checks import unknown
from jaxheur.engine.problem import Problem
from jaxheur.operators.distances import MOST_CITIES
from jaxheur.problems import tsplib_weights
from jaxheur.problems.tours import tsp

MOST_BYTES = 10**9
LARGEST_NUMBER = 1e11
"""Below this, a tour of the most cities still has an exact length in float64."""

_CHOICES = {
    "TYPE": ("TSP", "ATSP"),
    "EDGE_WEIGHT_TYPE": ("EXPLICIT", *tsplib_weights.FORMULAS),
    "EDGE_WEIGHT_FORMAT": ("FUNCTION", *tsplib_weights.LAYOUTS),
    "NODE_COORD_TYPE": ("TWOD_COORDS", "THREED_COORDS", "NO_COORDS"),
    "DISPLAY_DATA_TYPE": ("COORD_DISPLAY", "TWOD_DISPLAY", "NO_DISPLAY"),
}
_SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
_KEYWORDS = ("NAME", "COMMENT", "DIMENSION", *_CHOICES, *_SECTIONS, "EOF")
_KEYWORD_LINE = re.compile(r"([A-Za-z]\w*)\s*:?\s*(.*)")
_DIGITS = re.compile(r"[0-9 \t]*")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def tsplib(
    path: str | os.PathLike[str], *, optimum: float | None = None, name: str | None = None
) -> Problem:
    """The travelling salesman problem in a TSPLIB file. The file's city 1 is city 0 here.

    Args:
        path: A file of TYPE TSP or ATSP, of up to 10,000 cities and 1 GB.
        optimum: The shortest known length, which the format does not hold.
        name: What tables call it; by default the file's NAME.
    """
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"tsplib: path must be the path of a file, got {path!r}.")
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"the file is larger than the limit of {MOST_BYTES:,} bytes.")
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            file = _File(lines)
        distances, coordinates = file.distances(), file.coordinates()
    except OSError as error:
        raise ValueError(f"tsplib: cannot read {str(path)!r}: {error.strerror}.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    name = name or re.sub(r"\.a?tsp$", "", file.values.get("NAME", "")) or path.stem
    problem = tsp(coordinates, distances=distances, optimum=optimum, name=name)
    recipe = {"type": "tsplib", "path": str(path.resolve()), "optimum": optimum, "name": name}
    return problem.replace(origin=dataclasses.replace(problem.origin, recipe=recipe))


@dataclasses.dataclass
class _Section:
    """The numbers under a keyword, and the line on which each stands."""

    keyword: str
    last_line: int
    numbers: "array[float]" = dataclasses.field(default_factory=lambda: array("d"))
    lines: list[int] = dataclasses.field(default_factory=list)
    ends: list[int] = dataclasses.field(default_factory=list)
    """For each of the lines that hold numbers, how many there are up to its end."""

    def add(self, line: int, text: str) -> None:
        self.last_line, words = line, text.split()
        if not words:
            return
        if not _DIGITS.fullmatch(text):  # Plain whole numbers, by far the most, need no more.
            for word in words:
                if not _NUMBER.fullmatch(word):
                    raise ValueError(f"{word[:40]!r} in {self.keyword} is not a number.")
        numbers = np.array(words, float)
        if (sizes := np.abs(numbers)).max() >= LARGEST_NUMBER:
            word = words[sizes.argmax()]
            raise ValueError(f"{word[:40]} is too large; the limit is {LARGEST_NUMBER:g}.")
        self.numbers.frombytes(numbers.tobytes())
        self.lines.append(line)
        self.ends.append(len(self.numbers))

    def require(self, sound: np.ndarray, complaint: str) -> None:
        """Raise at the first number that is not `sound`."""
        if not sound.all():
            at = int(sound.argmin())
            line = self.lines[bisect.bisect(self.ends, at)]
            raise ValueError(f"line {line}: {self.numbers[at]:.12g} {complaint}")

    def require_count(self, found: int, wanted: int, what: str) -> None:
        if found != wanted:
            cause = "The file is cut short, or DIMENSION" if found < wanted else "DIMENSION"
            raise ValueError(
                f"line {self.last_line}: {self.keyword} ends with {found:,} {what}, not "
                f"{wanted:,}. {cause} is wrong."
            )

    def points(self, cities: int, axes: int) -> np.ndarray:
        """Each city's coordinates, in the order of their numbers."""
        lines, widths = np.array(self.lines), np.diff([0, *self.ends])
        if (odd := lines[widths != 1 + axes]).size:
            raise ValueError(
                f"line {odd[0]}: a line of {self.keyword} must hold a city's number and {axes} "
                "coordinates."
            )
        self.require_count(len(lines), cities, "cities")
        rows = np.reshape(self.numbers, (cities, 1 + axes))
        found, first = np.unique(rows[:, 0], return_index=True)
        sound = np.ones(rows.shape, bool)
        sound[:, 0] = np.isin(range(cities), first[np.isin(found, range(1, cities + 1))])
        self.require(sound.ravel(), f"is out of place: number the cities 1 to {cities}, once each.")
        return rows[first, 1:]


class _File:
    """A file's keywords and sections, and what they mean together."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.values: dict[str, str] = {}
        self.sections: dict[str, _Section] = {}
        self._open: _Section | None = None
        for number, line in enumerate(lines, start=1):
            try:
                self._read(number, line.strip())
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
            if "EOF" in self.values:
                break
            if self._open and not line[-1].isspace():
                raise ValueError(
                    f"line {number}: the file stops within this line, so it may be cut short. If "
                    "it is whole, add a last line that says EOF."
                )
        self.cities = int(self._needed("DIMENSION"))
        self.weight_type = self._needed("EDGE_WEIGHT_TYPE")

    def _read(self, number: int, line: str) -> None:
        if found := _KEYWORD_LINE.fullmatch(line):
            self._begin(number, found[1][:40].upper(), found[2])
        elif self._open and line:
            self._open.add(number, line)
        elif line:
            raise ValueError(f"expected a keyword, in plain UTF-8 text, but found {line[:40]!r}.")

    def _begin(self, number: int, keyword: str, value: str) -> None:
        if keyword == "FIXED_EDGES_SECTION":
            raise ValueError(
                "FIXED_EDGES_SECTION lists edges that every tour must use, which jaxheur cannot "
                "enforce. Delete the section to search all tours; the optimum may then be shorter."
            )
        if keyword not in _KEYWORDS:
            raise unknown("or unsupported keyword", keyword, _KEYWORDS)
        if keyword in self.values and keyword != "COMMENT":
            raise ValueError(f"{keyword} is given a second time.")
        if keyword in _CHOICES:
            # A remark may follow, as in the library's own "TSP (M.Hofmeister)".
            value = value.partition("(")[0].strip().upper()
            if value not in _CHOICES[keyword]:
                raise unknown(f"or unsupported {keyword}", value[:40], _CHOICES[keyword])
        if keyword == "DIMENSION" and not (
            re.fullmatch("[0-9]{1,9}", value) and 2 <= int(value) <= MOST_CITIES
        ):
            raise ValueError(f"DIMENSION must be 2 to {MOST_CITIES:,} cities, got {value[:40]!r}.")
        self.values[keyword] = value
        self._open = None
        if keyword in _SECTIONS:
            self._open = self.sections[keyword] = _Section(keyword, number)
            self._open.add(number, value)

    def _needed(self, keyword: str) -> str:
        if keyword not in self.values:
            raise ValueError(f"{keyword} is missing. The file is cut short, or is not TSPLIB's.")
        return self.values[keyword]

    def _section(self, keyword: str) -> _Section:
        self._needed(keyword)
        return self.sections[keyword]

    def _nodes(self) -> np.ndarray:
        declared = self.values.get("NODE_COORD_TYPE") == "THREED_COORDS"
        solid = declared if self.weight_type == "EXPLICIT" else self.weight_type.endswith("3D")
        return self._section("NODE_COORD_SECTION").points(self.cities, 3 if solid else 2)

    def distances(self) -> np.ndarray:
        if self.weight_type == "EXPLICIT":
            return self._listed_distances()
        layout = self.values.get("EDGE_WEIGHT_FORMAT", "FUNCTION")
        if layout != "FUNCTION" or "EDGE_WEIGHT_SECTION" in self.sections:
            raise ValueError(
                f"EDGE_WEIGHT_TYPE {self.weight_type} computes the distances, but "
                "EDGE_WEIGHT_FORMAT or EDGE_WEIGHT_SECTION lists them. Use EXPLICIT, or drop those."
            )
        return tsplib_weights.computed(self.weight_type, self._nodes())

    def _listed_distances(self) -> np.ndarray:
        if (layout := self._needed("EDGE_WEIGHT_FORMAT")) == "FUNCTION":
            raise ValueError("EXPLICIT weights need a matrix's layout as EDGE_WEIGHT_FORMAT.")
        section = self._section("EDGE_WEIGHT_SECTION")
        listed = tsplib_weights.LAYOUTS[layout](*np.ogrid[: self.cities, : self.cities])
        section.require_count(len(section.numbers), int(listed.sum()), f"{layout} weights")
        matrix = np.zeros(listed.shape)
        matrix[listed] = section.numbers
        matrix = np.where(listed, matrix, matrix.T)
        np.fill_diagonal(matrix, 0)
        section.require((matrix >= 0)[listed], "is negative, which a distance cannot be.")
        if self.values.get("TYPE") == "TSP":
            complaint = "differs from the way back, though TYPE is TSP. Mend it, or use ATSP."
            section.require((matrix == matrix.T)[listed], complaint)
        return matrix

    def coordinates(self) -> np.ndarray | None:
        """Where to draw the cities, with east to the right."""
        drawn = self.values.get("DISPLAY_DATA_TYPE") == "TWOD_DISPLAY"
        if drawn or "DISPLAY_DATA_SECTION" in self.sections:
            return self._section("DISPLAY_DATA_SECTION").points(self.cities, 2)
        if "NODE_COORD_SECTION" not in self.sections:
            return None
        nodes = self._nodes()
        return tsplib_weights.degrees(nodes)[:, ::-1] if self.weight_type == "GEO" else nodes
