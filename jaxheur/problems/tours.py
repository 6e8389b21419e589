"""The travelling salesman: the shortest closed tour through all cities."""

from typing import cast

import jax.numpy as jnp
import numpy as np

from jaxheur.core.arrays import library
from jaxheur.core.checks import is_traced, whole
from jaxheur.core.types import Array, ArrayLike, Numbers
from jaxheur.engine.problem import Origin, Problem
from jaxheur.operators.distances import MOST_CITIES
from jaxheur.spaces import Permutation
from jaxheur.spaces.bounds import floats

MOST_RECIPE_NUMBERS = 10_000
EXACT_IN_FLOAT32 = 2**24


def tsp(
    coordinates: Numbers | None = None,
    *,
    distances: Numbers | None = None,
    optimum: float | None = None,
    name: str = "tsp",
) -> Problem:
    """The length of a closed tour, which is a permutation of the cities 0, ..., n - 1.

    Whole-number distances give exact lengths: where float32 could not, runs use float64.

    Args:
        coordinates: A row of 2 or 3 numbers for each city. Distances are Euclidean and unrounded.
        distances: A square matrix, from the row's city to the column's. It need not be symmetric,
            and its diagonal is ignored. Array `coordinates` then serve only for plots.
        optimum: The shortest known length.

    >>> float(tsp([(0, 0), (3, 0), (3, 4), (0, 4)])([0, 2, 1, 3]))
    18.0
    """
    hints = {}
    if coordinates is not None:
        hints["coordinates"] = _checked_coordinates(coordinates, alone=distances is None)
    if distances is not None:
        hints["distances"] = _checked_distances(distances)
    if not hints:
        raise ValueError("tsp needs coordinates, or distances=.")
    if len(sizes := {len(table) for table in hints.values()}) > 1:
        raise ValueError(f"tsp: coordinates and distances disagree on the cities: {sorted(sizes)}.")
    recipe = _recipe(hints, optimum=optimum, name=name)
    if distances is None:
        hints["distances"] = squared_distances(hints["coordinates"]) ** 0.5
    matrix = hints["distances"]
    needed = "float64" if _outgrows_float32(matrix) else None
    return Problem(
        tour_length,
        Permutation(len(matrix)),
        args=matrix,
        optimum=optimum,
        hints=hints,
        name=name,
        origin=Origin(recipe, precision=needed, is_instance=True),
    )


def tour_length(tour: Numbers, distances: Array) -> ArrayLike:
    """The length of a closed tour. Outside a trace it is summed by NumPy, in full precision."""
    xp = jnp if is_traced((tour, distances)) else np
    order = xp.asarray(tour)
    if xp is np and not np.array_equal(np.sort(order, axis=None), np.arange(len(distances))):
        raise ValueError(f"A tour must hold the cities 0 to {len(distances) - 1} once each.")
    legs: Array = xp.asarray(distances)[order, xp.roll(order, -1)]
    return legs.sum()


def squared_distances(coordinates: Array) -> Array:
    """The squared Euclidean distance between each two rows."""
    return cast(Array, sum((axis[:, None] - axis) ** 2 for axis in coordinates.T))


def _table(label: str, value: object) -> Array:
    table = floats(f"tsp: {label}", value)
    if table.ndim != 2:
        raise ValueError(f"tsp: {label} must have a row for each city, got shape {table.shape}.")
    whole(f"tsp: the number of rows of {label}", len(table), least=2, most=MOST_CITIES)
    return table


def _checked_coordinates(value: object, alone: bool) -> Array:
    table = _table("coordinates", value)
    concrete, (cities, axes) = not is_traced(table), table.shape
    like_a_matrix = alone and concrete and cities == axes and not table.diagonal().any()
    if axes not in (2, 3) or like_a_matrix:
        raise ValueError(
            f"tsp: coordinates must be a row of 2 or 3 numbers for each city, got shape "
            f"{table.shape}. Pass a matrix of distances as distances=."
        )
    if concrete:
        _require("coordinates", table, np.abs(table) < 1e150, "Give finite coordinates.")
    return table.copy()


def _checked_distances(value: object) -> Array:
    table = _table("distances", value)
    if table.shape[0] != table.shape[1]:
        raise ValueError(f"tsp: distances must be a square matrix, got shape {table.shape}.")
    table = library(table).where(np.eye(len(table), dtype=bool), 0, table)
    if not is_traced(table):
        _require("distances", table, np.isfinite(table), "Give a missing road a large length.")
        _require("distances", table, table >= 0, "Add one constant to all, so none is negative.")
    return table


def _require(label: str, table: Array, sound: Array, advice: str) -> None:
    if not sound.all():
        row, column = np.unravel_index(sound.argmin(), sound.shape)
        raise ValueError(f"tsp: {label}[{row}, {column}] is {table[row, column]}. {advice}")


def _recipe(tables: dict[str, Array], **others: object) -> dict[str, object] | None:
    if is_traced(tables) or sum(table.size for table in tables.values()) > MOST_RECIPE_NUMBERS:
        return None
    return {"type": "tsp", **{label: table.tolist() for label, table in tables.items()}, **others}


def _outgrows_float32(distances: Array) -> bool:
    """Whether lengths are whole numbers, and some tour's might be too large to hold exactly."""
    if is_traced(distances) or distances.max(axis=1).sum() <= EXACT_IN_FLOAT32:
        return False
    return bool((distances == np.floor(distances)).all())
