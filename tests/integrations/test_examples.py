"""The examples, in a quick form."""

import runpy
from pathlib import Path

import jaxheur as jh

EXAMPLES = Path(__file__).parents[2] / "experiments" / "examples"


def main_of(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]


def test_the_tuned_svm_reads_digits():
    assert main_of("tune_svm")(candidates=12, images=150) > 0.85


def test_selected_features_score_better_than_all():
    result = main_of("select_features")(evaluations=60)
    assert result.value > result.trials["value"][0] + 0.02


def test_the_tuned_network_beats_guessing():
    assert main_of("tune_network")(16, jh.RandomSearch(population=16)).value < 0.6


def test_trained_policies_hold_the_pendulum_up():
    runs = main_of("train_policy")(seeds=4, generations=50)
    assert runs.table["final_height"].median() > 0.9
