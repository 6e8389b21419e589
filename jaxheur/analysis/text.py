"""Names and numbers as they are shown to people."""

import numbers
from typing import Any

import pandas as pd

from jaxheur.core.text import printable

_COARSE = {
    *("feasible", "failed", "success_rate", "success_low", "success_high", "share", "a12"),
    *("rank_biserial", "p_value", "p_holm", "mean_rank", "critical_difference"),
}


def shown(value: Any, digits: int = 6) -> str:
    """A table's cell: a number to `digits` digits, a name, or nothing where it is unset."""
    if pd.isna(value):
        return ""
    if not isinstance(value, numbers.Real) or isinstance(value, numbers.Integral):
        return printable(value)
    number = float(value) + 0.0
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e9 else f"{number:.{digits}g}"


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def cells(table: pd.DataFrame, digits: int = 6) -> list[list[str]]:
    """The rows of a table as text. Shares and p-values need fewer digits than results do."""
    wanted = [3 if name in _COARSE else digits for name in table.columns]
    rows = table.astype(object).itertuples(False, None)
    return [list(map(shown, row, wanted)) for row in rows]
