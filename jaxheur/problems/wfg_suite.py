"""The nine problems of the Walking Fish Group (Huband, Hingston, Barone and While, 2006).

Objective i, from 1, is the distance from the front plus 2i times a shape of the position.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import whole
from jaxheur.core.goals import MOST_OBJECTIVES
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems import fronts
from jaxheur.problems.trigonometry import cos_turns, sin_right_angles
from jaxheur.problems.wfg_transitions import TRANSITIONS
from jaxheur.spaces import Box

DISTANCE_VARIABLES = 20


def _shape(n: int, position: jax.Array, distance: jax.Array) -> jax.Array:
    is_first = np.arange(len(position)) == 0
    if n == 3:
        position = jnp.where(is_first, position, 0.5 + distance * (position - 0.5))
        return fronts.nested_products(position, 1 - position)
    sine, cosine = sin_right_angles(position), sin_right_angles(1 - position)
    if n > 3:
        return fronts.nested_products(sine, cosine)
    if n == 1:
        last = 1 - position - cos_turns(5 * position + 0.25) / (10 * math.pi)
    else:
        last = 1 - position * cos_turns(2.5 * position) ** 2
    return fronts.nested_products(1 - cosine, jnp.where(is_first, last, 1 - sine))


def _convex_front(n: int, count: int) -> np.ndarray:
    """The shape of WFG1 or WFG2 where evenly spread rays meet it, or at the edge of a gap."""
    line = np.linspace(0, 1, fronts.FINE)
    up, down = 1 - np.cos(np.pi / 2 * line), 1 - np.sin(np.pi / 2 * line)
    if n == 1:
        last = 1 - line + np.sin(10 * np.pi * line) / (10 * np.pi)
    else:
        last = 1 - line * np.cos(5 * np.pi * line) ** 2
    optimal = fronts.new_lows(last)
    rays = fronts.on_simplex(count)
    rising, falling = np.empty((2, len(rays), count - 1))
    # Each pair of factors splits what is left between one objective and all those before it.
    before, shares = rays[:, 0], up / (up + down)
    for place in reversed(range(count - 1)):
        if place == 0:
            up, down = up[optimal], np.maximum(last[optimal], 0)
            shares = up / (up + down)
        total = before + rays[:, count - 1 - place]
        wanted = before / np.maximum(total, 1e-300)
        at = np.rint(np.interp(wanted, shares, np.arange(len(shares)))).astype(int)
        rising[:, place], falling[:, place] = up[at], down[at]
        before = total / (up[at] + down[at])
    return np.unique(fronts.nested_products(rising, falling).round(15), axis=0)


def _front(n: int, count: int) -> np.ndarray | None:
    if n == 3:
        return fronts.on_simplex(count) if count == 2 else None
    return _convex_front(n, count) if n < 3 else fronts.on_sphere(count)


def _sizes(n: int, count: int, dim: int | None, position: int | None) -> tuple[int, int]:
    groups = count - 1
    k = max(2 * groups, 4) if position is None else whole("wfg: position", position)
    if k % groups:
        raise ValueError(
            f"wfg: position must be a multiple of objectives - 1, which is {groups}; got {k}."
        )
    dim = k + DISTANCE_VARIABLES if dim is None else dim
    dim = whole(f"wfg: dim, with position={k},", dim, least=k + 1)
    if n in (2, 3) and (dim - k) % 2:
        raise ValueError(
            f"wfg{n} pairs its distance variables, so dim - position must be even; got {dim} - {k}."
        )
    return dim, k


def wfg(
    n: int, objectives: int = 3, dim: int | None = None, position: int | None = None
) -> Problem:
    """WFG1 to WFG9, for any number of objectives. Variable i, from 1, is in [0, 2i].

    From 3 objectives on, the front of WFG3 is more than its line and has no formula. It then has
    no `pareto_front`, and the `reference` of the others.

    Args:
        n: Which one. 1 is strongly biased, 2 has a front in pieces and 3 a flat one. The rest share
            a concave front: 4 has many local ones, 5 is deceptive, 6 is not separable, in 7 and 8
            variables bias one another, and 9 has all of these.
        objectives: How many, from 2 to 30.
        dim: The number of variables; by default `position + 20`.
        position: How many of them give the position along the front, a multiple of
            `objectives - 1`. By default it is twice that, but at least 4.
    """
    n = whole("wfg: n", n, most=len(TRANSITIONS))
    count = whole("wfg: objectives", objectives, least=2, most=MOST_OBJECTIVES)
    dim, k = _sizes(n, count, dim, position)
    upper, scales = 2.0 * np.arange(1, dim + 1), 2.0 * np.arange(1, count + 1)
    transition, front = TRANSITIONS[n], _front(n, count)

    def objective(x: jax.Array) -> jax.Array:
        place, distance = transition(jnp.divide(x, upper), k, count - 1)
        return distance + _shape(n, jnp.clip(place, 0, 1), distance) * scales

    return Problem(
        objective,
        Box(0, upper),
        objectives=count,
        reference=fronts.reference_for(0, scales),
        pareto_front=None if front is None else front * scales,
        name=f"wfg{n}_{count}obj",
        origin=Origin({"type": "wfg", "n": n, "objectives": count, "dim": dim, "position": k}),
    )
