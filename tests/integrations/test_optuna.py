"""Optuna's own tests of a sampler, and then what they leave out."""

import math
import pickle
import subprocess
import sys
import time

import moocore
import numpy as np
import optuna
import pytest
from optuna.testing import pytest_samplers

from jaxheur.integrations.optuna import Sampler
from jaxheur.integrations.study_costs import costs
from jaxheur.integrations.study_space import StudySpace, hull_of


class TestOptunasOwn(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return Sampler


def loss(trial):
    rate = trial.suggest_float("learning.rate", 1e-6, 1, log=True)
    depth, kind = trial.suggest_int("depth", 1, 12), trial.suggest_categorical("kind", list("abc"))
    return (math.log10(rate) + 4.3) ** 2 + (depth - 9) ** 2 / 9 + (kind != "b")


def branching(trial):
    if trial.suggest_categorical("model", ["tree", "svm", None]) != "svm":
        return 0.5 + trial.suggest_float("depth", 0, 1)
    error = (math.log10(trial.suggest_float("C", 1e-3, 1e3, log=True)) - 1) ** 2 / 10
    if trial.suggest_categorical("kernel", ["rbf", "poly"]) == "rbf":
        return error + 0.2
    return error + abs(trial.suggest_int("degree", 2, 8, step=2) - 6) / 20


def studied(objective, trials, sampler, **options):
    study = optuna.create_study(sampler=sampler, **options)
    study.optimize(objective, n_trials=trials, catch=(ZeroDivisionError,))
    return study


def test_it_ends_far_below_tpe_in_either_direction_and_repeats_with_its_seed():
    ours = [studied(loss, 50, Sampler(seed)) for seed in range(5)]
    tpe = [studied(loss, 50, optuna.samplers.TPESampler(seed=seed)) for seed in range(5)]
    assert np.median([s.best_value for s in ours]) < np.median([s.best_value for s in tpe]) / 5
    negated = studied(lambda trial: -loss(trial), 50, Sampler(0), direction="maximize")
    assert [t.params for t in negated.trials] == [t.params for t in ours[0].trials]


def test_it_finds_the_conditions_and_the_best_branch():
    studies = [studied(branching, 60, Sampler(seed)) for seed in range(5)]
    assert np.median([study.best_value for study in studies]) < 1e-3
    trials = studied(branching, 60, optuna.samplers.RandomSampler(0)).trials
    assert StudySpace.conditions_of(hull_of(trials), trials) == {
        "depth": ("model", [0, 2]),
        "C": ("model", [1]),
        "kernel": ("model", [1]),
        "degree": ("kernel", [1]),
    }


def test_its_front_of_zdt1_is_better_than_tpes():
    def zdt1(trial):
        first, *rest = (trial.suggest_float(f"x{index}", 0, 1) for index in range(4))
        g = 1 + 3 * sum(abs(x - 0.3) for x in rest)
        return 1000 * first, -g * (1 - math.sqrt(first / g))

    def volume(sampler):
        best = studied(zdt1, 80, sampler, directions=["minimize", "maximize"]).best_trials
        return moocore.hypervolume(np.array([t.values for t in best]) / [1000, -1], [1, 1])

    ours, tpe = (
        np.mean([volume(kind(seed=seed)) for seed in range(3)])
        for kind in (Sampler, optuna.samplers.TPESampler)
    )
    assert tpe < ours < 2 / 3


@pytest.mark.parametrize("how", ["fails", "is pruned", "is infeasible"])
def test_it_avoids_where_a_trial(how):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 10), trial.suggest_float("y", 0, 10)
        if how == "is infeasible":
            trial.set_constraint("x", x - 3)
        elif x > 3:
            trial.report(x, 0)
            raise ZeroDivisionError if how == "fails" else optuna.TrialPruned
        return (y - 7) ** 2 + (0 if x > 3 else (x - 1) ** 2)

    study = studied(objective, 60, Sampler(0))
    assert np.mean([trial.params["x"] > 3 for trial in study.trials[10:]]) < 0.35
    assert study.best_params == pytest.approx({"x": 1, "y": 7}, abs=0.3)


def test_trials_rank_by_state_and_then_by_how_far_they_got():
    make, state = optuna.trial.create_trial, optuna.trial.TrialState
    trials = [
        *(make(value=value) for value in (math.inf, 1e9, -1e9)),
        make(state=state.PRUNED, intermediate_values={0: 1.0, 1: 0.6}),
        make(state=state.PRUNED, intermediate_values={1: 0.5}),
        make(state=state.PRUNED, intermediate_values={0: 9.0}),
        make(state=state.PRUNED),
        make(state=state.FAIL),
    ]
    assert (np.diff(costs(trials, [optuna.study.StudyDirection.MAXIMIZE], None)) > 0).all()


def test_enqueued_trials_are_run_as_given_and_learnt_from():
    def needle(trial):
        x = np.array([trial.suggest_float(f"x{index}", 0, 1) for index in range(6)])
        return min(np.sum((x - 0.8) ** 2), 0.05)

    study = optuna.create_study(sampler=Sampler(0))
    study.enqueue_trial(start := {f"x{index}": 0.75 for index in range(6)})
    study.enqueue_trial({"x0": 0.1})
    study.optimize(needle, n_trials=60)
    assert study.trials[0].params == start
    assert study.trials[1].params["x0"] == 0.1
    assert study.best_value < study.trials[0].value / 2


def test_parallel_trials_differ():
    def slow(trial):
        first = trial.suggest_int("a", 0, 9)
        time.sleep(0.01)
        return abs(first - 3) + abs(trial.suggest_int("b", 0, 9) - 7)

    study = studied(slow, 10, Sampler(0))
    before = {tuple(trial.params.values()) for trial in study.trials}
    study.optimize(slow, n_trials=32, n_jobs=8)
    after = {tuple(trial.params.values()) for trial in study.trials[10:]}
    assert (len(after - before), study.best_value) == (32, 0)


def test_a_study_resumed_in_a_new_process_goes_on_from_its_trials(tmp_path):
    storage = f"sqlite:///{tmp_path / 'study.db'}"
    code = (
        "import sys, optuna; from jaxheur.integrations.optuna import Sampler\n"
        "study = optuna.create_study(storage=sys.argv[1], study_name='s', sampler=Sampler(0))\n"
        "study.optimize(lambda t: (t.suggest_float('x', 0, 100) - 37) ** 2, n_trials=14)"
    )
    subprocess.run([sys.executable, "-c", code, storage], check=True, capture_output=True)
    study = optuna.load_study(storage=storage, study_name="s", sampler=Sampler(0))
    study.optimize(lambda t: (t.suggest_float("x", 0, 100) - 37) ** 2, n_trials=6)
    study._storage._backend.engine.dispose()
    tried = [trial.params["x"] for trial in study.trials]
    assert len(set(tried)) == 20
    assert np.median(np.abs(np.array(tried[14:]) - 37)) < 10


def test_a_pickled_study_goes_on_alike_and_vast_or_changing_ranges_work():
    def objective(trial):
        trial.suggest_int("seed", 0, 2**63 - 1)
        low = trial.suggest_float("low", 0, 1)
        return trial.suggest_float("high", low, 2) + abs(low - 0.5) * 3

    study = studied(objective, 30, Sampler(0))
    copy = pickle.loads(pickle.dumps(study))
    for each in (study, copy):
        each.optimize(objective, n_trials=20)
    assert [t.params for t in study.trials] == [t.params for t in copy.trials]
    assert study.best_value < 0.6


def test_a_range_that_is_narrowed_is_searched_again():
    study = studied(lambda trial: (trial.suggest_float("x", -100, 100) - 50) ** 2, 20, Sampler(0))
    study.optimize(lambda trial: (trial.suggest_float("x", -1, 1) - 0.3) ** 2, n_trials=40)
    assert min(trial.value for trial in study.trials[20:]) < 1e-6
