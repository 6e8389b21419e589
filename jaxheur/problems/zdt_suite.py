"""The six problems of two objectives by Zitzler, Deb and Thiele (2000).

In each, the first variable sets the first objective, and the others set a factor g that is least
on the front.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import whole
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems.fronts import FINE, along_curve, reference_for
from jaxheur.problems.trigonometry import cos_turns
from jaxheur.spaces import Binary, Box

HEAD_BITS, GROUP_BITS = 30, 5
ZDT3_LAST = 0.8518328654
ZDT6_FIRST = 0.2807753191


def _plain_g(x: jax.Array) -> jax.Array:
    return 1 + 9 * jnp.mean(x[1:])


def _zdt1(x: jax.Array) -> jax.Array:
    g = _plain_g(x)
    return jnp.stack([x[0], g - jnp.sqrt(x[0] * g)])


def _zdt2(x: jax.Array) -> jax.Array:
    g = _plain_g(x)
    return jnp.stack([x[0], g - x[0] ** 2 / g])


def _zdt3(x: jax.Array) -> jax.Array:
    g = _plain_g(x)
    return jnp.stack([x[0], g - jnp.sqrt(x[0] * g) - x[0] * cos_turns(5 * x[0] - 0.25)])


def _zdt4(x: jax.Array) -> jax.Array:
    g = 1 + jnp.sum(x[1:] ** 2 + 10 * (1 - cos_turns(2 * x[1:])))
    return jnp.stack([x[0], g - jnp.sqrt(x[0] * g)])


def _zdt5(x: jax.Array) -> jax.Array:
    bits = jnp.asarray(x, float)
    first = 1 + jnp.sum(bits[:HEAD_BITS])
    ones = jnp.sum(bits[HEAD_BITS:].reshape(-1, GROUP_BITS), axis=1)
    return jnp.stack([first, jnp.sum(jnp.where(ones == GROUP_BITS, 1, 2 + ones)) / first])


def _zdt6(x: jax.Array) -> jax.Array:
    first = 1 - jnp.exp(-4 * x[0]) * cos_turns(3 * x[0] - 0.25) ** 6
    g = 1 + 9 * jnp.sqrt(jnp.sqrt(jnp.mean(x[1:])))
    return jnp.stack([first, g - first**2 / g])


FORMULAS = {1: _zdt1, 2: _zdt2, 3: _zdt3, 4: _zdt4, 5: _zdt5, 6: _zdt6}
USUAL_DIM = {1: 30, 2: 30, 3: 30, 4: 10, 5: 80, 6: 10}


def _space(n: int, dim: int) -> Box | Binary:
    if n == 4:
        return Box([0] + [-5] * (dim - 1), [1] + [5] * (dim - 1))
    if n != 5:
        return Box(0, 1, dim=dim)
    if dim <= HEAD_BITS or (dim - HEAD_BITS) % GROUP_BITS:
        raise ValueError(
            f"zdt5 has {HEAD_BITS} bits and then groups of {GROUP_BITS}, so dim must be 35, 40, "
            f"45 and so on; got {dim}."
        )
    return Binary(dim)


def _front(n: int, dim: int) -> np.ndarray:
    if n == 5:
        counts = np.arange(1.0, HEAD_BITS + 2)
        return np.column_stack([counts, (dim - HEAD_BITS) // GROUP_BITS / counts])
    if n in (2, 6):
        first = np.linspace(ZDT6_FIRST if n == 6 else 0, 1, FINE)
        return along_curve(first, 1 - first**2)
    first = np.linspace(0, 1, FINE) ** 2 * (ZDT3_LAST if n == 3 else 1)
    waves = first * np.sin(10 * np.pi * first) if n == 3 else 0
    return along_curve(first, 1 - np.sqrt(first) - waves)


def zdt(n: int, dim: int | None = None) -> Problem:
    """ZDT1 to ZDT6, of two objectives. ZDT5 is on bit strings, and the others are on boxes.

    Args:
        n: Which one. 1 has a convex front, 2 a concave one and 3 one in five pieces. 4 has many
            local fronts, 5 is deceptive, and 6 crowds its points at one end.
        dim: The number of variables: by default 30 for 1 to 3, 10 for 4 and 6, and 80 bits for 5.
    """
    n = whole("zdt: n", n, most=len(FORMULAS))
    dim = USUAL_DIM[n] if dim is None else whole("zdt: dim", dim, least=2)
    space, front = _space(n, dim), _front(n, dim)
    return Problem(
        FORMULAS[n],
        space,
        objectives=2,
        reference=reference_for(front.min(axis=0), front.max(axis=0)),
        pareto_front=front,
        name=f"zdt{n}",
        origin=Origin({"type": "zdt", "n": n, "dim": dim}),
    )
