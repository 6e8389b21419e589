"""Numbers that come in even steps."""

import math
from fractions import Fraction
from typing import NamedTuple, Self

import jax
import numpy as np
from jax import lax

from jaxheur.core.arrays import library
from jaxheur.core.precision import real
from jaxheur.core.types import Array


class Steps(NamedTuple):
    """Level k stands for (first + k · stride) / divisor. Each is one number, or one a gene.

    The three are whole where possible, so only the division rounds: 3 / 10 is 0.3, and 3 · 0.1 is
    not.
    """

    first: float | np.ndarray = 0.0
    stride: float | np.ndarray = 1.0
    divisor: float | np.ndarray = 1.0
    upper: float | np.ndarray = math.inf
    """What no rounding may exceed."""

    @classmethod
    def of(cls, lower: float, upper: float, step: float) -> Self:
        first, stride = _as_typed(lower), _as_typed(step)
        divisor = math.lcm(first.denominator, stride.denominator)
        is_exact = divisor < 2**100 and float(divisor) == divisor
        if not is_exact or max(abs(lower), abs(upper), step) * divisor >= 2**53:
            divisor = 1
        return cls(float(first * divisor), float(stride * divisor), float(divisor), float(upper))

    def values(self, levels: Array) -> Array:
        first, stride, divisor, upper = self._like(levels)
        if isinstance(levels, jax.Array):  # XLA would multiply by a constant's rounded reciprocal.
            divisor = lax.optimization_barrier(library(levels).broadcast_to(divisor, levels.shape))
        return library(levels).clip((first + levels * stride) / divisor, None, upper)

    def levels(self, values: Array) -> Array:
        """The inverse of `values`, unrounded."""
        first, stride, divisor, _ = self._like(values)
        return (values * divisor - first) / stride

    def _like(self, array: Array) -> list[Array]:
        kind = real() if isinstance(array, jax.Array) else float
        return [np.array(numbers, kind) for numbers in self]


def last_level(lower: float, upper: float, step: float) -> int:
    """How many whole steps fit between the bounds."""
    slack = 0 if step % 1 == 0 else Fraction(1, 10**9)  # A bound may be computed, as 0.7 - 0.4 is.
    return math.floor((_as_typed(upper) - _as_typed(lower)) / _as_typed(step) + slack)


def _as_typed(number: float) -> Fraction:
    """The fraction that was meant: 1/10 by 0.1, and 1/3 by 1 / 3."""
    simple = Fraction(float(number)).limit_denominator(1000)
    return simple if float(simple) == number else Fraction(str(number))
