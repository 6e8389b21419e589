"""Names and numbers as they are shown to people."""

import numbers
from typing import Any

import pandas as pd


def printable(name: Any) -> str:
    r"""A name on one line, with control characters spelled out.

    >>> print(printable("a\nb"))
    a\nb
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))


def shown(value: Any, digits: int = 6) -> str:
    """A table's cell: a number to `digits` digits, a name, or nothing where it is unset."""
    if pd.isna(value):
        return ""
    if not isinstance(value, numbers.Real) or isinstance(value, numbers.Integral):
        return printable(value)
    number = float(value) + 0.0
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e9 else f"{number:.{digits}g}"
