"""Which rows of a table meet the conditions of `Runs.where`."""

import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

import jax
import numpy as np
import pandas as pd

from jaxheur.analysis.text import shown
from jaxheur.core import optimizers
from jaxheur.core.checks import plain, unknown
from jaxheur.core.struct import Struct
from jaxheur.store import codec

Selector: TypeAlias = Mapping[str, object] | Sequence[bool] | np.ndarray | pd.Series | None
MOST_SHOWN = 20


def rows_where(table: pd.DataFrame, rows: Selector, columns: Mapping[str, object]) -> np.ndarray:
    """The numbers of the rows that meet all conditions. Raises if there are none."""
    conditions = [*(rows.items() if isinstance(rows, Mapping) else ()), *columns.items()]
    has_mask = rows is not None and not isinstance(rows, Mapping)
    chosen = _mask(table, rows) if has_mask else np.ones(len(table), bool)
    if not chosen.any():
        raise ValueError("The mask selects no run." if len(table) else "There are no runs yet.")
    for name, wanted in conditions:
        if name not in table:
            raise unknown("column", name, map(str, table.columns))
        matches = _matches(table[name], wanted)
        if not (chosen & matches).any():
            raise ValueError(
                f"No run that meets the conditions before it has {name}={wanted!r}. They have: "
                f"{listed(table[name][chosen].unique())}."
            )
        chosen = chosen & matches
    return np.flatnonzero(chosen)


def listed(values: Sequence[object] | pd.Index) -> str:
    """The first few of some values, for a message."""
    texts = ["None" if pd.isna(value) else shown(value, 12) for value in values[:MOST_SHOWN]]
    return ", ".join(texts) + (
        f" and {len(values) - len(texts):,} more" * (len(values) > MOST_SHOWN)
    )


def _mask(table: pd.DataFrame, rows: object) -> np.ndarray:
    if isinstance(rows, pd.Series) and len(rows) == len(table):
        if not rows.index.sort_values().equals(table.index):
            raise ValueError("The mask has another index than runs.table. Pass mask.to_numpy().")
        rows = rows.sort_index()
    mask = np.asarray(rows)
    if mask.dtype != bool or mask.shape != (len(table),):
        raise ValueError(
            f"where takes a dict, or a mask of {len(table):,} booleans as in "
            f'runs.table["value"] < 1; got {mask.dtype} of shape {mask.shape}.'
        )
    return mask


def _matches(column: pd.Series, wanted: object) -> np.ndarray:
    """Which cells hold a wanted value. Raises if one of these is in no cell."""
    if isinstance(wanted, np.ndarray | jax.Array):
        wanted = wanted.tolist()
    wanted = optimizers.wrapped(wanted)  # An optax optimiser is a tuple, and not a list of values.
    is_list = isinstance(wanted, Iterable) and not isinstance(wanted, str | Mapping)
    values = list(wanted) if is_list and isinstance(wanted, Iterable) else [wanted]
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    distinct, found = pd.Index(np.asarray(distinct)), np.zeros(len(distinct), bool)
    for value in values:
        if not len(places := _places(distinct, value)):
            raise ValueError(f"No run has {column.name}={value!r}. There are: {listed(distinct)}.")
        found[places] = True
    return np.asarray(found[codes])


def _places(distinct: pd.Index, value: object) -> np.ndarray:
    """Where a value stands among a column's distinct ones, as it is or as a table shows it."""
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return np.flatnonzero(distinct.isna() | (distinct == "None"))
    value = plain(value)
    if isinstance(value, Struct | list | tuple) or callable(value):
        value = codec.label(codec.settings_data(value))
    if isinstance(value, numbers.Real) and distinct.dtype.kind == "f":
        value = distinct.dtype.type(value)
    elif isinstance(value, bool | np.bool_) and distinct.dtype.kind != "b":
        value = str(value)
    if isinstance(value, Hashable) and value in distinct:
        return np.array([distinct.get_loc(value)])
    if isinstance(value, np.floating) and distinct.dtype.kind == "f":
        # Labels show 12 digits, so 0.3 must find a grid's 0.1 + 0.2.
        return np.flatnonzero(np.isclose(distinct, value, rtol=1e-11, atol=0))
    if distinct.dtype.kind == "O":  # A status by its name, or a number among text.
        return np.flatnonzero([str(each) == str(value) for each in distinct])
    return np.zeros(0, int)
