"""Verdicts depend neither on units nor on rounding, and say when they cannot be reached."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxheur as jh


@pytest.mark.parametrize(("scale", "offset"), [(2.0**30, 0), (1e-30, 0), (0.1, 1e3), (1, -1e6)])
@pytest.mark.parametrize("optimum", [None, 0.0])
@pytest.mark.parametrize("changed", [np.s_[0], np.s_[0, 1]], ids=["problem", "case"])
def test_the_units_of_one_problem_or_case_change_no_verdict(made, scale, offset, optimum, changed):
    random = np.random.default_rng(0)
    # By problem, case, grid point and seed. Whole numbers make ties, which must stay ties.
    values = random.integers(0, 9, (2, 2, 14, 2)) + 3.0 * random.integers(0, 9, (2, 2, 14, 1))

    def of(values):
        results = {(name, "a"): each.ravel() for name, each in zip("pq", values, strict=True)}
        runs = made(results, optimum=optimum, cases=2, grid={"k": range(14)})
        tables = [runs.compare(baseline="a, k=0", by=by) for by in ([], None, "seed")]
        tables += [runs.ranks(by) for by in ([], None, "problem", "seed")]
        drawn = runs.plot.distribution(problem="p").get_yticklabels()
        return tables, [label.get_text() for label in drawn]

    tables, drawn = of(values)
    values[changed] = scale * values[changed] + offset
    rescaled, redrawn = of(values)
    assert drawn == redrawn
    for before, after in zip(tables, rescaled, strict=True):
        pd.testing.assert_frame_equal(before, after)


def test_one_problem_gets_wilcoxons_test_and_one_seed_a_problem_the_sign_test(made):
    a, b = np.random.default_rng(0).lognormal(size=(2, 12)) * [[1], [3]]
    alone = made({("p", "a"): a, ("p", "b"): b}).compare()
    assert alone["p_value"].item() == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert alone["a12"].item() == pytest.approx(stats.mannwhitneyu(b, a).statistic / 144)
    pooled = made({("p", "a"): a, ("p", "b"): b}, cases=12).compare()
    wins = int((a < b).sum())
    assert pooled["p_value"].item() == pytest.approx(stats.binomtest(wins, 12).pvalue)
    assert pooled["a12"].item() == pytest.approx(wins / 12)


def test_pooled_tests_reject_at_the_nominal_rate(made):
    random, tests = np.random.default_rng(0), 400
    values = random.normal(size=(2, 3, tests * 6)) * np.array([1e-9, 1, 1e9])[:, None]
    results = {(f"p{p}", "ab"[a]): values[a, p] for a in range(2) for p in range(3)}
    found = made(results, cases=tests).compare(by="case")
    assert 0.02 < (found["p_value"] <= 0.05).mean() < 0.08


CENTRE = np.array([0.37, 0.81])
AT_THE_OPTIMUM = {
    # The objective, its best point, and how far off in `eps` rounding leaves a search.
    "zero": (lambda x: ((x - CENTRE.astype(x.dtype)) ** 2).sum(1), CENTRE, 1),
    "not zero": (lambda x: 7 + ((x - CENTRE.astype(x.dtype)) ** 2).sum(1), CENTRE, 0.5),
    "origin": (lambda x: (x**2).sum(1), 0, 2),
    "cancelling": (lambda x: (1 - np.cos(5 * (x - CENTRE.astype(x.dtype)))).sum(1), CENTRE, 0.5),
}


@pytest.mark.parametrize("kind", AT_THE_OPTIMUM)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("units", [1, 3e-9, 3e9])
def test_rounding_is_a_tie_and_anything_more_is_not(made, kind, dtype, units):
    function, centre, power = AT_THE_OPTIMUM[kind]
    jitter = np.random.default_rng(0).uniform(0.5, 1, (3, 20, 2))
    rounding = np.finfo(dtype).eps ** power * (8 if power >= 1 else 0.9)
    rounding *= 2.5 if kind == "not zero" else 1
    spread = {"near": rounding / 8, "nearly": rounding, "far": 0.01}
    results = {}
    for (name, size), own in zip(spread.items(), jitter, strict=True):
        x = (centre + size * own).astype(dtype)
        results["p", name] = {"x": x, "value": dtype(units) * function(x), "dtype": dtype}
    if units >= 1 or kind != "origin":  # Or the squares underflow.
        assert (results["p", "near"]["value"] < results["p", "nearly"]["value"]).mean() > 0.8
    for optimum in (None, 7.0 * units if kind == "not zero" else 0.0):
        runs = made(results, optimum=optimum)
        assert runs.compare()["better"].fillna("").tolist() == ["", "near", "nearly"]
        assert runs.ranks()["mean_rank"].tolist() == [1.5, 1.5, 3]


def test_rounding_at_a_local_optimum_is_a_tie(made):
    stuck = np.full(20, 0.995)
    runs = made({("p", "a"): stuck, ("p", "b"): stuck + 4e-16, ("p", "c"): 0 * stuck})
    assert runs.compare()["better"].fillna("").tolist() == ["", "c", "c"]
    assert runs.ranks()["mean_rank"].tolist() == [1, 2.5, 2.5]


def test_the_steps_of_a_staircase_are_not_rounding(made):
    x = np.random.default_rng(0).uniform(0, 0.01, (2, 20, 2))
    results = {("p", "ab"[i]): {"x": x[i] + 0.01 * i, "value": [1e-30 * i] * 20} for i in (0, 1)}
    assert made(results).compare()["better"].item() == "a"


def test_searches_that_converge_tie_and_beat_one_that_does_not(precision, tmp_path):
    t = np.linspace(0, 5, 30)
    y = 3 * np.exp(-0.7 * t) + np.random.default_rng(0).normal(0, 0.003, 30)
    problems = {
        "fit": jh.Problem(lambda p: jnp.sum((p[0] * jnp.exp(-p[1] * t) - y) ** 2), [(0, 5)] * 2),
        "sphere": jh.Problem(lambda x: 1e-6 * jnp.sum(x**2), [(-5, 3)] * 2),
    }
    algorithms = {"de": jh.DE(), "pso": jh.PSO(), "random": jh.RandomSearch()}
    runs = jh.sweep(problems, algorithms, seeds=16, evaluations=20_000, history=False)
    runs.export(tmp_path)
    for tests in (runs.compare(), pd.read_csv(tmp_path / "tests.csv")):
        assert tests["better"].fillna("").tolist() == ["", "de", "pso"] * 2
    assert pd.read_csv(tmp_path / "ranks.csv")["mean_rank"].tolist() == [1.5, 1.5, 3]


def test_a_table_says_when_no_test_can_reach_significance(made, tmp_path):
    def runs(seeds):
        return made({("p", "a"): np.arange(10.0 * seeds) ** 2}, grid={"k": range(10)})

    few = runs(5).compare()
    assert len(few) == 45
    assert set(few["note"]) == {"cannot reach significance: needs 11 pairs"}
    assert "cannot reach significance" in repr(few)
    assert "No test can reach" in runs(5).report(tmp_path / "a.html").read_text(encoding="utf-8")
    assert runs(10).compare()["note"].notna().all()
    enough = runs(11).compare()
    assert enough["note"].isna().all()
    assert enough["better"].notna().all()


@pytest.mark.parametrize(("problems", "can"), [(5, False), (6, True)])
def test_ranks_say_when_there_are_too_few_problems(made, problems, can):
    ranks = made({("p", "a"): [1] * problems, ("p", "b"): [2] * problems}, cases=problems).ranks()
    assert (ranks["p_value"][0] <= 0.05) == ranks["note"].isna().all() == can


def test_no_p_value_is_zero(made):
    count = 4096
    values = np.arange(1.0, count + 1)
    results = {("p", name): values * factor for factor, name in enumerate("abc", 1)}
    runs, cases = made(results), made(results, cases=count)
    assert (runs.compare()[["p_value", "p_holm"]] > 0).all(axis=None)
    assert cases.ranks()["p_value"][0] > 0
    assert "<1e-305" in cases.plot.ranks().get_title("left")
    assert runs.to_markdown(runs.compare()).count("| <1e-305 | <1e-305 |") == 3
    table = pd.DataFrame({"p_value": [1e-300, 0.5]})
    assert "1e-300" in runs.to_markdown(table)
    assert r"$1\times10^{-300}$" in runs.to_latex(table)
