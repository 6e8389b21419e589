"""The basic functions from which CEC 2017 and 2022 are built.

Each takes an offset from its optimum on the scale of [-100, 100], and shrinks it to its own. They
follow the organisers' C code, from which published results come, wherever their reports differ.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.problems import bbob_formulas as bbob
from jaxheur.problems.bbob_formulas import ramp, sphere
from jaxheur.problems.classic import SCHWEFEL_DEPTH
from jaxheur.problems.trigonometry import cos_turns, sin_turns

SCHWEFEL_CENTRE = 420.9687462275036


def elliptic(z: jax.Array) -> jax.Array:
    return jnp.sum(1e6 ** ramp(len(z)) * z**2)


def bent_cigar(z: jax.Array) -> jax.Array:
    return jnp.sum(np.where(np.arange(len(z)) == 0, 1, 1e6) * z**2)


def discus(z: jax.Array) -> jax.Array:
    return jnp.sum(np.where(np.arange(len(z)) == 0, 1e6, 1) * z**2)


def zakharov(z: jax.Array) -> jax.Array:
    tilt = jnp.sum(np.arange(1, len(z) + 1) / 2 * z)
    return sphere(z) + tilt**2 + tilt**4


def rosenbrock(z: jax.Array) -> jax.Array:
    return bbob.rosenbrock(0.02048 * z)


def rastrigin(z: jax.Array) -> jax.Array:
    z = 0.0512 * z
    return jnp.sum(z**2 + 10 * (1 - cos_turns(z)))


def schaffer_f6(z: jax.Array) -> jax.Array:
    """Expanded: summed over each coordinate and the next, in a ring."""
    squares = z**2 + jnp.roll(z, -1) ** 2
    wave = cos_turns(jnp.sqrt(squares) / math.pi)  # sin² a - ½ = -½ cos 2a
    return jnp.sum(1 - wave / (1 + 0.001 * squares) ** 2) / 2


def schaffer_f7(z: jax.Array) -> jax.Array:
    return bbob.schaffer(z)


def lunacek(z: jax.Array, rotated: jax.Array) -> jax.Array:
    """Only its ripples are rotated."""
    return bbob.lunacek(0.2 * rotated, 0.2 * z)


def levy(z: jax.Array) -> jax.Array:
    w = z / 4  # The reports' w - 1.
    is_last = np.arange(len(z)) == len(z) - 1
    wave = sin_turns(jnp.where(is_last, w, w / 2 + 1 / math.tau))
    return sin_turns(w[0] / 2) ** 2 + jnp.sum(w**2 * (1 + np.where(is_last, 1, 10) * wave**2))


def levy_off_centre(z: jax.Array) -> jax.Array:
    """In 2017 its optimum is at (1, ..., 1)."""
    return levy(z - 1)


def schwefel(z: jax.Array) -> jax.Array:
    """Modified: beyond ±500 it is folded back, with a penalty."""
    z = 10 * z + SCHWEFEL_CENTRE
    size = jnp.abs(z)
    folded = jnp.where(size > 500, 500 * (jnp.floor(size / 500) + 1) - size, size)
    depth = jnp.where(z < 0, -folded, folded) * sin_turns(jnp.sqrt(jnp.abs(folded)) / math.tau)
    return jnp.sum(SCHWEFEL_DEPTH - depth + jnp.maximum(size - 500, 0) ** 2 / (1e4 * len(z)))


def ackley(z: jax.Array) -> jax.Array:
    funnel = 20 * (1 - jnp.exp(-0.2 * jnp.sqrt(sphere(z) / len(z))))
    return funnel + math.e * (1 - jnp.exp(jnp.sum(cos_turns(z) - 1) / len(z)))


def weierstrass(z: jax.Array) -> jax.Array:
    octaves = np.arange(21.0)[:, None]
    return jnp.sum(jnp.sum(0.5**octaves * (1 - cos_turns(3**octaves * (0.005 * z))), axis=0))


def griewank(z: jax.Array) -> jax.Array:
    z, periods = 6 * z, math.tau * np.sqrt(np.arange(1, len(z) + 1))
    return sphere(z) / 4000 + (1 - jnp.prod(cos_turns(z / periods)))


def katsuura(z: jax.Array) -> jax.Array:
    return bbob.katsuura(0.05 * z)


def happy_cat(z: jax.Array) -> jax.Array:
    z = 0.05 * z - 1
    return jnp.sqrt(jnp.sqrt(jnp.abs(sphere(z) - len(z)))) + _bowl(z)


def hgbat(z: jax.Array) -> jax.Array:
    z = 0.05 * z - 1
    return jnp.sqrt(jnp.abs(sphere(z) ** 2 - jnp.sum(z) ** 2)) + _bowl(z)


def _bowl(z: jax.Array) -> jax.Array:
    return (sphere(z) / 2 + jnp.sum(z)) / len(z) + 0.5


def griewank_rosenbrock(z: jax.Array) -> jax.Array:
    """Expanded: Griewank's function of each of Rosenbrock's terms, in a ring."""
    valleys = bbob.valleys(0.05 * jnp.append(z, z[:1]))
    return jnp.sum(valleys**2 / 4000 + (1 - cos_turns(valleys / math.tau)))
