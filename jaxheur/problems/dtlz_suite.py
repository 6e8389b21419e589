"""The seven scalable problems by Deb, Thiele, Laumanns and Zitzler (2005).

With m objectives, the first m - 1 variables give the position along the front, and the rest give
the distance from it.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import whole
from jaxheur.core.goals import MOST_OBJECTIVES
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems import fronts
from jaxheur.problems.trigonometry import cos_turns, sin_right_angles
from jaxheur.spaces import Box

DTLZ7_LAST = 0.8594008566


def _rippled(rest: jax.Array) -> jax.Array:
    return 100 * jnp.sum((rest - 0.5) ** 2 + (1 - cos_turns(10 * (rest - 0.5))))


def _bowl(rest: jax.Array) -> jax.Array:
    return jnp.sum((rest - 0.5) ** 2)


def _spherical(angles: jax.Array, g: jax.Array) -> jax.Array:
    return (1 + g) * fronts.nested_products(sin_right_angles(1 - angles), sin_right_angles(angles))


def _narrowing(position: jax.Array, g: jax.Array) -> jax.Array:
    """A sphere on which all angles but the first close in on 45° as g falls to 0."""
    is_first = np.arange(len(position)) == 0
    return _spherical(jnp.where(is_first, position, (0.5 + g * position) / (1 + g)), g)


def _dtlz1(position: jax.Array, rest: jax.Array) -> jax.Array:
    return 0.5 * (1 + _rippled(rest)) * fronts.nested_products(position, 1 - position)


def _dtlz2(position: jax.Array, rest: jax.Array) -> jax.Array:
    return _spherical(position, _bowl(rest))


def _dtlz3(position: jax.Array, rest: jax.Array) -> jax.Array:
    return _spherical(position, _rippled(rest))


def _dtlz4(position: jax.Array, rest: jax.Array) -> jax.Array:
    return _spherical(position**100, _bowl(rest))


def _dtlz5(position: jax.Array, rest: jax.Array) -> jax.Array:
    return _narrowing(position, _bowl(rest))


def _dtlz6(position: jax.Array, rest: jax.Array) -> jax.Array:
    return _narrowing(position, jnp.sum(jnp.exp(0.1 * jnp.log(rest))))


def _dtlz7(position: jax.Array, rest: jax.Array) -> jax.Array:
    dips = jnp.sum(position * (1 + cos_turns(1.5 * position - 0.25)))
    return jnp.append(position, (len(position) + 1) * (2 + 9 * jnp.mean(rest)) - dips)


FORMULAS = {1: _dtlz1, 2: _dtlz2, 3: _dtlz3, 4: _dtlz4, 5: _dtlz5, 6: _dtlz6, 7: _dtlz7}


def _patches(count: int) -> np.ndarray:
    """DTLZ7's front. A position is optimal if each of its dips is deeper than any before it."""
    line = np.linspace(0, DTLZ7_LAST, fronts.FINE)
    dip = line * (1 + np.sin(3 * np.pi * line))
    optimal = np.flatnonzero(fronts.new_lows(-dip))
    picked = optimal[np.rint(fronts.in_cube(count - 1) * (len(optimal) - 1)).astype(int)]
    return np.column_stack([line[picked], 2 * count - dip[picked].sum(axis=1)])


def _front(n: int, count: int) -> np.ndarray | None:
    if n == 1:
        plane: np.ndarray = fronts.on_simplex(count) / 2
        return plane
    if n == 7:
        return _patches(count)
    if n <= 4 or count == 2:
        return fronts.on_sphere(count)
    if count == 3:
        across, up = fronts.on_sphere(2).T
        return np.column_stack([across / np.sqrt(2), across / np.sqrt(2), up])
    return None


def dtlz(n: int, objectives: int = 3, dim: int | None = None) -> Problem:
    """DTLZ1 to DTLZ7, on the unit cube, for any number of objectives.

    From 4 objectives on, the fronts of 5 and 6 are more than their curve and have no formula. They
    then have no `pareto_front`, and the `reference` of DTLZ2.

    Args:
        n: Which one. 1 has a flat front and 2 to 4 a spherical one; 1 and 3 have many local fronts,
            and 4 crowds its points at the edges. The front of 5 and 6 is a curve, and that of 7 is
            in patches.
        objectives: How many, from 2 to 30.
        dim: The number of variables, at least `objectives`. By default it is `objectives + 4` for
            DTLZ1, and for the others `objectives + 5` but at least 10.
    """
    n = whole("dtlz: n", n, most=len(FORMULAS))
    count = whole("dtlz: objectives", objectives, least=2, most=MOST_OBJECTIVES)
    if dim is None:
        dim = count + 4 if n == 1 else max(count + 5, 10)
    dim = whole(f"dtlz: dim, for {count} objectives,", dim, least=count)
    formula, front = FORMULAS[n], _front(n, count)
    corners = np.eye(count) if front is None else front
    return Problem(
        lambda x: formula(x[: count - 1], x[count - 1 :]),
        Box(0, 1, dim=dim),
        objectives=count,
        reference=fronts.reference_for(corners.min(axis=0), corners.max(axis=0)),
        pareto_front=front,
        name=f"dtlz{n}_{count}obj",
        origin=Origin({"type": "dtlz", "n": n, "objectives": count, "dim": dim}),
    )
