"""Constrained problems: four of CEC 2006 (Liang et al.) and three engineering designs.

Constraints are in their published order and units.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp

from jaxheur.core.checks import whole
from jaxheur.core.domain import Domain
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems.fronts import reference_for
from jaxheur.problems.trigonometry import cos_turns
from jaxheur.spaces import Box, Int, Real, Space

Point = TypeVar("Point")

PLATE_STEP = 0.0625
LOAD, OVERHANG, YOUNG, RIGIDITY = 6000.0, 14.0, 30e6, 12e6


def _constrained(
    name: str,
    objective: Callable[[Point], jax.Array],
    constraints: Callable[[Point], list[jax.Array]],
    space: Domain,
    optimum: float,
) -> Problem:
    return Problem(
        objective,
        space,
        inequality=lambda x: jnp.stack(constraints(x)),
        optimum=optimum,
        name=name,
        origin=Origin({"type": name}),
    )


def g01() -> Problem:
    """A concave quadratic in 13 variables under 9 linear constraints; its minimum is a vertex."""

    def objective(x: jax.Array) -> jax.Array:
        return 5 * jnp.sum(x[:4] - x[:4] ** 2) - jnp.sum(x[4:])

    def constraints(x: jax.Array) -> list[jax.Array]:
        pairs = [(0, 1), (0, 2), (1, 2)]
        return [
            *(2 * x[i] + 2 * x[j] + x[9 + i] + x[9 + j] - 10 for i, j in pairs),
            *(x[9 + i] - 8 * x[i] for i in range(3)),
            *(x[9 + i] - 2 * x[3 + 2 * i] - x[4 + 2 * i] for i in range(3)),
        ]

    return _constrained("g01", objective, constraints, Box(0, [1] * 9 + [100] * 3 + [1]), -15.0)


def g04() -> Problem:
    """Himmelblau's quadratic in 5 variables, with three quadratic forms held within ranges."""

    def objective(x: jax.Array) -> jax.Array:
        a, _, c, _, e = x
        value: jax.Array = 5.3578547 * c**2 + 0.8356891 * a * e + 37.293239 * a - 40792.141
        return value

    def constraints(x: jax.Array) -> list[jax.Array]:
        a, b, c, d, e = x
        u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
        v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c**2
        w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
        return [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w]

    space = Box([78, 33, 27, 27, 27], [102, 45, 45, 45, 45])
    return _constrained("g04", objective, constraints, space, -30665.53867)


def g06() -> Problem:
    """A cubic in 2 variables, feasible in a thin crescent between two circles."""

    def objective(x: jax.Array) -> jax.Array:
        return (x[0] - 10) ** 3 + (x[1] - 20) ** 3

    def constraints(x: jax.Array) -> list[jax.Array]:
        return [
            100 - (x[0] - 5) ** 2 - (x[1] - 5) ** 2,
            (x[0] - 6) ** 2 + (x[1] - 5) ** 2 - 82.81,
        ]

    return _constrained("g06", objective, constraints, Box([13, 0], 100), -6961.81388)


def g08() -> Problem:
    """Many sharp peaks in 2 variables. It is undefined at x[0] = 0, which is infeasible."""

    def objective(x: jax.Array) -> jax.Array:
        sines = cos_turns(x - 0.25)
        return -(sines[0] ** 3) * sines[1] / (x[0] ** 3 * (x[0] + x[1]))

    def constraints(x: jax.Array) -> list[jax.Array]:
        return [x[0] ** 2 - x[1] + 1, 1 - x[0] + (x[1] - 4) ** 2]

    return _constrained("g08", objective, constraints, Box(0, 10, dim=2), -0.09582504)


def _bar_cost(x: jax.Array) -> jax.Array:
    return 0.04811 * x[2] * x[3] * (OVERHANG + x[1])


def _beam_cost(x: jax.Array) -> jax.Array:
    return 1.10471 * x[0] ** 2 * x[1] + _bar_cost(x)


def _beam_strains(x: jax.Array, inertia: int) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Shear stress, bending stress and deflection. Authors differ in a factor of the inertia."""
    weld, length, height, thickness = x
    throat, reach = math.sqrt(2) * weld * length, (weld + height) / 2
    radius = jnp.sqrt(length**2 / 4 + reach**2)
    direct, polar = LOAD / throat, inertia * throat * (length**2 / 12 + reach**2)
    twist = LOAD * (OVERHANG + length / 2) * radius / polar
    shear = jnp.sqrt(direct**2 + direct * twist * length / radius + twist**2)
    bending = 6 * LOAD * OVERHANG / (thickness * height**2)
    return shear, bending, 4 * LOAD * OVERHANG**3 / (YOUNG * height**3 * thickness)


def _cheap_and_stiff_beam() -> Problem:
    def constraints(x: jax.Array) -> jax.Array:
        weld, _, height, thickness = x
        shear, bending, _ = _beam_strains(x, inertia=1)
        buckling = 64_746.022 * (1 - 0.0282346 * height) * height * thickness**3
        overlap = (weld - thickness) / 4.875
        return jnp.stack([shear / 13_600 - 1, bending / 30_000 - 1, overlap, 1 - buckling / LOAD])

    return Problem(
        lambda x: jnp.stack([_beam_cost(x), _beam_strains(x, inertia=1)[2]]),
        Box([0.125, 0.1, 0.1, 0.125], [5, 10, 10, 5]),
        objectives=2,
        inequality=constraints,
        reference=reference_for([2.380956, 0.00043904], [36.420885, 0.01575916]),
        name="welded_beam_2obj",
        origin=Origin({"type": "welded_beam", "objectives": 2}),
    )


def welded_beam(objectives: int = 1) -> Problem:
    """The cheapest welded cantilever that bears its load, in Coello's form.

    The variables are the weld's size and length, and the bar's height and thickness, in inches.
    With `objectives=2` it is Deb's form, which minimises the cost and the deflection. That has
    other bounds, and 4 constraints that are scaled to weigh alike.
    """
    if whole("welded_beam: objectives", objectives, most=2) == 2:
        return _cheap_and_stiff_beam()

    def constraints(x: jax.Array) -> list[jax.Array]:
        weld, _, height, thickness = x
        shear, bending, deflection = _beam_strains(x, inertia=2)
        taper = 1 - height / (2 * OVERHANG) * math.sqrt(YOUNG / (4 * RIGIDITY))
        buckling = 4.013 * YOUNG * height * thickness**3 / (6 * OVERHANG**2) * taper
        return [
            shear - 13_600,
            bending - 30_000,
            weld - thickness,
            0.10471 * weld**2 + _bar_cost(x) - 5,
            0.125 - weld,
            deflection - 0.25,
            LOAD - buckling,
        ]

    return _constrained("welded_beam", _beam_cost, constraints, Box(0.1, [2, 10, 10, 2]), 1.724852)


def pressure_vessel() -> Problem:
    """The cheapest cylindrical tank with hemispherical heads that holds 750 cubic feet.

    `shell` and `head` count thickness in steps of 0.0625 inches; `radius` and `length` are inches.
    """

    def inches(x: dict[str, jax.Array]) -> tuple[jax.Array, ...]:
        return PLATE_STEP * x["shell"], PLATE_STEP * x["head"], x["radius"], x["length"]

    def objective(x: dict[str, jax.Array]) -> jax.Array:
        shell, head, radius, length = inches(x)
        material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
        return material + shell**2 * (3.1661 * length + 19.84 * radius)

    def constraints(x: dict[str, jax.Array]) -> list[jax.Array]:
        shell, head, radius, length = inches(x)
        volume = math.pi * radius**2 * (length + 4 / 3 * radius)
        return [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume, length - 240]

    plate, extent = Int(1, 99), Real(10, 200)
    space = Space({"shell": plate, "head": plate, "radius": extent, "length": extent})
    return _constrained("pressure_vessel", objective, constraints, space, 6059.714335)


def tension_spring() -> Problem:
    """The lightest coil spring within limits on deflection, shear, surge frequency and size.

    The variables are the wire's diameter, the coil's diameter and the number of active turns.
    """

    def objective(x: jax.Array) -> jax.Array:
        wire, coil, turns = x
        weight: jax.Array = (turns + 2) * coil * wire**2
        return weight

    def constraints(x: jax.Array) -> list[jax.Array]:
        wire, coil, turns = x
        shear = coil * (4 * coil - wire) / (12_566 * wire**3 * (coil - wire))
        return [
            1 - coil**3 * turns / (71_785 * wire**4),
            shear + 1 / (5108 * wire**2) - 1,
            1 - 140.45 * wire / (coil**2 * turns),
            (wire + coil) / 1.5 - 1,
        ]

    space = Box([0.05, 0.25, 2], [2, 1.3, 15])
    return _constrained("tension_spring", objective, constraints, space, 0.012665233)
