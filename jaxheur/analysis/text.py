"""Names and numbers as they are shown to people."""

import numbers

import pandas as pd

from jaxheur.core.text import printable

LEAST_P = 1e-305
"""Stands for any lower p-value, which would underflow to 0."""
_P_VALUES = ("p_value", "p_holm")
_COARSE = {
    *("feasible", "failed", "success_rate", "success_low", "success_high", "share", "a12"),
    *("rank_biserial", "mean_rank", "critical_difference"),
}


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


def cells(table: pd.DataFrame, digits: int = 6) -> list[list[str]]:
    """The rows of a table as text. Shares and p-values need fewer digits than results do."""

    def cell(name: object, value: object) -> str:
        if name in _P_VALUES:
            return shown_p(value)
        return shown(value, 3 if name in _COARSE else digits)

    rows = table.astype(object).itertuples(False, None)
    return [list(map(cell, table.columns, row)) for row in rows]
