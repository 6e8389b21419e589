"""Names and numbers as they are shown to people."""

import math
import numbers
from collections.abc import Callable
from typing import Self

import pandas as pd

from jaxheur.core.text import printable

LEAST_P = 1e-305
"""Stands for any lower p-value, which would underflow to 0."""
_P_VALUES = ("p_value", "p_holm")
_COARSE = {
    *("feasible", "failed", "success_rate", "success_low", "success_high", "share", "a12"),
    *("rank_biserial", "mean_rank", "critical_difference"),
}


class Entry(str):
    """A cell of a paper's table. As plain text, a star stands for bold.

    It is a string, so that it keeps its parts wherever pandas moves it.
    """

    figures: str
    mark: str
    """One of +, = and − against the baseline, or nothing."""
    best: bool
    is_total: bool
    """Whether it sums up the rows above it."""
    mean = sd = p_value = math.nan

    def __new__(
        cls, figures: str, mark: str = "", best: bool = False, is_total: bool = False
    ) -> Self:
        entry = super().__new__(cls, f"{'*' * best}{figures} {mark}".rstrip())
        entry.figures, entry.mark, entry.best, entry.is_total = figures, mark, best, is_total
        return entry

    def styled(self, bold: str, escape: Callable[[str], str] = str) -> str:
        """In a format that has bold, which is a pattern such as "<b>%s</b>"."""
        figures = escape(self.figures)
        return f"{bold % figures if self.best else figures} {escape(self.mark)}".rstrip()


def shown(value: object, digits: int = 6) -> str:
    """A table's cell: a number to `digits` digits, a name, or nothing where it is unset."""
    if pd.isna(value):
        return ""
    if not isinstance(value, numbers.Real) or isinstance(value, numbers.Integral):
        return printable(value)
    number = float(value) + 0.0
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e9 else f"{number:.{digits}g}"


def shown_p(value: object) -> str:
    """A p-value, or the bound that stands for it."""
    return f"<{LEAST_P:g}" if isinstance(value, float) and value == LEAST_P else shown(value, 3)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def has_entries(column: pd.Series) -> bool:
    return len(column) > 0 and isinstance(column.iloc[0], Entry)


def cells(table: pd.DataFrame, digits: int = 6) -> list[list[str]]:
    """The rows of a table as text. Shares and p-values need fewer digits than results do."""

    def cell(name: object, value: object) -> str:
        if isinstance(value, Entry):
            return value
        if name in _P_VALUES:
            return shown_p(value)
        return shown(value, 3 if name in _COARSE else digits)

    rows = table.astype(object).itertuples(False, None)
    return [list(map(cell, table.columns, row)) for row in rows]
