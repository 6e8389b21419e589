"""Text that stands for a piece of data or code, and is the same in any process."""

import datetime
import enum
import hashlib
import json
import numbers
import pickle
import re
import types
from pathlib import PurePath
from typing import Any

import jax
import numpy as np

from jaxheur.core.tracing import digest, without_addresses

_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_WORDS = (str, bytes, enum.Enum, PurePath, re.Pattern)
_SCALARS = (numbers.Number, range, slice, np.dtype, types.NoneType, *_TIMES, *_WORDS)


def content(value: Any) -> str | None:
    """None, unless it is plain data, a table or a code object."""
    if isinstance(value, _SCALARS):
        return repr(value)
    if isinstance(value, types.CodeType):
        # Not its source, which may have been edited since it was imported.
        constants = [content(c) or without_addresses(c) for c in value.co_consts]
        return hashlib.sha256(repr((value.co_code, value.co_names, constants)).encode()).hexdigest()
    is_table = hasattr(type(value), "__array__") or hasattr(type(value), "tocoo")
    try:
        if type(value) in (set, frozenset):
            return json.dumps(sorted(content(item) or json.dumps(item) for item in value))
        if type(value) in (list, tuple, dict):
            return json.dumps(value)
        return _table_hash(value) if is_table else None
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
        return without_addresses(value) if is_table else None  # It holds objects, or an open file.


def _table_hash(table: Any) -> str:
    """The pickles of equal tables differ where they are sparse, PyTorch's or built in steps."""
    import joblib

    if isinstance(table, jax.Array):
        return digest(table)
    if isinstance(table, np.ma.MaskedArray):
        return digest((table.data, table.mask))
    if hasattr(type(table), "tocoo"):
        entries = table.tocoo(copy=True)
        entries.sum_duplicates()
        return digest((entries.shape, entries.coords, entries.data))
    if hasattr(type(table), "detach"):
        return joblib.hash(table.to_dense().numpy(force=True))
    if hasattr(type(table), "iloc") and table.ndim == 2:
        return joblib.hash([table.index.to_numpy(), *((k, np.array(c)) for k, c in table.items())])
    return joblib.hash(table)
