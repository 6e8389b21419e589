"""A cosine that vectorises. `jnp.cos` is a scalar call on some CPUs, dearer than a generation."""

import math

import jax
import jax.numpy as jnp


def cos_turns(turns: jax.Array) -> jax.Array:
    """cos(2π · turns), to the working precision, and exactly 1 at whole turns."""
    half_angle = math.pi * (turns - jnp.round(turns))
    # cos 2a = 1 - 2 sin² a, with the sine's series on |a| <= π/2.
    terms = 7 if half_angle.dtype == jnp.float32 else 11
    square, series = half_angle * half_angle, jnp.zeros_like(half_angle)
    for term in reversed(range(terms)):
        series = series * square + (-1) ** term / math.factorial(2 * term + 1)
    return 1 - 2 * square * series * series
