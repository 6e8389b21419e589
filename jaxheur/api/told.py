"""The arguments of `AskTell.tell`, checked."""

import contextlib
from collections.abc import Iterable, Mapping, Set

import numpy as np

from jaxheur.core.evaluation import Evaluation
from jaxheur.core.types import Array, Numbers
from jaxheur.host.dispatch import Dispatch
from jaxheur.host.trials import told_rows

Told = Iterable[Numbers | None] | Array
"""An entry for each candidate."""


def told_outcome(
    dispatch: Dispatch,
    count: int,
    values: Told,
    inequality: Told | None,
    equality: Told | None,
    is_part: bool = False,
) -> Evaluation:
    """What `count` candidates scored. Raises unless it is like what was told before.

    Failures that are only a part of a generation need not say anything of the constraints.
    """
    goals, earlier = dispatch.search.goals, dispatch.earlier
    value = _checked_rows(values, count, goals.count) if goals else _checked_values(values, count)
    told, are_failures = {}, is_part and np.isnan(value).reshape(count, -1).any(axis=1).all()
    for role, given in (("inequality", inequality), ("equality", equality)):
        rows = None if given is None else one_each(role, given, count)
        if are_failures and all(row is None for row in rows or ()):
            continue
        if earlier is not None and (rows is None) != (getattr(earlier, role) is None):
            raise ValueError(f"Give {role}= to every tell() of a search, or to none.")
        if rows is not None:
            told[role] = told_rows(role, rows, earlier)
    return Evaluation(value, told.get("inequality"), told.get("equality"))


def one_each(name: str, told: object, count: int) -> list[object]:
    entries = np.atleast_1d(np.asanyarray(told)) if hasattr(told, "__array__") else told
    if isinstance(entries, Iterable) and not isinstance(entries, Mapping | Set | str):
        if len(listed := list(entries)) == count:
            return listed
        told = len(listed)
    raise ValueError(
        f"{name} must list one entry for each of the {count} candidates; got {told!r}. For a "
        "failed evaluation, give None. To tell only some of those that are out, give candidates=."
    )


def _checked_values(values: Told, count: int) -> np.ndarray:
    if type(values) is np.ndarray and values.shape == (count,) and values.dtype.kind == "f":
        return values.astype(float)
    entries = one_each("values", values, count)
    try:
        if not all(type(entry) in (float, np.float64) for entry in entries):
            entries = [None if np.ma.is_masked(entry) else entry for entry in entries]
        return np.array(entries, float).reshape(count)
    except (TypeError, ValueError):
        raise ValueError(
            f"values must be one number a candidate, or None for a failure; got {values!r}. "
            "For several, give AskTell objectives=."
        ) from None


def _checked_rows(values: Told, count: int, objectives: int) -> np.ndarray:
    rows = one_each("values", values, count)
    with contextlib.suppress(ValueError):
        return told_rows("value", rows, Evaluation(np.zeros((0, objectives))))
    raise ValueError(
        f"values must be a row of {objectives} numbers a candidate, or None for a failure; got "
        f"{values!r}."
    )
