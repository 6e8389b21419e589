"""Columns of text as numbers, with a decimal point or a decimal comma."""

import contextlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MISSING = pa.array(["nan", "-nan", "na", "n/a", "null", "-", "#n/a", "#num!", "#div/0!"])
_SAMPLE = 100
_OTHER_MARK = {".": ",", ",": "."}


class Unreadable(ValueError):
    """A cell that is no number, or could be two."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(cause)
        self.place = place


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The mark of the first column with a number that can be read in only one way."""
    for cells in map(_cells, columns):
        fits = {mark: _fits(cells, mark) for mark in _OTHER_MARK}
        for mark, other in _OTHER_MARK.items():
            if pc.any(pc.and_not(fits[mark], fits[other])).as_py():
                return mark
    return None


def numbers_in(column: pd.Series, mark: str | None, doubtful: str) -> np.ndarray:
    """Integers if all are, or else floats. With no `mark`, cells with a `doubtful` one raise."""
    if mark == ".":
        with contextlib.suppress(pa.ArrowInvalid):  # Much faster, if all are plain.
            return _cast(pa.array(column, pa.string(), from_pandas=True))
    if len(column) > _SAMPLE:
        numbers_in(column[:_SAMPLE], mark, doubtful)  # A column of words fails here.
    cells, decimal = _cells(column), mark or "."
    place = -1 if mark else _first(pc.match_substring_regex(cells, f"[{doubtful}]"))
    if place >= 0 and _fits(cells[place : place + 1], ".")[0].as_py():
        raise Unreadable(
            place,
            "which may have a decimal mark or a thousands separator. Say which mark is the "
            'decimal one, with Runs.from_table(..., decimal=",") or decimal="."',
        )
    if (place := _first(pc.invert(_fits(cells, decimal)))) >= 0:
        is_foreign = _fits(cells[place : place + 1], _OTHER_MARK[decimal])[0].as_py()
        where = f" where the decimal mark is {decimal!r}, as elsewhere in the table" * is_foreign
        raise Unreadable(place, f"which is not a number{where}")
    cells = pc.replace_substring(cells, _OTHER_MARK[decimal], "")
    return _cast(pc.replace_substring(cells, ",", "."))


def _cast(cells: pa.Array) -> np.ndarray:
    if not cells.null_count:
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:_SAMPLE].cast(pa.int64())  # A cast that fails is slow.
            return np.array(cells.cast(pa.int64()))
    return np.array(cells.cast(pa.float64()))


def _cells(column: pd.Series) -> pa.Array:
    """Lower-case text, with plain minus signs, no spaces between thousands, and null if missing."""
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(pa.array(column, pa.string(), from_pandas=True)))
    cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), "∞", "inf")
    cells = pc.replace_substring_regex(cells, "[ \u00a0\u202f\u2009'\u2019](\\d{3})\\b", r"\1")
    return pc.if_else(pc.or_(pc.is_in(cells, _MISSING), pc.equal(cells, "")), None, cells)


def _fits(cells: pa.Array, mark: str) -> pa.Array:
    """Whether each cell is a number with this decimal mark, and perhaps the other for thousands."""
    whole = rf"[1-9]\d?\d?([{_OTHER_MARK[mark]}]\d{{3}})+|\d+"
    number = rf"({whole})([{mark}]\d*)?|(\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity"
    return pc.match_substring_regex(cells, f"^[+-]?({number})$")


def _first(flags: pa.Array) -> int:
    return int(pc.index(flags, True).as_py())
