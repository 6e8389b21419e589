"""How CEC 2017 and 2022 put basic functions together.

A function has one component, or several in a composition. With a shift o and a matrix M for each,

    f = Σ w (λ · form(M (x - o)) + bias) / Σ w + optimum
    w = exp(-|x - o|² / (2 D σ²)) / |x - o|

Everything in it is data, even the choice of form, so many functions share their compiled code.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import backend
from jaxheur.core.types import Array
from jaxheur.problems import cec_basic as basic
from jaxheur.problems.columns import held

Formula: TypeAlias = Callable[..., jax.Array]

LONGEST_UNROLLED_PRODUCT = 10
"""In more dimensions, a CPU is quicker with the library's matrix product."""
LIFT = 50
"""Weights are multiplied by e to this power, since XLA flushes denormal numbers and C does not."""
LEAST_WEIGHT = math.exp(LIFT) * math.ulp(0)


@dataclasses.dataclass(frozen=True)
class Hybrid:
    """A sum of basic functions, each of its own share of the rotated and shuffled variables."""

    formulas: tuple[Formula, ...]
    shares: tuple[float, ...]

    def __call__(self, z: jax.Array, shift: jax.Array) -> jax.Array:
        ends = itertools.accumulate(math.ceil(share * len(z)) for share in self.shares[:-1])
        terms = []
        for formula, own in zip(self.formulas, jnp.split(z, list(ends)), strict=True):
            if formula is basic.lunacek:
                terms.append(formula(*[own * mirror(shift[: len(own)])] * 2))
            elif formula is basic.schaffer_f7:  # The organisers' code reads the first variables.
                terms.append(formula(z[: len(own)]))
            else:
                terms.append(formula(own))
        return sum(terms[1:], terms[0])


Form: TypeAlias = Formula | Hybrid


class Landscape(NamedTuple):
    """One function. Its arrays of components have room for the largest composition."""

    components: int
    forms: Array
    """Each component's place among the forms that are compiled together."""
    shifts: Array
    matrices: Array
    """Any shuffle of the rows or mirroring of the columns is in them already."""
    heights: Array
    reaches: Array
    biases: Array
    """The reports' λ, σ and bias."""
    optimum: float
    centre: Array
    """The best point."""


def mirror(shift: Array) -> Array:
    """The signs that turn Lunacek's second funnel toward the middle of the box."""
    return 1 - 2 * (shift < 0)


@functools.partial(jax.jit, static_argnums=0)
def evaluate(forms: tuple[Form, ...], x: jax.Array, landscape: Landscape) -> jax.Array:
    """The value of a landscape at each column of `x`."""

    def component(k: jax.Array | int) -> tuple[jax.Array, jax.Array]:
        shift = landscape.shifts[k][:, None]
        offset = held(x - shift)
        z = _rotated(landscape.matrices[k], offset)
        branches = list(map(_branch, forms))
        return lax.switch(landscape.forms[k], branches, z, offset, shift), offset

    def with_component(k: jax.Array, sums: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        value, offset = component(k)
        value = landscape.heights[k] * value + landscape.biases[k]
        square, spread = basic.sphere(offset), 2 * len(x) * landscape.reaches[k] ** 2
        # XLA would turn a division by the root into a scalar call.
        weight = jnp.exp(LIFT - square / spread) * jnp.sqrt(square) / square
        # At its own shift a component is all that counts, and its value is under 1e6.
        weight = jnp.where(square > 0, weight, np.finfo(x.dtype).max / 1e6)
        return sums[0] + weight * value, sums[1] + weight, sums[2] + value

    if len(forms) == 1:
        return component(0)[0] + landscape.optimum
    zeros = (jnp.zeros_like(x[0]),) * 3
    weighted, weights, plain = lax.fori_loop(0, landscape.components, with_component, zeros)
    # Far outside the box every weight underflows, and then all count alike.
    is_weighted = (weights >= LEAST_WEIGHT) & (landscape.components > 1)
    return (
        jnp.where(is_weighted, weighted / weights, plain / landscape.components) + landscape.optimum
    )


def _rotated(matrix: Array, offset: jax.Array) -> jax.Array:
    if backend.on_cpu() and len(matrix) <= LONGEST_UNROLLED_PRODUCT:
        return held(jnp.sum(matrix.T[:, :, None] * offset[:, None], axis=0))
    return jnp.matmul(matrix, offset, precision="highest")


def _branch(form: Form) -> Formula:
    def applied(z: jax.Array, offset: jax.Array, shift: jax.Array) -> jax.Array:
        if form is basic.lunacek:
            return basic.lunacek(offset * mirror(shift), z)
        return form(z, shift) if isinstance(form, Hybrid) else form(z)

    return applied
