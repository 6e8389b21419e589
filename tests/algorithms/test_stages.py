import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.core.algorithm import RunSpec

LINE = jh.Problem(lambda x: jnp.abs(x[0] - 0.3), jh.Box(0, 9, dim=3))


class Marker(jh.Algorithm):
    """Proposes the best first gene of its first population, its `mark` and its `dial`."""

    mark: float = 0.0
    dial: float = 0.0
    patience: float = 1e9

    def init(self, key, x, cost, context):
        return {"first": x[cost.argmin(), 0], "told": 0}

    def ask(self, key, state, context):
        row = jnp.stack([state["first"], self.mark, self.dial])
        return jnp.tile(row, (self.population, 1)), state

    def tell(self, key, state, x, cost, context):
        return state | {"told": state["told"] + (x[:, 1] == self.mark).all() * len(x)}

    def converged(self, state):
        return state["told"] >= self.patience

    def counts(self, state):
        return {"told": state["told"]}


def markers(patience=1e9):
    first = Marker(population=12, mark=1, patience=patience)
    second = Marker(population=4, mark=2, dial=jh.schedules.Linear(0, 8))
    return jh.Stages([(first, 0.25), (second, 0.5), (Marker(population=8, mark=3), 0.25)])


def run(patience=1e9):
    return jh.solve(LINE, markers(patience), key=0, evaluations=2400, history="populations")


def test_each_stage_has_its_share_its_population_and_its_own_clock():
    result = run()
    seen = result.history.population.reshape(-1, 3)
    spent = [(seen[:, 1] == mark).sum() for mark in (1, 2, 3)]
    assert result.algorithm.population == 4
    np.testing.assert_allclose(spent, [600, 1200, 600], atol=24)
    assert sum(spent) == 2400 - 12 - 4 - 8
    assert 0 <= sum(spent) - result.counts["told"] < 8
    dial = seen[seen[:, 1] == 2, 2]
    np.testing.assert_allclose(dial, np.linspace(0, 8, len(dial)), atol=0.1)


def test_each_stage_starts_from_the_best_point_so_far():
    seen = run().history.population.reshape(-1, 3)
    for mark, population in (2, 4), (3, 8):
        begin = np.argmax(seen[:, 1] == mark) - population
        before = seen[:begin]
        np.testing.assert_array_equal(seen[begin], before[np.abs(before[:, 0] - 0.3).argmin()])


def test_a_stage_that_has_converged_leaves_its_budget_to_the_next():
    marks = run(patience=36).history.population[..., 1]
    np.testing.assert_allclose([(marks == m).sum() for m in (1, 2, 3)], [36, 1750, 600], atol=16)


def test_runs_of_a_batch_change_stages_each_on_its_own():
    def marks(patience):
        options = {"key": 0, "evaluations": 240, "history": "populations"}
        return jh.solve(LINE, markers(patience), **options).history.population

    patiences = np.array([12.0, 36.0, 1e9])
    with jax.enable_x64(True):
        together = np.asarray(jax.vmap(marks)(patiences))
    assert [(own[..., 1] == 1).sum() for own in together] == [12, 36, 60]
    np.testing.assert_allclose(together, [marks(patience) for patience in patiences], atol=1e-6)


def test_a_stage_of_many_slices_still_searches_while_an_equality_tightens():
    stages = jh.Stages([(Marker(population=40, mark=1), 1)], population=4)
    problem = LINE.replace(equality=lambda x: x[2] - 5)
    result = jh.solve(problem, stages, key=0, generations=240, metrics={"told": told_so_far})
    assert result.history.metrics["told"][:150].max() >= 40


def told_so_far(now):
    return now.state.searches[0]["told"]


def test_a_state_can_be_carried_through_a_scan_whatever_the_budget():
    problem, stages = jh.problems.sphere(dim=3), jh.Stages(population=4)

    def shapes(run):
        return jax.tree.map(np.shape, jax.eval_shape(run))

    first = shapes(lambda: jh.init(problem, stages, key=0))
    state = jax.tree.map(jnp.zeros_like, jax.eval_shape(lambda: jh.init(problem, stages, key=0)))
    later = shapes(lambda: jh.solve(problem, stages, key=0, evaluations=900, state=state).state)
    assert jax.tree.structure(first) == jax.tree.structure(later)
    assert jax.tree.leaves(first) == jax.tree.leaves(later)


def test_a_grid_reaches_a_stages_settings_and_a_store_keeps_them(tmp_path):
    stages = jh.Stages([(jh.RandomSearch(), 0.5), (jh.NelderMead(), 0.5)])
    grid = {"stages.1.algorithm.step": [1e-15, 0.01]}
    problem = jh.problems.sphere(dim=2, shift=1.5)
    jh.sweep(problem, stages, grid=grid, seeds=8, evaluations=200, out=tmp_path)
    runs = jh.load(tmp_path)
    still, moving = runs.table.groupby("stages.1.algorithm.step")["value"].median()
    assert moving < still / 2
    assert runs.replay(9).value == runs.table["value"][9]
    with pytest.raises(ValueError, match="'2' must be a place, 0 to 1"):
        jh.sweep(problem, stages, grid={"stages.2.share": [1]}, evaluations=200)


@pytest.mark.parametrize("is_given", [False, True])
def test_a_saved_search_goes_on_in_the_middle_of_a_batch(tmp_path, is_given):
    stages = jh.Stages([(jh.DE(population=12), 0.5), (jh.NelderMead(), 0.5)], population=4)

    def finished(search, steps=-1):
        while steps and not search.done:
            search.tell([np.sum((x - 1) ** 2) for x in search.ask()])
            steps -= 1
        return search

    search = finished(jh.AskTell([(-5, 5)] * 2, stages, key=0, evaluations=120), steps=7)
    search.save(tmp_path / "search.zip")
    loaded = jh.AskTell.load(tmp_path / "search.zip", algorithm=stages if is_given else None)
    ours, theirs = (finished(one).result().trials["value"] for one in (search, loaded))
    np.testing.assert_array_equal(ours, theirs)


def test_defaults_are_rounded_to_slices_that_each_algorithm_accepts():
    stages = jh.Stages([(jh.Islands(), 1), (jh.CMAES(), 1), (jh.NelderMead(), 1)])
    configured = stages.configure(RunSpec(jh.Box(0, 1, dim=3)))
    assert [stage.algorithm.population for stage in configured.stages] == [112, 7, 7]


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([], "a list of 1 to 16"),
        (jh.DE(), "a list of 1 to 16"),
        ([jh.DE(), jh.CMAES()], r"an \(algorithm, share\) pair"),
        ([(jh.DE, 1)], "is a class"),
        ([(jh.DE(), 0)], "Stage.share"),
        ([(jh.DE(), jh.schedules.Linear(1, 2))], "not a schedule"),
        ([(jh.NSGA2(), 1)], "one objective"),
    ],
)
def test_bad_stages_are_refused(stages, cause):
    with pytest.raises(ValueError, match=cause):
        jh.Stages(stages)


def test_a_stage_that_does_not_fit_says_why():
    with pytest.raises(ValueError, match="multiple of its own, 4"):
        jh.solve(LINE, jh.Stages([(jh.DE(population=10), 1)], population=4), key=0, generations=9)
    with pytest.raises(ValueError, match="needs bounds"):
        jh.minimize(jnp.sum, jh.Unbounded(np.zeros(2)), algorithm=jh.Stages(), key=0)
