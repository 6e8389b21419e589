"""What all operators have in common."""

import math
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import draws
from jaxheur.core.domain import Domain
from jaxheur.core.layout import materialize
from jaxheur.core.struct import Named, is_built_in
from jaxheur.core.types import ArrayLike, Key, Shape

NUMERIC = ("real", "mixed")
POSITIONAL = (*NUMERIC, "binary")
"""The spaces whose genes can change one at a time, which those of a permutation cannot."""
ANY_SPACE = (*POSITIONAL, "permutation")


class Operator(Named):
    """A pure function with settings. Genomes are (count, dim) arrays."""

    kinds: ClassVar[tuple[str, ...]] = ANY_SPACE
    """The kinds of space that it fits."""

    def configure(self, space: Domain) -> Self:
        """This operator with its defaults filled in for `space`."""
        return self

    @classmethod
    def fitted(cls, operator: Self, space: Domain) -> Self:
        """A member of this family, configured for `space`. Raises if it does not fit."""
        if space.kind not in operator.kinds:
            fitting = {m.__name__ for m in cls.members().values() if space.kind in m.kinds}
            raise ValueError(
                f"{cls.__name__.lower()}={type(operator).__name__} does not fit a {space.kind} "
                f"space. Use one of: {', '.join(sorted(fitting))}."
            )
        return operator.configure(space)

    def checked(self, returned: jax.Array, *shapes: Shape) -> jax.Array:
        """What this operator `returned`. Raises while tracing if it has none of these shapes.

        A wrong shape would often broadcast, and spoil the run without an error.
        """
        if is_built_in(type(self)):
            return returned  # chex is slow to import, so only users' operators load it.
        import chex  # type: ignore[import-untyped, unused-ignore]

        chex.assert_shape(
            [returned],
            [[set(lengths) for lengths in zip(*shapes, strict=True)]],
            custom_message=f"{type(self).__name__} must return an array of shape "
            f"{' or '.join(map(str, shapes))}, got {getattr(returned, 'shape', type(returned))}.",
            include_default_message=False,
            exception_type=ValueError,
        )
        return returned


def two_positions(key: Key, count: int, length: int) -> tuple[jax.Array, jax.Array]:
    """Two columns of `count` positions below `length`, which differ unless there is only one."""
    first, second = draws.split(key)
    i = draws.integers(first, length, (count,))
    j = draws.integers(second, length - 1, (count,))
    return materialize(i)[:, None], materialize(jnp.minimum(j + (j >= i), length - 1))[:, None]


def power(base: jax.Array, exponent: ArrayLike) -> jax.Array:
    """`base ** exponent` to six digits, which is enough for a random step. The base is positive.

    It takes half the time of XLA's `exp` and `log`, which provide for every special value.
    """
    root_half = np.float32(0.5**0.5).view(np.int32)
    raw = lax.bitcast_convert_type(base.astype(jnp.float32), jnp.int32) - root_half
    mantissa = lax.bitcast_convert_type((raw & 0x7FFFFF) + root_half, jnp.float32)
    s = (mantissa - 1) / (mantissa + 1)
    log2 = (raw >> 23).astype(jnp.float32) + s * _series(s * s, _LOG2)
    twos = lax.clamp(np.float32(-126), jnp.asarray(exponent, jnp.float32) * log2, np.float32(126))
    whole = jnp.floor(twos + 0.5)
    scale = lax.bitcast_convert_type((whole.astype(jnp.int32) + 127) << 23, jnp.float32)
    return scale * _series(twos - whole, _EXP2)


_LOG2 = [2 / math.log(2) / n for n in (1, 3, 5, 7)]
_EXP2 = [math.log(2) ** n / math.factorial(n) for n in range(7)]


def _series(x: jax.Array, terms: list[float]) -> jax.Array:
    total = x * terms[-1] + terms[-2]
    for term in terms[-3::-1]:
        total = total * x + term
    return total


def running_sum(values: jax.Array) -> jax.Array:
    """`cumsum` along the last axis. XLA vectorises this doubling form, but not its own."""
    length = values.shape[-1]
    for doubling in range((length - 1).bit_length()):
        shift = [(0, 0)] * (values.ndim - 1) + [(2**doubling, 0)]
        values = materialize(values + jnp.pad(values, shift)[..., :length])
    return values
