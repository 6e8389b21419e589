"""Constrained problems of two objectives.

Constraints are in their published order, each divided by its constant so that they weigh alike.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems.fronts import FINE, Array, along_curve, reference_for
from jaxheur.spaces import Box

TNK_LEAST, TNK_MOST = 0.041664, 1.03845


def _two_objectives(
    name: str,
    objectives: Callable[[jax.Array], list[jax.Array]],
    constraints: Callable[[jax.Array], list[jax.Array]],
    space: Box,
    front: np.ndarray,
    reference: tuple[float, ...],
) -> Problem:
    return Problem(
        lambda x: jnp.stack(objectives(x)),
        space,
        objectives=2,
        inequality=lambda x: jnp.stack(constraints(x)),
        reference=reference,
        pareto_front=front,
        name=name,
        origin=Origin({"type": name}),
    )


def bnh() -> Problem:
    """Binh and Korn's two quadratics in 2 variables, with 2 constraints and a convex front."""

    def objectives(x: Array) -> list[Array]:
        return [4 * (x[0] ** 2 + x[1] ** 2), (x[0] - 5) ** 2 + (x[1] - 5) ** 2]

    def constraints(x: jax.Array) -> list[jax.Array]:
        return [
            ((x[0] - 5) ** 2 + x[1] ** 2) / 25 - 1,
            1 - ((x[0] - 8) ** 2 + (x[1] + 3) ** 2) / 7.7,
        ]

    line = np.linspace(0, 5, FINE)
    front = along_curve(*objectives(np.stack([line, np.minimum(line, 3)])))
    reference = reference_for([0, 4], [136, 50])
    return _two_objectives("bnh", objectives, constraints, Box(0, [5, 3]), front, reference)


def osy() -> Problem:
    """Osyczka and Kundu's two quadratics in 6 variables, with a front along 6 constraints."""

    def objectives(x: Array) -> list[Array]:
        others = (x[1] - 2) ** 2 + (x[2] - 1) ** 2 + (x[3] - 4) ** 2 + (x[4] - 1) ** 2
        return [-25 * (x[0] - 2) ** 2 - others, (x**2).sum(axis=0)]

    def constraints(x: jax.Array) -> list[jax.Array]:
        return [
            1 - (x[0] + x[1]) / 2,
            (x[0] + x[1]) / 6 - 1,
            (x[1] - x[0]) / 2 - 1,
            (x[0] - 3 * x[1]) / 2 - 1,
            ((x[2] - 3) ** 2 + x[3]) / 4 - 1,
            1 - ((x[4] - 3) ** 2 + x[5]) / 4,
        ]

    # The optimal points lie on five segments. The third and fourth run on past where they cross.
    segments: list[tuple[list[float], list[float]]] = [
        ([5, 1, 5, 0, 5, 0], [5, 1, 1, 0, 5, 0]),
        ([5, 1, 5, 0, 1, 0], [5, 1, 1, 0, 1, 0]),
        ([5, 1, 1, 0, 1, 0], [4, 2 / 3, 1, 0, 1, 0]),
        ([0, 2, 4, 0, 1, 0], [0, 2, 1, 0, 1, 0]),
        ([0, 2, 1, 0, 1, 0], [1, 1, 1, 0, 1, 0]),
    ]
    points = np.hstack([np.linspace(start, end, FINE // 5, axis=1) for start, end in segments])
    space = Box([0, 0, 1, 0, 1, 0], [10, 10, 5, 6, 5, 10])
    front, reference = along_curve(*objectives(points)), reference_for([-274, 4], [-42, 76])
    return _two_objectives("osy", objectives, constraints, space, front, reference)


def tnk() -> Problem:
    """Tanaka's problem: its 2 variables are the objectives, and a wavy boundary is the front."""

    def constraints(x: jax.Array) -> list[jax.Array]:
        square = x[0] ** 2 + x[1] ** 2
        # cos 16a for tan a = x[0] / x[1], by doubling the angle. At the origin a is 0.
        wave = 1 - 2 * x[0] ** 2 / jnp.maximum(square, 1e-30)
        for _ in range(3):
            wave = 2 * wave**2 - 1
        return [1 + 0.1 * wave - square, 2 * ((x[0] - 0.5) ** 2 + (x[1] - 0.5) ** 2) - 1]

    angle = np.linspace(0, np.pi / 2, FINE)
    edge = np.sqrt(1 + 0.1 * np.cos(16 * angle)) * np.stack([np.sin(angle), np.cos(angle)])
    front = along_curve(*edge[:, ((edge - 0.5) ** 2).sum(axis=0) <= 0.5])
    space, reference = Box(0, math.pi, dim=2), reference_for(TNK_LEAST, [TNK_MOST] * 2)
    return _two_objectives("tnk", lambda x: [x[0], x[1]], constraints, space, front, reference)
