"""The basic functions from which CEC 2017 and 2022 are built.

Each takes points in columns, as offsets from its optimum on the scale of [-100, 100], and shrinks
them to its own. They follow the organisers' C code, from which published results come, wherever
the reports differ.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.problems import trigonometry
from jaxheur.problems.bbob_formulas import LUNACEK_CENTRE, ramp, valleys
from jaxheur.problems.classic import SCHWEFEL_DEPTH
from jaxheur.problems.columns import held

SCHWEFEL_CENTRE = 420.9687462275036

# Their series are long to trace, and so are traced once for each shape.
cos_turns: Callable[[jax.Array], jax.Array] = jax.jit(trigonometry.cos_turns)
sin_turns: Callable[[jax.Array], jax.Array] = jax.jit(trigonometry.sin_turns)


def _index(z: jax.Array) -> np.ndarray:
    """The reports' i, from 1."""
    return np.arange(1.0, len(z) + 1)[:, None]


def _sum(terms: jax.Array) -> jax.Array:
    """A sum of dear terms. With their arithmetic fused in, it would not vectorise."""
    return held(terms).sum(axis=0)


def _log(z: jax.Array) -> jax.Array:
    """The logarithm is a scalar call, which would keep all that is fused with it scalar too."""
    return held(jnp.log(z))


def sphere(z: jax.Array) -> jax.Array:
    return jnp.sum(z**2, axis=0)


def elliptic(z: jax.Array) -> jax.Array:
    return jnp.sum(1e6 ** ramp(len(z))[:, None] * z**2, axis=0)


def bent_cigar(z: jax.Array) -> jax.Array:
    return z[0] ** 2 + 1e6 * sphere(z[1:])


def discus(z: jax.Array) -> jax.Array:
    return 1e6 * z[0] ** 2 + sphere(z[1:])


def zakharov(z: jax.Array) -> jax.Array:
    tilt = jnp.sum(_index(z) / 2 * z, axis=0)
    return sphere(z) + tilt**2 + tilt**4


def rosenbrock(z: jax.Array) -> jax.Array:
    return jnp.sum(valleys(0.02048 * z), axis=0)


def rastrigin(z: jax.Array) -> jax.Array:
    z = 0.0512 * z
    return _sum(z**2 + 10 * (1 - cos_turns(z)))


def schaffer_f6(z: jax.Array) -> jax.Array:
    """Expanded: summed over each coordinate and the next, in a ring."""
    ring = _ring(z)
    squares = ring[:-1] ** 2 + ring[1:] ** 2
    wave = cos_turns(jnp.sqrt(squares) / math.pi)  # sin² a - ½ = -½ cos 2a
    return _sum(1 - wave / (1 + 0.001 * squares) ** 2) / 2


def _ring(z: jax.Array) -> jax.Array:
    return held(jnp.concatenate([z, z[:1]]))


def schaffer_f7(z: jax.Array) -> jax.Array:
    squares = z[:-1] ** 2 + z[1:] ** 2
    wave = sin_turns(50 / math.tau * jnp.exp(0.1 * _log(squares)))
    return (_sum(jnp.sqrt(jnp.sqrt(squares)) * (1 + wave**2)) / len(squares)) ** 2


def lunacek(z: jax.Array, rotated: jax.Array) -> jax.Array:
    """Only its ripples are rotated."""
    width = 1 - 1 / (2 * math.sqrt(len(z) + 20) - 8.2)
    apart = LUNACEK_CENTRE + math.sqrt((LUNACEK_CENTRE**2 - 1) / width)
    funnels = jnp.minimum(sphere(0.2 * z), len(z) + width * sphere(0.2 * z + apart))
    return funnels + 10 * _sum(1 - cos_turns(0.2 * rotated))


def levy(z: jax.Array) -> jax.Array:
    w = z / 4  # The reports' w - 1.
    is_last = _index(z) == len(z)
    wave = sin_turns(jnp.where(is_last, w, w / 2 + 1 / math.tau))
    return sin_turns(w[0] / 2) ** 2 + _sum(w**2 * (1 + np.where(is_last, 1, 10) * wave**2))


def levy_off_centre(z: jax.Array) -> jax.Array:
    """In 2017 its optimum is at (1, ..., 1)."""
    return levy(z - 1)


def schwefel(z: jax.Array) -> jax.Array:
    """Modified: beyond ±500 it is folded back, with a penalty."""
    z = 10 * z + SCHWEFEL_CENTRE
    size = jnp.abs(z)
    folded = jnp.where(size > 500, 500 * (jnp.floor(size / 500) + 1) - size, size)
    depth = jnp.where(z < 0, -folded, folded) * sin_turns(jnp.sqrt(jnp.abs(folded)) / math.tau)
    return _sum(SCHWEFEL_DEPTH - depth + jnp.maximum(size - 500, 0) ** 2 / (1e4 * len(z)))


def ackley(z: jax.Array) -> jax.Array:
    funnel = 20 * (1 - jnp.exp(-0.2 * jnp.sqrt(sphere(z) / len(z))))
    return funnel + math.e * (1 - jnp.exp(_sum(cos_turns(z) - 1) / len(z)))


def weierstrass(z: jax.Array) -> jax.Array:
    octaves = np.arange(21.0)[:, None, None]
    return _sum(_sum((1 - cos_turns(0.005 * z * 3**octaves)) * 0.5**octaves))


def griewank(z: jax.Array) -> jax.Array:
    waves = cos_turns(z * (6 / (math.tau * np.sqrt(_index(z)))))
    return sphere(6 * z) / 4000 + (1 - held(waves).prod(axis=0))


def katsuura(z: jax.Array) -> jax.Array:
    # One sum of 32 terms would count as a long loop, and small populations be laid out for it.
    scales = 2 ** np.arange(1.0, 33).reshape(4, 8, 1, 1)
    scaled = 0.05 * z * scales
    roughness = jnp.sum(jnp.abs(scaled - jnp.round(scaled)) * (1 / scales), axis=0).sum(axis=0)
    log_product = _log(held(1 + _index(z) * roughness).prod(axis=0))
    return 10 / len(z) ** 2 * (jnp.exp(10 / len(z) ** 1.2 * log_product) - 1)


def happy_cat(z: jax.Array) -> jax.Array:
    z = 0.05 * z - 1
    return jnp.sqrt(jnp.sqrt(jnp.abs(sphere(z) - len(z)))) + _bowl(z)


def hgbat(z: jax.Array) -> jax.Array:
    z = 0.05 * z - 1
    return jnp.sqrt(jnp.abs(sphere(z) ** 2 - z.sum(axis=0) ** 2)) + _bowl(z)


def _bowl(z: jax.Array) -> jax.Array:
    return (sphere(z) / 2 + z.sum(axis=0)) / len(z) + 0.5


def griewank_rosenbrock(z: jax.Array) -> jax.Array:
    """Expanded: Griewank's function of each of Rosenbrock's terms, in a ring."""
    terms = valleys(0.05 * _ring(z))
    return _sum(terms**2 / 4000 + (1 - cos_turns(terms / math.tau)))
