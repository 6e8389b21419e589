"""Random combinations of space, algorithm, operators, stop rules and budget.

Each obeys the rules for results, or is refused with a ValueError. Set COMBINATIONS for more.
"""

import os
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh


def any_space(chooser):
    size = chooser.choice([1, 2, 5, 9])
    parameters = [jh.Real(-1, 0.1), jh.Real(1e-3, 1e3, log=True), jh.Int(-2, 3), jh.Int(4, 4)]
    parameters += [jh.Int(1, 500, log=True), jh.Choice([0.5, -1, 2]), jh.Choice([7])]
    mixed = jh.Space({f"p{index}": chooser.choice(parameters) for index in range(size)})
    return chooser.choice(
        [jh.Box(-0.3, 0.1, dim=size), jh.Binary(size), jh.Permutation(size), mixed]
    )


def any_member(family, space, chooser, member=None):
    """A member of the family, with some of its parts chosen too, mostly ones that fit."""
    members = sorted(set(family.members().values()), key=lambda member: member.__name__)
    fitting = [m for m in members if space.kind in getattr(m, "kinds", [space.kind])]
    member = member or chooser.choice(fitting if fitting and chooser.random() < 0.9 else members)
    families = {name: rules["family"] for name, rules in member._rules.items() if "family" in rules}
    chosen = [name for name in families if name == "algorithm" or chooser.random() < 0.4]
    chosen = [name for name in chosen if name != "local_search"]
    return {"type": member} | {name: any_member(families[name], space, chooser) for name in chosen}


def flat(candidate):
    return jnp.concatenate([jnp.ravel(leaf) * 1.0 for leaf in jax.tree.leaves(candidate)])


def landscape(candidate):
    x = flat(candidate)
    value = jnp.sum(jnp.arange(1, len(x) + 1) * jnp.tanh(x) ** 3) - 0.5
    return jnp.where(value > 4, jnp.nan, value)


def run_any(chooser):
    space = any_space(chooser)
    constraint = chooser.choice([None, None, "inequality", "equality"])
    constraints = {constraint: lambda x: flat(x)[0]} if constraint else {}
    problem = jh.Problem(landscape, space, maximize=chooser.random() < 0.5, **constraints)
    kind = chooser.choice([None, jh.GA, jh.PSO])
    settings = any_member(jh.Algorithm, space, chooser, kind)
    population = chooser.choice([None, None, 1, 2, 3, 8, 17])
    algorithm = jh.Algorithm.build(settings | {"population": population}, "algorithm")
    rules = [jh.Stall(4), jh.Target(-0.4), jh.MeanChange(1e-3), jh.VarianceChange(1e-6)]
    options = {"stop": chooser.sample(rules, chooser.randrange(3)), "history": "populations"}
    budget = chooser.choice([1, 20, 101, 640])
    print(problem, constraint, algorithm, options, budget)
    return problem, budget, jh.solve(problem, algorithm, key=0, evaluations=budget, **options)


@pytest.mark.parametrize("seed", range(int(os.environ.get("COMBINATIONS", 10))))
def test_a_combination_obeys_the_rules_for_results(seed):
    chooser = random.Random(seed)
    with jax.enable_x64(chooser.random() < 0.3):
        while True:
            try:
                problem, budget, result = run_any(chooser)
                break
            except ValueError as refusal:
                assert any(word in str(refusal) for word in ("fit", "population", "needs")), refusal
        space = problem.space
        assert result.value == pytest.approx(float(problem(result.x)), abs=1e-4, nan_ok=True)
    seen = result.history.population.reshape(-1, space.dim)[: result.evaluations].astype(float)
    values = result.history.population_value.ravel()[: result.evaluations]
    assert result.evaluations <= budget
    assert result.status is not jh.Status.BUDGET or result.evaluations == budget
    assert result.failures == np.isnan(values).sum()
    lower, upper = (
        (space.least, space.most) if space.kind == "mixed" else (space.lower, space.upper)
    )
    assert ((seen >= lower) & (seen <= upper)).all()
    assert (seen[:, space.discrete] % 1 == 0).all()
    assert space.kind != "permutation" or (np.sort(seen) == np.arange(space.dim)).all()
    first = jax.tree.leaves(space.candidate(seen))[0].reshape(len(seen), -1)[:, 0].astype(float)
    excess = (
        first if problem.inequality else np.abs(first) - 1e-4 if problem.equality else 0 * first
    )
    usable = values[(excess <= 0) & ~np.isnan(values)]
    assert result.success == bool(len(usable))
    if len(usable):
        assert result.value == (usable.max() if problem.maximize else usable.min())
