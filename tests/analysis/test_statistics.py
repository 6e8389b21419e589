import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import jaxheur as jh
from jaxheur.analysis.comparisons import holm
from jaxheur.api.sources.swept import Swept

NAN, INF = np.nan, np.inf


def row(table, *columns):
    [found] = table[list(columns)].to_numpy().tolist()
    return found


def test_summary_counts_failed_and_infeasible_runs_as_worst(made):
    given = {"value": [1, 2, 4, NAN, -9], "violation": [0, 0, 0, 0, 1]}
    summary = made({("p", "a"): given}).summary()
    assert row(summary, "runs", "best", "q1", "median", "q3", "failed") == [5, 1, 2, 4, INF, 0.2]


def test_summary_of_a_maximised_problem(made):
    runs = made({("p", "a"): [1, 2, 4, 8]}, maximize=True, optimum=10.0)
    assert row(runs.summary(), "best", "q1", "median", "q3", "worst") == [8, 1.75, 3, 5, 1]
    assert row(runs.summary(of="error"), "best", "median", "worst") == [2, 7, 9]
    assert runs.best()["value"].item() == 8


def test_values_of_different_problems_are_never_pooled(made):
    runs = made({("p", "a"): [1], ("q", "a"): [3]}, optimum=0.0)
    assert len(runs.summary("algorithm")) == len(runs.intervals("algorithm")) == 2
    assert runs.summary("algorithm", of="error")["median"].item() == 2


def test_interval_estimates_by_hand(made):
    found = made({("p", "a"): [1, 2, 3, 4, 5, 12, 100, NAN]}).intervals()
    assert row(found, "median", "iqm", "q1", "q3") == [4.5, 6, 2.75, 34]
    assert found["iqm_high"].item() == INF


def test_the_bootstrap_median_of_five_is_exact(made):
    # The resampled median is the least value with probability P(Binomial(5, 0.2) >= 3) = 0.058.
    runs = made({("p", "a"): [10, 20, 30, 40, 50]})
    assert row(runs.intervals(confidence=0.9), "median_low", "median_high") == [10, 50]
    assert row(runs.intervals(confidence=0.88), "median_low", "median_high") == [20, 40]


@pytest.mark.parametrize("size", [101, 1501])
@pytest.mark.parametrize("maximize", [False, True])
def test_intervals_agree_with_scipys_bootstrap(made, size, maximize):
    sample = np.random.default_rng(size).lognormal(size=size)
    found = made({("p", "a"): sample}, maximize=maximize).intervals()
    statistics = {
        "iqm": lambda x, axis: stats.trim_mean(x, 0.25, axis=axis),
        "median": np.median,
        "q3": lambda x, axis: np.quantile(x, 0.75, axis=axis),
    }
    for name, statistic in statistics.items():
        ends = stats.bootstrap(
            (sample,), statistic, n_resamples=3000, method="percentile", rng=0
        ).confidence_interval
        assert found[name].item() == pytest.approx(statistic(sample, axis=0))
        close = pytest.approx(list(ends), abs=0.1 * (ends.high - ends.low))
        assert row(found, f"{name}_low", f"{name}_high") == close


def test_intervals_follow_their_seed(made):
    runs = made({("p", "a"): np.arange(30.0) ** 2})
    assert runs.intervals().equals(runs.intervals())
    assert not runs.intervals().equals(runs.intervals(seed=1))


def test_success_rate(made):
    given = {"value": [9.95, 10, 5, NAN, 11], "violation": [0, 0, 0, 0, 1]}
    runs = made({("p", "a"): given}, maximize=True, optimum=10.0)
    exact = stats.binomtest(2, 5).proportion_ci()
    for found in (runs.success_rate(0.1), runs.success_rate(value=9.9)):
        columns = "success_rate", "success_low", "success_high"
        assert row(found, *columns) == pytest.approx([0.4, *exact])


@pytest.fixture
def timed(made):
    hits = [[10, 40], [30, -1], [-1, -1]]
    given = {"value": [0, 0.5, NAN], "hits": hits, "generations": [10, 10, 10]}
    return made({("p", "a"): given}, optimum=0.0, targets=[1, 0.1])


def test_ert_by_hand(timed):
    assert timed.ert()["ert"].tolist() == [(10 + 30 + 100) / 2, 40 + 100 + 100]
    assert row(timed.ert(0.1), "target", "successes") == [0.1, 1]
    assert timed.success_rate()["successes"].item() == 1


def test_ecdf_by_hand(timed):
    curve = timed.ecdf()
    expected = [sum(hit <= at for hit in (10, 30, 40)) / 6 for at in curve["evaluations"]]
    assert curve["share"].tolist() == pytest.approx(expected)
    assert curve["evaluations"].iloc[[0, -1]].tolist() == [1, 100]


def test_ecdf_pools_only_shared_problems_and_weighs_them_equally(made):
    def ran(*hits):
        return {"value": [0] * len(hits), "hits": [[hit] for hit in hits]}

    results = {("p", "a"): ran(1, 1, 1), ("q", "a"): ran(-1), ("easy", "a"): ran(1)}
    runs = made(results | {("p", "b"): ran(1), ("q", "b"): ran(-1)}, optimum=0.0, targets=[1])
    assert runs.ecdf()["share"].to_numpy() == pytest.approx(0.5)


def test_paired_test_by_hand(made):
    # Leads of a: 1, -2, 3, 4, a tie, and b's failure. Ranks lost: 2 of 15; 3 of 32 sums are <= 2.
    runs = made({("p", "a"): [0, 12, 20, 30, NAN, 50], ("p", "b"): [1, 10, 23, 34, NAN, NAN]})
    found = runs.compare()
    assert row(found, "pairs", "wins", "ties", "losses") == [6, 4, 1, 1]
    expected = [2 * 3 / 32, 11 / 15, (6 + 4 + 4 + 3 + 1 + 2) / 36]
    assert row(found, "p_value", "rank_biserial", "a12") == pytest.approx(expected)
    assert found["better"].isna().all()
    assert runs.compare(alpha=0.2)["better"].item() == "a"


def test_pairs_are_matched_by_seed_and_case_in_a_partial_sweep(made):
    a = {"value": [1, 2, 3, 11, 12, 13], "seed": [0, 1, 2] * 2}
    b = {"value": [2.5, 3.5, 12.5, 13.5], "seed": [1, 2] * 2}
    runs = made({("p", "a"): a, ("p", "b"): b}, cases=2, maximize=True)
    assert row(runs.compare(), "pairs", "losses") == [4, 4]
    assert runs.compare(by="case")["pairs"].tolist() == [2, 2]
    assert runs.ranks()["problems"].tolist() == [2, 2]


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_grid_points_are_compared_against_a_baseline(made):
    runs = made({("p", "a"): np.arange(24.0)}, grid={"a.rate": [0.1, 0.2, 0.3]})
    found = runs.compare(baseline="a, rate=0.2")
    assert found["first"].tolist() == ["a, rate=0.1", "a, rate=0.3"]
    assert found["better"].tolist() == ["a, rate=0.1", "a, rate=0.2"]
    assert found["p_holm"].tolist() == pytest.approx([2 * 2 / 256] * 2)
    assert len(runs.compare()) == 3


def test_an_algorithm_differs_from_itself_at_the_nominal_rate(made):
    tests, seeds = 600, 25
    problem = jh.problems.rastrigin(dim=2, shift=1.0)
    runs = jh.sweep(problem, jh.RandomSearch(population=5), seeds=2 * tests * seeds, generations=2)
    values = runs.table["value"].to_numpy().reshape(2, -1)
    halves = made({("p", "a"): values[0], ("p", "b"): values[1]}, cases=tests)
    found = halves.compare(by="case")
    assert 0.025 < (found["p_value"] <= 0.05).mean() < 0.075
    assert found["better"].isna().all()


def test_friedman_by_hand(made):
    medians = {"a": [1, 1, 1, 2], "b": [2, 2, NAN, 1], "c": [3, 3, 2, 3]}
    runs = made({(f"p{p}", name): [medians[name][p]] for name in "cab" for p in range(4)})
    found = runs.ranks()
    assert found["algorithm"].tolist() == ["a", "b", "c"]
    assert found["mean_rank"].tolist() == [1.25, 2, 2.75]
    # Chi-squared is 4 * (0.75² + 0 + 0.75²) = 4.5, and the tabulated q for three is 2.343.
    assert found["p_value"][0] == pytest.approx(np.exp(-4.5 / 2))
    assert found["critical_difference"][0] == pytest.approx(2.343 * np.sqrt(12 / 24), rel=1e-3)


def test_ranks_of_two_and_of_ties(made):
    def ranks(*values):
        pairs = zip("ab", values, strict=True)
        return made({(f"p{p}", name): [value] for name, value in pairs for p in range(5)}).ranks()

    assert ranks(1, 2)["p_value"][0] == pytest.approx(2 / 32)
    assert ranks(1, 1)["p_value"][0] == 1


def test_a_larger_population_gains_nothing_from_its_extra_evaluations(made):
    small = {"history": [[9, 8, 7, 6]], "population": 10, "hits": [[-1]]}
    large = {"history": [[9, 7, 3, 0]], "population": 20, "hits": [[70]]}
    runs = made({("p", "small"): small, ("p", "large"): large}, optimum=0.0, targets=[1])
    assert runs.intervals()["median"].tolist() == [6, 7]
    assert runs.compare()["wins"].item() == 1
    assert runs.ranks()["algorithm"][0] == "small"
    assert runs.ert()["ert"].tolist() == [INF, INF]
    assert runs.ecdf()["share"].max() == runs.success_rate()["successes"].max() == 0


def test_a_run_that_stops_itself_does_not_cut_others_short(made):
    early = {"value": [5], "generations": 2, "status": jh.Status.STALLED}
    assert made({("p", "a"): early, ("p", "b"): [1]}).intervals()["median"].tolist() == [5, 1]


def test_unequal_budgets_without_a_history_are_refused(made):
    runs = made({("p", "a"): [1], ("p", "b"): {"value": [0], "population": 20}})
    with pytest.raises(ValueError, match="evaluations= in place of generations="):
        runs.compare()


def test_a_suite_is_grouped_by_function_and_solved_at_its_last_target(suite):
    runs = suite(2, 3, ["a", "b", "c"])
    assert row(runs.ert(1e-8).head(1), "function", "runs") == [1, 3]
    assert runs.ranks()["problems"][0] == 2
    assert row(runs.compare(["b", "c"]).head(1), "pairs", "ties") == [3, 3]


def test_every_table_of_an_empty_sweep_is_empty(made):
    runs = made({("p", "a"): [1], ("p", "b"): [1]}, optimum=0.0, targets=[1])
    source = Swept([], None, runs._source.catalogue, None, missing=2)
    empty = jh.Runs(source, source.table())
    for name in ("summary", "best", "intervals", "success_rate", "ert", "ecdf", "compare", "ranks"):
        assert getattr(empty, name)().empty, name
    assert repr(empty) == "0 runs (partial: 2 are missing)"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda runs: runs.intervals("problm"), "Did you mean 'problem'"),
        (lambda runs: runs.intervals(confidence=95), "confidence must be in"),
        (lambda runs: runs.summary(of="error"), "optimum="),
        (lambda runs: runs.success_rate(), "error=1e-4 or value="),
        (lambda runs: runs.ert(), "targets="),
        (lambda runs: runs.compare(baseline="a"), "one configuration"),
        (lambda runs: runs.compare(baseline="z"), "Unknown algorithm"),
    ],
)
def test_mistakes(made, call, message):
    with pytest.raises(ValueError, match=message):
        call(made({("p", "a"): [1, 2]}, grid={"rate": [1, 2]}))


def test_printing_drops_silent_columns_and_keeps_names_as_text(made):
    runs = made({("p", "<i>\x1b[2J"): [1, 3]})
    assert repr(runs).splitlines()[0] == "2 runs on p, 100 evaluations each"
    assert repr(runs).split("\n")[1].split() == [
        "algorithm",
        "runs",
        "best",
        "q1",
        "median",
        "q3",
        "worst",
    ]
    assert "\x1b" not in repr(runs)
    assert "&lt;i&gt;" in runs._repr_html_()


def test_runs_import_neither_matplotlib_nor_scipy_stats():
    code = "import sys, jaxheur.api.sweep; print({'matplotlib', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_missing_instance_gives_no_one_a_larger_budget(made):
    columns = {name: {"function": 1, "dim": 2, "instance": int(name)} for name in "12"}
    large = {"history": [[5, 0]], "population": 20}
    results = {("1", "small"): {"history": [[9, 8]]}, ("1", "large"): large, ("2", "large"): large}
    runs = made(results, optimum=0.0, columns=columns)
    assert runs.intervals(of="error")["median"].tolist() == [8, 5]
