"""The classic test functions on boxes.

`shift` moves the optimum, since one at the centre of the box flatters many algorithms. It is a
number or a vector that is subtracted from x, and is data: shifts share one compilation.
"""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import whole, within
from jaxheur.core.types import ArrayLike
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems.trigonometry import cos_turns
from jaxheur.spaces import Box

SCHWEFEL_BEST_X = 420.96874635998205
SCHWEFEL_DEPTH = 418.9828872724337

Shift = ArrayLike | Sequence[float] | None


def _shifted(
    name: str,
    formula: Callable[[jax.Array], jax.Array],
    dim: int,
    shift: Shift,
    bounds: tuple[float, float],
    best_x: float = 0.0,
) -> Problem:
    space = Box(*bounds, dim=dim)
    recipe = {"type": name, "dim": space.dim}
    if shift is None:
        return Problem(formula, space, optimum=0.0, name=name, origin=Origin(recipe))
    if np.shape(shift) not in ((), (space.dim,)):
        raise ValueError(f"{name}: shift must be one number or {dim} of them, got {shift!r}.")
    within(
        f"{name}: shift, to keep the optimum in the box,",
        shift,
        *np.subtract(bounds, best_x).tolist(),
    )
    offset = np.broadcast_to(np.asarray(shift, float), (space.dim,))
    origin = Origin(recipe | {"shift": np.asarray(shift, float).tolist()})
    return Problem(lambda x: formula(x - offset), space, optimum=0.0, name=name, origin=origin)


def ridged_ackley() -> Problem:
    """An Ackley-like function with diagonal ridges, on [-5, 5]². Its minimum is at the origin."""

    def formula(x: jax.Array) -> jax.Array:
        radius = jnp.sqrt(0.5 * (x[0] ** 2 + x[1] ** 2))
        return 22.71282 - 20 * jnp.exp(-0.2 * radius) - jnp.exp(0.5 * cos_turns(x[0] + x[1]))

    return Problem(
        formula,
        Box(-5, 5, dim=2),
        optimum=2.71282 - math.exp(0.5),
        name="ridged_ackley",
        origin=Origin({"type": "ridged_ackley"}),
    )


def sphere(dim: int = 2, shift: Shift = None) -> Problem:
    """Σ x² on [-5.12, 5.12]."""
    return _shifted("sphere", lambda x: jnp.sum(x**2), dim, shift, (-5.12, 5.12))


def rosenbrock(dim: int = 2, shift: Shift = None) -> Problem:
    """A curved valley on [-5, 10], with its minimum at (1, ..., 1)."""

    def formula(x: jax.Array) -> jax.Array:
        return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    dim = whole("rosenbrock: dim", dim, least=2)
    return _shifted("rosenbrock", formula, dim, shift, (-5, 10), best_x=1.0)


def rastrigin(dim: int = 2, shift: Shift = None) -> Problem:
    """A bowl covered in a grid of local minima, on [-5.12, 5.12]."""

    def formula(x: jax.Array) -> jax.Array:
        return jnp.sum(x**2 + 10 * (1 - cos_turns(x)))

    return _shifted("rastrigin", formula, dim, shift, (-5.12, 5.12))


def ackley(dim: int = 2, shift: Shift = None) -> Problem:
    """A rippled plain with one deep funnel, on [-32.768, 32.768]."""

    def formula(x: jax.Array) -> jax.Array:
        funnel = -20 * jnp.expm1(-0.2 * jnp.sqrt(jnp.mean(x**2)))
        return funnel - math.e * jnp.expm1(jnp.mean(cos_turns(x) - 1))

    return _shifted("ackley", formula, dim, shift, (-32.768, 32.768))


def griewank(dim: int = 2, shift: Shift = None) -> Problem:
    """A wide bowl with ripples that couple the variables, on [-600, 600]."""

    def formula(x: jax.Array) -> jax.Array:
        periods = 2 * math.pi * np.sqrt(np.arange(1, dim + 1))
        return jnp.sum(x**2) / 4000 + (1 - jnp.prod(cos_turns(x / periods)))

    return _shifted("griewank", formula, dim, shift, (-600, 600))


def schwefel(dim: int = 2, shift: Shift = None) -> Problem:
    """Deep minima far apart, on [-500, 500]; the best is near a corner, at 420.9687.

    The formula falls further outside that box, so what a shift brings into view is held level.
    """

    def formula(x: jax.Array) -> jax.Array:
        x = jnp.clip(x, -500, 500)
        return jnp.sum(SCHWEFEL_DEPTH - x * cos_turns(jnp.sqrt(jnp.abs(x)) / math.tau - 0.25))

    return _shifted("schwefel", formula, dim, shift, (-500, 500), best_x=SCHWEFEL_BEST_X)
