"""What a user's function returned, as numbers. No JAX, since workers import it."""

import decimal
import numbers
from collections.abc import Mapping

import numpy as np

_MEANINGS = {
    "inequality": "at most 0 where it holds: for x[0] > 1, return 1 - x[0]",
    "equality": "0 where it holds: for x[0] == 1, return x[0] - 1",
}


def real_numbers(role: str, returned: object, none_fails: bool = False) -> np.ndarray:
    """As float64, with NaN for what is masked and, if `none_fails`, for None.

    Raises TypeError for what is not an array of real numbers, and ValueError for a constraint's
    bool, since True would count as a violation.
    """
    if isinstance(returned, list | tuple):
        items = [real_numbers(role, item, none_fails) for item in returned]
        if len({item.shape for item in items}) > 1:
            raise TypeError("Its items differ in shape.")
        return np.array(items, float)
    if isinstance(returned, float):
        return np.asarray(returned)
    array = np.asanyarray(returned)
    if array.dtype == bool and role in _MEANINGS:
        raise ValueError(
            f"The {role} gave a bool, which says neither which side is feasible nor by how much. "
            f"It must be a number that is {_MEANINGS[role]}."
        )
    if array.dtype != object:
        return np.ma.filled(array.astype(float, casting="same_kind"), np.nan)
    if np.ma.isMaskedArray(array):
        return real_numbers(role, np.ma.filled(array, np.nan), none_fails)
    if array.ndim or array.item() is not returned:
        return real_numbers(role, array.tolist(), none_fails)
    if returned is None and none_fails:
        return np.asarray(np.nan)
    if not isinstance(returned, numbers.Real | decimal.Decimal):
        raise TypeError(f"{type(returned).__name__} is not a real number.")
    try:
        return np.asarray(float(returned))
    except OverflowError:
        return np.asarray(-np.inf if returned < 0 else np.inf)


def plain_info(info: Mapping[str, object], batch: int | None) -> list[dict[str, object]]:
    """Each candidate's further outputs, as JSON can hold them. A batch has an entry for each."""
    columns = {}
    for name, output in info.items():
        array = np.asarray(output if batch else [output])
        if array.dtype.kind not in "biufU" or (array.dtype.kind == "U" and array.ndim > 1):
            raise ValueError(
                f"info[{name!r}] must be a real number, an array of them or a string; got a "
                f"{type(output).__name__}."
            )
        if array.shape[:1] != (batch or 1,):
            raise ValueError(f"info[{name!r}] must have an entry for each of the batch of {batch}.")
        columns[name] = array.tolist()
    return [{name: column[row] for name, column in columns.items()} for row in range(batch or 1)]
