"""Fast random draws from ordinary JAX keys.

Bits come from Threefry-2x32 (Salmon et al. 2011) at 13 rounds, the fewest that pass BigCrush,
unrolled so that XLA vectorises it. The key selects the stream and the position is the counter.
"""

import math
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxheur.core import backend, patches
from jaxheur.core.arrays import is_jax
from jaxheur.core.layout import by_gene, by_run, materialize
from jaxheur.core.precision import real
from jaxheur.core.types import Array, ArrayLike, Shape

ROUNDS = 13
LANES = 16
"""The words in a 512-bit vector."""
MANY_WORDS = 128
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_QUANTILE = (-1.104039e-05, 3.798236e-04, -4.721267e-03, 1.717556e-02, 0.3294104, 1.252344)
"""A minimax fit of sqrt(2) erfinv(u) / u by powers of -log(1 - u²), the highest first."""
_WORD = np.uint32


def threefry(key: Any, counter: Any, rounds: int = ROUNDS) -> tuple[jax.Array, jax.Array]:
    """Two random words for each pair of counter words, under a pair of key words."""
    # Jitted so that it is traced once. NumPy's words stay NumPy's, and need no compiling.
    mix = _jitted_threefry if is_jax(key, counter) else _threefry
    with np.errstate(over="ignore"):
        words: tuple[jax.Array, jax.Array] = mix(key, counter, rounds)
    return words


def _threefry(key: Any, counter: Any, rounds: int) -> tuple[jax.Array, jax.Array]:
    schedule = (key[0], key[1], key[0] ^ key[1] ^ _WORD(0x1BD11BDA))
    a, b = counter[0] + key[0], counter[1] + key[1]
    for index in range(rounds):
        turn = _ROTATIONS[index % 8]
        a = a + b
        b = (b << _WORD(turn) | b >> _WORD(32 - turn)) ^ a
        if index % 4 == 3:
            injection = index // 4 + 1
            a = a + schedule[injection % 3]
            b = b + (schedule[(injection + 1) % 3] + _WORD(injection))
    return a, b


_jitted_threefry = jax.jit(_threefry, static_argnums=2)


def _key(first: jax.Array, second: jax.Array) -> jax.Array:
    # Under `vmap`, `stack` adds a transpose that XLA cannot see through.
    words = lax.concatenate([first[None], second[None]], 0)
    key: jax.Array = jax.random.wrap_key_data(words, impl="threefry2x32")
    return key


def root_words(words: Any) -> tuple[jax.Array, jax.Array]:
    """A run's key, from the words of the user's. Hashed, so that nearby seeds share nothing."""
    return threefry(words, (_WORD(0), _WORD(0)), rounds=20)


def root(words: jax.Array) -> jax.Array:
    """The same as a typed key."""
    return _key(*root_words(words))


def fold(key: jax.Array, index: ArrayLike) -> jax.Array:
    """The key of substream `index`.

    Threefry gives unrelated streams for any two distinct keys, so keys only have to be distinct.
    Two chained congruential steps do that for a few operations, where `jax.random.fold_in` takes
    over a hundred.
    """
    folded: jax.Array = _fold(key, jnp.asarray(index, _WORD))
    return folded


@jax.jit
def _fold(key: jax.Array, index: jax.Array) -> jax.Array:
    words = jax.random.key_data(key)
    stream = index + _WORD(1)
    first = words[0] * _WORD(0x915F77F5) + stream * _WORD(0x9E3779B1)
    return _key(first, words[1] * _WORD(0x2C9277B5) + (first ^ first >> _WORD(15)))


def split(key: jax.Array, count: int = 2) -> list[jax.Array]:
    """`count` independent keys."""
    return [fold(key, index) for index in range(count)]


def _words_at(key: jax.Array, place: jax.Array, count: int) -> jax.Array:
    """The words at these places in a stream of `count`. A long one uses both of each pair."""
    words = jax.random.key_data(key)
    if by_run() and count > 1:
        words = materialize(words)  # Or the key would be derived again for each word.
    if count <= LANES:
        return threefry(words, (place, _WORD(0)))[0]
    return jnp.where(place % 2 == 0, *threefry(words, (place // 2, _WORD(0))))


def _words(key: jax.Array, count: int) -> jax.Array:
    """`count` random words, made flat and apart from their use so that they vectorise."""
    if count <= LANES or by_run():
        return materialize(_words_at(key, lax.iota(_WORD, count), count))
    # The same words at half the work. A kernel has one output, so a pair gets out side by side.
    words = jax.random.key_data(key)

    def pairs(start: ArrayLike, length: int) -> jax.Array:
        first, second = threefry(words, (start + lax.iota(_WORD, length)[:, None], _WORD(0)))
        return jnp.where(lax.broadcasted_iota(_WORD, (1, length, 2), 2) == 0, first, second)

    if count < MANY_WORDS or backend.has_barriers():
        return materialize(pairs(_WORD(0), -(-count // (2 * LANES)) * LANES)).ravel()[:count]
    # A loop also keeps them out of the kernel that uses them.
    half = -(-count // (4 * LANES)) * LANES
    halves: jax.Array = lax.map(lambda start: pairs(start, half), np.array([0, half], _WORD))
    return halves.ravel()[:count]


def bits(key: jax.Array, shape: Shape = (), width: int = 32) -> jax.Array:
    """Unsigned integers of `width` random bits: 1, 2, 4, 8, 16 or 32. Narrower ones cost less."""
    flip = by_gene(shape)
    rows, *rest = (shape[::-1] if flip else shape) or (1,)
    per_word, length = 32 // width if rest else 1, math.prod(rest)
    word_rows = -(-rows // per_word)
    if not backend.on_cpu():
        # The same bits, each computed where it is used. Memory is dearer than arithmetic here.
        flat = (length, rows) if flip else (rows, length)
        row, column = (lax.broadcasted_iota(_WORD, flat, axis) for axis in (int(flip), 1 - flip))
        drawn = _words_at(key, row // per_word * length + column, word_rows * length)
        return (drawn >> row % per_word * width & _WORD(2**width - 1)).reshape(shape)
    drawn = _words(key, word_rows * length).reshape(word_rows, 1, *rest)
    if width < 32:
        shifts = lax.broadcasted_iota(_WORD, (word_rows, per_word, *rest), 1) * _WORD(width)
        drawn = drawn >> shifts & _WORD(2**width - 1)
    drawn = drawn.reshape(word_rows * per_word, *rest)[:rows]
    return drawn.T if flip else drawn.reshape(shape)


def _fraction(numerator: jax.Array, width: int) -> jax.Array:
    # Through int32, for which every CPU has a vector conversion.
    return numerator.astype(jnp.int32).astype(real()) * 2.0**-width


def uniform(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """Uniform on [0, 1), at the full resolution of the working precision."""
    coarse = _fraction(bits(key, shape) >> _WORD(8), 24)
    if real() == np.float32:
        return coarse
    # The same leading bits, so that a seed draws the same points in both precisions.
    return coarse + _fraction(bits(fold(key, 0), shape) >> _WORD(3), 53)


def coefficient(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """Uniform on (0, 1) at 16 bits: enough for a weight, too few for a position or a rare event."""
    return _fraction(bits(key, shape, 16), 16) + 2.0**-17


def coarse_pair(key: jax.Array, shape: Shape = ()) -> tuple[jax.Array, jax.Array]:
    """Two arrays for the price of one `coefficient`: uniform on 256 even levels in (0, 1)."""
    drawn = bits(key, shape, 16)
    return _fraction(drawn >> _WORD(8), 8) + 2.0**-9, _fraction(drawn & _WORD(255), 8) + 2.0**-9


def coin(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """True or false, evenly."""
    return bits(key, shape, 1) == 1


def bernoulli(key: jax.Array, probability: Array | float, shape: Shape = ()) -> jax.Array:
    """True with `probability`, which is resolved to 2**-31."""
    return _fraction(bits(key, shape) >> _WORD(1), 31) * (1 - 2.0**-24) < probability


def integers(key: jax.Array, count: ArrayLike, shape: Shape = ()) -> jax.Array:
    """Uniform on 0, ..., count - 1, for a count up to 2**24."""
    if isinstance(count, int) and count <= 256:  # 16 bits are then even to 0.4%.
        return (bits(key, shape, 16) * _WORD(count) >> _WORD(16)).astype(jnp.int32)
    scaled = _fraction(bits(key, shape) >> _WORD(8), 24) * jnp.asarray(count, real())
    return scaled.astype(jnp.int32)


def normal(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """Standard normal, by inversion of 23 bits; the tails end at 5.3."""
    centred = _fraction(bits(key, shape) >> _WORD(9), 22) + (2.0**-23 - 1)
    return math.sqrt(2) * lax.erf_inv(centred.astype(jnp.float32)).astype(real())


def coarse_normal(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """Standard normal at a third of the cost: 16 bits, inverted to 3e-4; the tails end at 4.3."""
    centred = bits(key, shape, 16).astype(jnp.int32).astype(jnp.float32) * 2.0**-15 + (2.0**-16 - 1)
    tail = -jnp.log((1 - centred) * (1 + centred))
    ratio = jnp.zeros_like(tail)
    for term in _QUANTILE:
        ratio = ratio * tail + term
    return (centred * ratio).astype(real())


patches.seal(sys.modules[__name__])  # It is public, so it may be patched before any run.
