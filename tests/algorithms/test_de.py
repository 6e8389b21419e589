import collections
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.algorithms.de import others
from jaxheur.core import draws

COUNT, DIM = 9, 4
BOX = jh.Box([-5, -5, 0, 0], [5, 5, 1, 100])


def objective(x):
    return np.floor(20 * np.sum(((x - BOX.lower) / BOX.width - 0.9) ** 2, axis=-1))  # With ties.


@jax.jit
def drawn(key):
    """The random numbers of one `ask`."""
    tuning, mutating, crossing, forcing = draws.split(key, 4)
    picking, *spreading = draws.split(tuning, 4)
    mating, leading, recalling = draws.split(mutating, 3)
    return {
        "slot": draws.integers(picking, 6, (COUNT,)),
        "normals": jnp.stack([draws.normal(stream, (COUNT,)) for stream in spreading], axis=1),
        "others": jnp.stack(others(mating, COUNT), axis=1),
        "leader": draws.integers(leading, jnp.array(2), (COUNT,)),
        "archived": draws.coin(recalling, (COUNT,)),
        "forced": draws.integers(forcing, DIM, (COUNT, 1))[:, 0],
        "crossing": draws.coefficient(crossing, (COUNT, DIM)),
    }


def reference(settings, old, draw):
    """One generation, a member at a time."""
    new, trials, successes = jax.tree.map(np.copy, old), [], []
    order = np.argsort(old.cost, kind="stable")
    for i, x in enumerate(old.x):
        above, below, normal = draw["normals"][i]
        usual_f, usual_rate = old.history[:, draw["slot"][i]]
        f = settings.weight or min(abs(usual_f + 0.1 * above / below), 1)
        rate = settings.crossover_rate or np.clip(usual_rate + 0.1 * normal, 0, 1)
        x1, x2, x3 = old.x[draw["others"][i]]
        past = old.archive[draw["others"][i, 1]] if draw["archived"][i] else x2
        mutant = {
            "rand/1": x3 + f * (x1 - x2),
            "best/1": old.x[order[0]] + f * (x1 - x2),
            "current-to-pbest/1": x + f * (old.x[order[draw["leader"][i]]] - x) + f * (x1 - past),
        }[settings.strategy]
        trial = x.copy()
        for j in range(DIM):
            if j == draw["forced"][i] or draw["crossing"][i, j] < rate:
                wall = np.clip(mutant[j], BOX.lower[j], BOX.upper[j])
                trial[j] = mutant[j] if wall == mutant[j] else (x[j] + wall) / 2
        trials.append(trial)
        if objective(trial) <= old.cost[i]:
            new.x[i], new.cost[i] = trial, objective(trial)
        if objective(trial) < old.cost[i]:
            new.archive[i] = x
            successes.append((f, rate, np.linalg.norm((trial - x) / BOX.width)))
    if successes:
        *pairs, moved = np.transpose(successes)
        means = [np.sum(moved * values**2) / np.sum(moved * values) for values in pairs]
        new.history[:] = np.column_stack([means, old.history[:, :-1]])
    return np.array(trials), new


@pytest.mark.parametrize(
    "algorithm",
    [
        jh.DE(population=COUNT),
        jh.DE(population=COUNT, strategy="rand/1", weight=0.9, crossover_rate=0.6),
        jh.DE(population=COUNT, strategy="best/1"),
    ],
    ids=lambda algorithm: algorithm.strategy,
)
@jax.enable_x64(True)
def test_it_follows_a_plain_reference_given_the_same_draws(algorithm):
    context = jh.Context(space=BOX, progress=0.0, generation=1, hints={})
    x = np.random.default_rng(0).uniform(BOX.lower, BOX.upper, (COUNT, DIM))
    state = jax.device_get(algorithm.init(None, x, objective(x), context))
    ask, tell = jax.jit(algorithm.ask), jax.jit(algorithm.tell)
    for key in map(jax.random.key, range(8)):
        trials, expected = reference(algorithm, state, jax.device_get(drawn(key)))
        x, asked = ask(key, state, context)
        state = jax.device_get(tell(key, asked, x, objective(np.asarray(x)), context))
        np.testing.assert_allclose(x, trials, rtol=1e-6, atol=1e-6)
        for name in ("x", "cost", "archive", "history"):
            np.testing.assert_allclose(getattr(state, name), getattr(expected, name), 1e-6, 1e-6)
    assert (state.history[:, :3] != 0.5).all()


@pytest.mark.parametrize("count", [3, 5])
def test_every_choice_of_distinct_partners_is_as_likely(count):
    keys = jax.random.split(jax.random.key(0), 6000)
    partners = np.stack(jax.jit(jax.vmap(lambda key: others(key, count)))(keys), axis=-1)
    seen = collections.Counter(map(tuple, partners[:, 1].tolist()))
    possible = list(itertools.permutations([0, 2, 3, 4], 3))
    assert set(seen) == set(possible if count == 5 else [(0, 2, 1), (2, 0, 1)])
    assert list(seen.values()) == pytest.approx([6000 / len(seen)] * len(seen), rel=0.25)


def test_adaptation_solves_a_separable_and_a_rotated_function_which_need_opposite_rates():
    problems = [jh.problems.bbob(function, instance=4) for function in (3, 10)]
    runs = jh.sweep(problems, jh.DE(), seeds=5, evaluations=25_000, targets=False)
    assert (runs.table.groupby("function")["error"].median() < 1e-8).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"strategy": "rand1"}, "Did you mean 'rand/1'"), ({"population": 2}, "DE.population")],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        jh.DE(**settings)
