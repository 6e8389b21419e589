"""How the nine WFG problems turn variables in [0, 1] into a position and a distance.

Each takes the scaled variables, how many of them are for the position, and the number of groups
that those form. It returns a number in [0, 1] for each group, and one for the distance. The
paper's formulas choose between pieces with floors; here the pieces are written out.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.problems.trigonometry import cos_turns

BEST = 0.35
Reduced = tuple[jax.Array, jax.Array]


def _linear(y: jax.Array) -> jax.Array:
    """0 at `BEST`, and 1 at both ends."""
    return jnp.maximum((BEST - y) / BEST, (y - BEST) / (1 - BEST))


def _deceptive(y: jax.Array) -> jax.Array:
    """A narrow well at `BEST`, from whose rim the ground falls to false minima at both ends."""
    aperture, false_minimum = 0.001, 0.05
    slope = jnp.minimum(y / (BEST - aperture), (1 - y) / (1 - BEST - aperture))
    return jnp.minimum(jnp.abs(y - BEST) / aperture, false_minimum + (1 - false_minimum) * slope)


def _multimodal(y: jax.Array, hill: float) -> jax.Array:
    """A bowl around `BEST` with 30 local minima on each side."""
    away = _linear(y)
    return (1 - cos_turns(30.5 * away) + hill * away**2) / (hill + 2)


def _flat(y: jax.Array) -> jax.Array:
    """Level at 0.8 from 0.75 to 0.85."""
    return jnp.minimum(y, 0.75) * (0.8 / 0.75) + jnp.maximum(y - 0.85, 0) * (0.2 / 0.15)


def _power(y: jax.Array, exponent: jax.Array | float) -> jax.Array:
    return jnp.exp(exponent * jnp.log(y))


def _biased(y: jax.Array, by: jax.Array) -> jax.Array:
    """`y` to a power that is 0.02, 1 and 50 where `by` is 0, 0.5 and 1."""
    return _power(y, jnp.maximum(0.02 + 1.96 * by, 98 * by - 48))


def _mean_after(y: jax.Array) -> jax.Array:
    """For each variable but the last, the mean of those after it."""
    return jax.lax.cumsum(y[1:], reverse=True) / np.arange(len(y) - 1, 0, -1)


def _mean(y: jax.Array) -> jax.Array:
    return jnp.mean(y, axis=-1)


def _coupled(y: jax.Array) -> jax.Array:
    """The non-separable reduction of the last axis, in which every pair interacts."""
    size = y.shape[-1]
    half = math.ceil(size / 2)
    differences = jnp.sum(jnp.abs(y[..., :, None] - y[..., None, :]), axis=-2)
    return jnp.sum(y + differences, axis=-1) / (half * (1 + 2 * size - 2 * half))


def _reduced(
    reduce: Callable[[jax.Array], jax.Array], position: jax.Array, rest: jax.Array, groups: int
) -> Reduced:
    return reduce(position.reshape(groups, -1)), reduce(rest)


def _wfg1(y: jax.Array, k: int, groups: int) -> Reduced:
    weights = np.arange(1.0, len(y) + 1)
    front, back = weights[:k].reshape(groups, -1), weights[k:]
    position = _power(y[:k], 0.02).reshape(groups, -1) * (front / front.sum(axis=1, keepdims=True))
    rest = _power(_flat(_linear(y[k:])), 0.02) * (back / back.sum())
    return jnp.sum(position, axis=1), jnp.sum(rest)


def _wfg2(y: jax.Array, k: int, groups: int) -> Reduced:
    return _reduced(_mean, y[:k], _coupled(_linear(y[k:]).reshape(-1, 2)), groups)


def _wfg4(y: jax.Array, k: int, groups: int) -> Reduced:
    return _reduced(_mean, _multimodal(y[:k], 10), _multimodal(y[k:], 10), groups)


def _wfg5(y: jax.Array, k: int, groups: int) -> Reduced:
    return _reduced(_mean, _deceptive(y[:k]), _deceptive(y[k:]), groups)


def _wfg6(y: jax.Array, k: int, groups: int) -> Reduced:
    return _reduced(_coupled, y[:k], _linear(y[k:]), groups)


def _wfg7(y: jax.Array, k: int, groups: int) -> Reduced:
    return _reduced(_mean, _biased(y[:k], _mean_after(y)[:k]), _linear(y[k:]), groups)


def _wfg8(y: jax.Array, k: int, groups: int) -> Reduced:
    mean_before = jax.lax.cumsum(y)[k - 1 : -1] / np.arange(k, len(y))
    return _reduced(_mean, y[:k], _linear(_biased(y[k:], mean_before)), groups)


def _wfg9(y: jax.Array, k: int, groups: int) -> Reduced:
    y = jnp.append(_biased(y[:-1], _mean_after(y)), y[-1])
    return _reduced(_coupled, _deceptive(y[:k]), _multimodal(y[k:], 95), groups)


TRANSITIONS = dict(enumerate([_wfg1, _wfg2, _wfg2, _wfg4, _wfg5, _wfg6, _wfg7, _wfg8, _wfg9], 1))
"""By problem. WFG3 differs from WFG2 only in its shape."""
