"""Crossover and mutation: each rule against plain NumPy, and none leaves its space."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pymoo.operators.crossover import sbx
from pymoo.operators.mutation import pm
from scipy import stats

import jaxheur as jh
from jaxheur import operators as op
from jaxheur.core import draws, precision
from jaxheur.operators.base import power, two_positions

KEY = jax.random.key(3)
BOX = jh.Box([-1, 0, 10, -5, 2], [1, 1e-3, 30, 5, 3])
MIXED = jh.Space(
    {
        "real": jh.Real(1e-3, 10, log=True),
        "int": jh.Int(-3, 40),
        "log_int": jh.Int(1, 1000, log=True),
        "choice": jh.Choice(range(7)),
        "fixed": jh.Int(4, 4),
        "lone": jh.Choice([1]),
    }
)
SPACES = [BOX, MIXED, jh.Binary(9), jh.Permutation(9), jh.Permutation(1), jh.Binary(1)]


def working(space):
    return precision.arrays(space.working())


def parents(space, count):
    both = np.array(jax.jit(lambda: working(space).sample(jax.random.key(0), 2 * count))())
    return both[:count], both[count:]


def apply(operator, space, *genomes):
    operator, space = operator.configure(space), working(space)
    return np.asarray(jax.jit(lambda *genomes: operator(KEY, *genomes, space))(*genomes))


def positions(key, count, length):
    return np.hstack(jax.jit(lambda: two_positions(key, count, length))())


@pytest.mark.parametrize("space", SPACES, ids=lambda space: f"{space.kind}{space.dim}")
def test_no_operator_leaves_its_space(space):
    ready, (a, b) = working(space), parents(space, 200)

    def fitting(family):
        members = {m for m in family.members().values() if space.kind in m.kinds}
        return [member().configure(space) for member in members]

    @jax.jit
    def vary(a, b):
        crossed = {repr(each): each(KEY, a, b, ready) for each in fitting(op.Crossover)}
        return crossed | {repr(each): each(KEY, a, ready) for each in fitting(op.Mutation)}

    for name, children in jax.device_get(vary(a, b)).items():
        assert (children.shape, children.dtype) == (a.shape, a.dtype), name
        if space.kind == "permutation":
            assert (np.sort(children) == np.arange(space.dim)).all(), name
        elif space.kind == "binary":
            assert np.isin(children, (0, 1)).all(), name
        else:  # The engine clips numbers to the bounds, which cannot mend a NaN.
            assert np.isfinite(children).all(), name


def test_two_positions_are_even_over_distinct_pairs():
    i, j = positions(KEY, 12_000, 4).T
    counts = np.bincount(4 * i + j, minlength=16).reshape(4, 4)
    assert (np.diag(counts) == 0).all()
    assert stats.chisquare(counts[~np.eye(4, dtype=bool)]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("operator", "patterns"),
    [
        (op.NoCrossover(), "0000"),
        (op.Half(), "0011"),
        (op.OddEven(), "0101"),
        (op.OnePoint(), "0111 0011 0001"),
        (op.TwoPoint(), "0100 0110 0111 0010 0011 0001"),
        (op.Uniform(), " ".join(f"{number:04b}" for number in range(16))),
    ],
)
def test_an_exchange_makes_each_of_its_patterns_evenly(operator, patterns):
    children = apply(operator, jh.Binary(4), np.zeros((4000, 4)), np.ones((4000, 4)))
    numbers, counts = np.unique(children @ [8, 4, 2, 1], return_counts=True)
    assert set(numbers) == {int(pattern, 2) for pattern in patterns.split()}
    assert counts == pytest.approx(counts.mean(), rel=0.2)


def test_blend_is_its_formula_and_puts_its_share_on_the_line():
    a, b = parents(BOX, 10)
    u = np.array(draws.coefficient(KEY, a.shape))
    u[:3], alpha = u[:3, :1], np.where(np.arange(10) < 3, 2.0, 0.25)[:, None]
    start, end = a - alpha * (b - a), b + alpha * (b - a)
    children = apply(op.Blend(alpha=0.25, line=0.3, line_alpha=2), BOX, a, b)
    np.testing.assert_allclose(children, start + u * (end - start), rtol=1e-4, atol=1e-6)


def test_simulated_binary_spreads_as_published():
    ones = np.ones((2000, 5))
    children = apply(op.SimulatedBinary(eta=3), jh.Box(-1e3, 1e3, dim=5), -ones, ones).ravel()
    spread = stats.kstest(np.abs(children), lambda b: np.where(b < 1, b**4 / 2, 1 - b**-4 / 2))
    assert spread.pvalue > 1e-3
    assert np.mean(children > 0) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("operator", "cdf"),
    [
        (op.Gaussian(rate=0.3, scale=0.2), stats.norm(scale=0.2).cdf),
        (
            op.Polynomial(rate=0.3, eta=19),
            lambda d: 0.5 + np.sign(d) * (1 - (1 - abs(d)) ** 20) / 2,
        ),
    ],
)
def test_steps_are_distributed_as_published_and_scaled_to_the_box(operator, cdf):
    box = jh.Box(-BOX.width, BOX.width)
    steps = apply(operator, box, np.zeros((4000, 5))) / box.width
    assert (steps != 0).mean(axis=0) == pytest.approx(0.3, abs=0.03)
    assert stats.kstest(steps[steps != 0], cdf).pvalue > 1e-3


def at_shares(*shares):
    return np.tile(BOX.lower + BOX.width * shares, (6000, 1))


def assert_alike(ours, theirs):
    ours, theirs = (np.round((x - BOX.lower) / BOX.width, 5) for x in (ours, theirs))
    assert ((ours >= 0) & (ours <= 1)).all()
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-3


@pytest.mark.parametrize("eta", [0.5, 15])
def test_simulated_binary_is_pymoos_near_the_walls(eta, precision):
    a, b = at_shares(0, 0.02, 0.99, 0.4, 1), at_shares(0.3, 0.9, 0.6, 0.4, 1)
    settings = (np.full((len(a), 1), value) for value in (eta, 1, 0.5))
    random = np.random.default_rng(0)
    theirs = sbx.cross_sbx(np.stack([a, b]), BOX.lower, BOX.upper, *settings, random_state=random)
    assert_alike(apply(op.SimulatedBinary(eta=eta), BOX, a, b), theirs[0])


@pytest.mark.parametrize("eta", [0.5, 20])
def test_polynomial_is_pymoos_near_the_walls(eta, precision):
    x, random = at_shares(0, 0.02, 0.5, 0.9, 1), np.random.default_rng(0)
    settings = np.full(len(x), eta), np.ones(len(x)), False
    theirs = pm.mut_pm(x, BOX.lower, BOX.upper, *settings, random_state=random)
    assert_alike(apply(op.Polynomial(rate=1, eta=eta), BOX, x), theirs)


def test_breeder_steps_one_gene_by_a_log_uniform_length():
    steps = apply(op.Breeder(rate=0.6, scale=0.5, octaves=8), BOX, np.zeros((8000, 5))) / BOX.width
    assert (steps != 0).sum(axis=1).max() == 1
    assert (steps > 0).mean(axis=0) == pytest.approx(0.06, abs=0.012)
    assert (steps < 0).mean(axis=0) == pytest.approx(0.06, abs=0.012)
    assert stats.kstest(-np.log2(abs(steps[steps != 0])), stats.uniform(1, 8).cdf).pvalue > 1e-3


def test_bit_flip_is_its_formula():
    x, _ = parents(jh.Binary(9), 50)
    flips = np.asarray(draws.bernoulli(KEY, 1 / 9, x.shape))
    np.testing.assert_array_equal(apply(op.BitFlip(), jh.Binary(9), x), np.logical_xor(x, flips))


def test_reset_draws_whole_individuals():
    changed = apply(op.Reset(rate=0.15), BOX, np.full((4000, 5), -9.0)) != -9
    assert (changed.all(axis=1) == changed.any(axis=1)).all()
    assert changed.mean() == pytest.approx(0.15, abs=0.02)


POINT = {"real": 1.0, "int": 7, "log_int": 300, "choice": 1, "fixed": 4, "lone": 1}


@pytest.mark.parametrize("operator", [op.Blend(line=0.5), op.SimulatedBinary()])
def test_choices_are_never_blended(operator):
    a, b = (np.repeat(MIXED.encode(POINT | {"choice": c}), 500, axis=0) for c in (1, 5))
    assert set(apply(operator, MIXED, a, b)[:, 3]) == {1, 5}


@pytest.mark.parametrize(
    "operator", [op.Gaussian(scale=1e-6), op.Polynomial(eta=1e6), op.Breeder(rate=1, scale=1e-6)]
)
def test_tiny_steps_still_move_integers_and_never_nudge_choices(operator):
    values = MIXED.values(apply(operator, MIXED, np.repeat(MIXED.encode(POINT), 9000, axis=0)))
    assert set(values[:, 1]) == {6, 7, 8}
    assert set(values[:, 2]) == {299, 300, 301}
    others = np.delete(np.bincount(values[:, 3].astype(int), minlength=7), 1)
    assert others == pytest.approx(9000 / 6 / 6, rel=0.25)


def swap(x, i, j):
    x[i], x[j] = x[j], x[i]


def invert(x, i, j):
    segment = slice(min(i, j), max(i, j) + 1)
    x[segment] = x[segment][::-1]


def insert(x, i, j):
    x.insert(j, x.pop(i))


@pytest.mark.parametrize(
    ("kind", "move"), [(op.Swap, swap), (op.Inversion, invert), (op.Insertion, insert)]
)
def test_a_move_is_that_on_a_list(kind, move):
    space, (choosing, placing) = jh.Permutation(9), draws.split(KEY)
    x, _ = parents(space, 200)
    expected, chosen = x.tolist(), np.asarray(draws.bernoulli(choosing, 0.7, (200,)))
    for row, pair, moves in zip(expected, positions(placing, 200, 9), chosen, strict=True):
        if moves:
            move(row, *pair)
    assert apply(kind(rate=0.7), space, x).tolist() == expected


@pytest.mark.parametrize(("longest", "inversions"), [(1, 0), (3, 0), (3, 1)])
def test_or_opt_makes_exactly_the_moves_of_its_neighbourhood(longest, inversions):
    start, expected = list(range(7)), set()
    for i, j in itertools.combinations(range(8), 2):
        stretch, rest = start[i:j], start[:i] + start[j:]
        if inversions:
            expected.add((*rest[:i], *stretch[::-1], *rest[i:]))
        elif len(stretch) <= longest:
            expected |= {(*rest[:at], *stretch, *rest[at:]) for at in range(len(rest) + 1)}
    move, x = op.OrOpt(longest=longest, inversions=inversions), np.tile(np.int32(start), (3000, 1))
    assert set(map(tuple, apply(move, jh.Permutation(7), x).tolist())) == expected - {tuple(start)}


def order_child(a, b, start, end):
    others = [item for item in b if item not in a[start:end]]
    return others[:start] + a[start:end] + others[start:]


def mapped_child(a, b, start, end):
    def replaced(item):
        return replaced(b[a.index(item)]) if item in a[start:end] else item

    return [a[at] if start <= at < end else replaced(item) for at, item in enumerate(b)]


@pytest.mark.parametrize(
    ("operator", "child", "crossed"),
    [
        (op.Order(), order_child, 300),
        (op.Order(share=0.4), order_child, 120),
        (op.Order(share=0.001), order_child, 1),
        (op.PartiallyMapped(), mapped_child, 300),
    ],
)
def test_permutation_crossover_is_that_on_lists(operator, child, crossed):
    space = jh.Permutation(17)
    a, b = parents(space, 300)
    b[::2] = np.roll(a[::2], 1, axis=1)  # The longest chains of replacements.
    pairs = zip(a.tolist(), b.tolist(), np.sort(positions(KEY, crossed, 17)), strict=False)
    expected = [child(one, other, i, j + 1) for one, other, (i, j) in pairs]
    assert apply(operator, space, a, b).tolist() == expected + a[crossed:].tolist()


def test_the_quick_power_has_six_digits():
    base = np.float32(np.geomspace(1e-7, 2, 5001))[:, None]
    exponent = np.float32([-1, -1 / 16, 0, 1 / 101, 1 / 21, 1, 3])
    exact = base.astype(float) ** exponent.astype(float)
    np.testing.assert_allclose(power(jnp.asarray(base), exponent), exact, rtol=5e-6)
    assert power(jnp.ones(1), 21.0) == 1
    assert 0 <= power(jnp.array([0, 1e-3]), 1000.0).max() < 1e-37
