"""How BBOB's functions are evaluated (Hansen, Finck, Ros and Auger 2009).

All 24 have the form

    u = T_asy(T_osz(inner · (x - centre)))        z = outer · u
    f = formula(z, u) + penalty · Σ max(0, |x| - 5)² + optimum

and everything in it is data, even the choice of formula. So one compiled program serves every
function and instance of a dimension, and runs only the branches that it needs.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core.types import Array
from jaxheur.problems.classic import SCHWEFEL_DEPTH
from jaxheur.problems.trigonometry import cos_turns, sin_turns

BOUND = 5.0
SCHWEFEL_CENTRE = 4.2096874637
LUNACEK_CENTRE = 2.5
PEAKS_AT_ONCE = 21
PEAK_BATCHES = 5


class Landscape(NamedTuple):
    """One instance of one function. `centre` is its best point."""

    formula: int
    centre: Array
    inner: Array
    oscillates: bool
    asymmetry: float
    outer: Array
    penalty: float
    optimum: float
    peaks: Array
    """Gallagher's peaks, in batches: the weights of z², z and 1 in minus the log of each."""
    peak_batches: int


@jax.jit
def evaluate(x: jax.Array, landscape: Landscape) -> jax.Array:
    """The value of a landscape at one point."""
    u = _times(landscape.inner, x - landscape.centre)
    u = lax.cond(landscape.oscillates, _oscillated, lambda u: u, u)
    u = lax.cond(landscape.asymmetry > 0, _skewed, lambda u, _: u, u, landscape.asymmetry)
    value: jax.Array = lax.switch(
        landscape.formula, FORMULAS, _times(landscape.outer, u), u, landscape
    )
    return value + landscape.penalty * _excess(x, BOUND) + landscape.optimum


def ramp(dim: int) -> np.ndarray:
    """(i - 1) / (D - 1) for each coordinate i."""
    return np.arange(dim) / (dim - 1)


def _times(matrix: Array, vector: jax.Array) -> jax.Array:
    return jnp.matmul(vector, matrix.T, precision="highest")


def _excess(x: jax.Array, bound: float) -> jax.Array:
    return jnp.sum(jnp.maximum(jnp.abs(x) - bound, 0) ** 2)


def _log_size(x: jax.Array) -> jax.Array:
    """log |x|, finite at 0. Powers go through it, since `pow` is several times dearer."""
    return jnp.log(jnp.maximum(jnp.abs(x), np.finfo(x.dtype).tiny))


def _oscillated(x: jax.Array) -> jax.Array:
    """T_osz: smooth ripples at every scale."""
    turns = _log_size(x) / math.tau
    first, second = jnp.where(x > 0, 10, 5.5), jnp.where(x > 0, 7.9, 3.1)
    return x * jnp.exp(0.049 * (sin_turns(first * turns) + sin_turns(second * turns)))


def _skewed(x: jax.Array, beta: jax.Array) -> jax.Array:
    """T_asy: positive coordinates grow faster than negative ones."""
    return x * jnp.exp(beta * ramp(len(x)) * jnp.sqrt(jnp.maximum(x, 0)) * _log_size(x))


def _ripples(z: jax.Array) -> jax.Array:
    return 10 * jnp.sum(1 - cos_turns(z))


def valleys(z: jax.Array) -> jax.Array:
    """Rosenbrock's terms, with the minimum moved to 0."""
    return 100 * (z[:-1] * (z[:-1] + 2) - z[1:]) ** 2 + z[:-1] ** 2


def sphere(z: jax.Array, *_: object) -> jax.Array:
    return jnp.sum(z**2)


def rastrigin(z: jax.Array, *_: object) -> jax.Array:
    return _ripples(z) + sphere(z)


def bueche_rastrigin(z: jax.Array, *_: object) -> jax.Array:
    return rastrigin(jnp.where((z > 0) & (np.arange(len(z)) % 2 == 0), 10 * z, z))


def slope(z: jax.Array, *_: object) -> jax.Array:
    return jnp.sum(jnp.maximum(z, 0))


def attractive_sector(z: jax.Array, u: jax.Array, landscape: Landscape) -> jax.Array:
    return _oscillated(sphere(jnp.where(z * landscape.centre > 0, 100 * z, z))) ** 0.9


def step_ellipsoid(z: jax.Array, u: jax.Array, landscape: Landscape) -> jax.Array:
    steps = jnp.where(jnp.abs(u) > 0.5, jnp.floor(u + 0.5), jnp.floor(10 * u + 0.5) / 10)
    return 0.1 * jnp.maximum(jnp.abs(u[0]) / 1e4, sphere(_times(landscape.outer, steps)))


def rosenbrock(z: jax.Array, *_: object) -> jax.Array:
    return jnp.sum(valleys(z))


def sharp_ridge(z: jax.Array, *_: object) -> jax.Array:
    return z[0] ** 2 + 100 * jnp.sqrt(sphere(z[1:]))


def different_powers(z: jax.Array, *_: object) -> jax.Array:
    return jnp.sqrt(jnp.sum(jnp.exp((2 + 4 * ramp(len(z))) * _log_size(z))))


def weierstrass(z: jax.Array, *_: object) -> jax.Array:
    def octave(total: jax.Array, k: jax.Array) -> tuple[jax.Array, None]:
        return total + k[0] * (1 - cos_turns(k[1] * z)), None

    octaves = np.array([0.5, 3.0], z.dtype) ** np.arange(12, dtype=z.dtype)[:, None]
    return 10 * jnp.mean(lax.scan(octave, jnp.zeros_like(z), octaves)[0]) ** 3


def schaffer(z: jax.Array, *_: object) -> jax.Array:
    squares = z[:-1] ** 2 + z[1:] ** 2
    wave = sin_turns(50 / math.tau * jnp.exp(0.1 * _log_size(squares)))
    return jnp.mean(jnp.sqrt(jnp.sqrt(squares)) * (1 + wave**2)) ** 2


def griewank_rosenbrock(z: jax.Array, *_: object) -> jax.Array:
    s = valleys(z)
    return 10 * jnp.mean(s / 4000 + (1 - cos_turns(s / math.tau)))


def schwefel(z: jax.Array, *_: object) -> jax.Array:
    z = 100 * (z + SCHWEFEL_CENTRE)
    depth = jnp.mean(z * sin_turns(jnp.sqrt(jnp.abs(z)) / math.tau))
    return (SCHWEFEL_DEPTH - depth + _excess(z, 500)) / 100


def gallagher(z: jax.Array, u: jax.Array, landscape: Landscape) -> jax.Array:
    powers = jnp.concatenate([z**2, z, jnp.ones_like(z[:1])])

    def with_batch(index: jax.Array, least: jax.Array) -> jax.Array:
        return jnp.minimum(least, _times(landscape.peaks[index], powers))

    least = jnp.full(PEAKS_AT_ONCE, jnp.inf, z.dtype)
    least = lax.fori_loop(0, landscape.peak_batches, with_batch, least)
    return _oscillated(10 - 10 * jnp.exp(-least.min())) ** 2


def katsuura(z: jax.Array, *_: object) -> jax.Array:
    def digit(total: jax.Array, scale: jax.Array) -> tuple[jax.Array, None]:
        return total + jnp.abs(scale * z - jnp.round(scale * z)) / scale, None

    dim, scales = len(z), 2 ** np.arange(1, 33, dtype=z.dtype)
    roughness, _unused = lax.scan(digit, jnp.zeros_like(z), scales, unroll=8)
    log_product = jnp.sum(jnp.log(1 + np.arange(1, dim + 1) * roughness))
    return 10 / dim**2 * jnp.expm1(10 / dim**1.2 * log_product)


def lunacek(z: jax.Array, u: jax.Array, *_: object) -> jax.Array:
    width = 1 - 1 / (2 * math.sqrt(len(z) + 20) - 8.2)
    apart = LUNACEK_CENTRE + math.sqrt((LUNACEK_CENTRE**2 - 1) / width)
    return jnp.minimum(sphere(u), len(z) + width * sphere(u + apart)) + _ripples(z)


FORMULAS = (
    *(sphere, rastrigin, bueche_rastrigin, slope, attractive_sector, step_ellipsoid, rosenbrock),
    *(sharp_ridge, different_powers, weierstrass, schaffer, griewank_rosenbrock, schwefel),
    *(gallagher, katsuura, lunacek),
)
