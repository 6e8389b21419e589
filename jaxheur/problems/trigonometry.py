"""A cosine that vectorises. `jnp.cos` is a scalar call on some CPUs, dearer than a generation."""

import math

import jax
import jax.numpy as jnp


def _sine_over_angle(square: jax.Array) -> jax.Array:
    """sin(a) / a from a², by the series for |a| <= π/2."""
    terms = 7 if square.dtype == jnp.float32 else 11
    series = jnp.zeros_like(square)
    for term in reversed(range(terms)):
        series = series * square + (-1) ** term / math.factorial(2 * term + 1)
    return series


def cos_turns(turns: jax.Array) -> jax.Array:
    """cos(2π · turns), to the working precision, and exactly 1 at whole turns."""
    half_angle = math.pi * (turns - jnp.round(turns))
    square = half_angle * half_angle
    series = _sine_over_angle(square)
    return 1 - 2 * square * series * series  # cos 2a = 1 - 2 sin² a


def sin_turns(turns: jax.Array) -> jax.Array:
    """sin(2π · turns), to the working precision of 1."""
    return cos_turns(turns - 0.25)


def sin_right_angles(share: jax.Array) -> jax.Array:
    """sin(π/2 · share) for a share in [-1, 1]. Unlike `cos_turns`, it keeps its digits near 0."""
    angle = math.pi / 2 * share
    return angle * _sine_over_angle(angle * angle)
