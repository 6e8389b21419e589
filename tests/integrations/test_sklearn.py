import importlib
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from sklearn.utils.estimator_checks import check_estimator

import jaxheur as jh
from jaxheur.integrations.sklearn import HeuristicSearchCV

X, Y = load_iris(return_X_y=True)
ALPHA = {"alpha": stats.loguniform(1e-3, 1e3)}
FITS = []


class Peak(BaseEstimator):
    """Scores best at a = 3, and cannot be fitted below `fails_below`."""

    def __init__(self, a=0.0, b=None, fails_below=-np.inf):
        self.a, self.b, self.fails_below = a, b, fails_below

    def fit(self, x, y):
        FITS.append((self.a, self.b))
        if self.a < self.fails_below:
            raise RuntimeError("too low")
        self.fitted_ = True
        return self

    def score(self, x, y):
        return -((self.a - 3) ** 2)


def searched(estimator, space, groups=None, **options):
    options = {"algorithm": jh.RandomSearch(population=4), "n_iter": 10, "cv": 2} | options
    return HeuristicSearchCV(estimator, space, random_state=0, **options).fit(X, Y, groups=groups)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "name"), [(Ridge(), "alpha"), (GaussianNB(), "var_smoothing")])
def test_estimator_checks_pass_but_for_those_that_randomized_search_is_excused(model, name):
    options = {"algorithm": jh.RandomSearch(population=1), "n_iter": 2, "error_score": "raise"}
    search = HeuristicSearchCV(model, {name: jh.Real(0.1, 1)}, cv=2, random_state=0, **options)
    check_estimator(search, expected_failed_checks=PER_ESTIMATOR_XFAIL_CHECKS[RandomizedSearchCV])


def test_the_default_learns_and_tries_exactly_n_iter():
    search = searched(Peak(), {"a": stats.uniform(-50, 100)}, algorithm=None, n_iter=39)
    assert len(search.cv_results_["params"]) == 39
    assert search.best_params_["a"] == pytest.approx(3, abs=0.1)


def test_results_equal_those_of_a_grid_search_over_the_same_candidates():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
    space = {"scale": [StandardScaler(), "passthrough"], "model__alpha": ALPHA["alpha"]}
    options = {"scoring": ["r2", "neg_max_error"], "refit": "neg_max_error", "cv": GroupKFold(3)}
    options["return_train_score"], groups = True, np.arange(len(X)) % 5
    ours = searched(pipeline, space, groups, **options)
    grid = [{name: [value] for name, value in p.items()} for p in ours.cv_results_["params"]]
    theirs = GridSearchCV(pipeline, grid, **options).fit(X, Y, groups=groups)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in filter(lambda key: "time" not in key, theirs.cv_results_):
        np.testing.assert_array_equal(ours.cv_results_[key], theirs.cv_results_[key])
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_a_shuffled_cv_scores_every_generation_on_the_same_folds():
    search = searched(Ridge(), {"tol": jh.Real(1e-5, 1e-4)}, cv=KFold(2, shuffle=True))
    assert np.ptp(search.cv_results_["split0_test_score"]) == 0


@pytest.mark.parametrize("scoring", [None, lambda e, x, y: {"near": e.score(x, y), "other": 1}])
def test_a_generation_that_fails_whole_is_recorded_and_the_search_goes_on(scoring):
    options = {"algorithm": jh.RandomSearch(population=1), "error_score": -99, "refit": False}
    with pytest.warns(FitFailedWarning, match="too low"):
        search = searched(Peak(fails_below=3), {"a": jh.Real(0, 5)}, scoring=scoring, **options)
    a = search.cv_results_["param_a"].data
    assert len(a) == 10 > (a < 3).sum() > 0
    scores = search.cv_results_["mean_test_near" if scoring else "mean_test_score"]
    np.testing.assert_allclose(scores, np.where(a < 3, -99, -((a - 3) ** 2)))


def test_failures_are_raised_if_all_fail_or_if_asked():
    with pytest.raises(ValueError, match=r"(?s)fits failed.*too low"):
        searched(Peak(fails_below=9), {"a": jh.Real(0, 5)})
    with pytest.raises(RuntimeError, match="too low"):
        searched(Peak(fails_below=3), {"a": jh.Real(0, 5)}, error_score="raise")


def test_no_candidate_is_fitted_twice():
    FITS.clear()
    search = searched(Peak(), {"a": [5, 1, 3]}, refit=False)
    assert len(search.cv_results_["params"]) == 10
    assert sorted(FITS) == [(1, None)] * 2 + [(3, None)] * 2 + [(5, None)] * 2


def test_a_small_finite_space_is_tried_in_full():
    space = [{"a": stats.randint(1, 4), "b": ["x", None]}, {"a": [7]}, {}]
    search = searched(Peak(), space, algorithm=None)
    assert search.cv_results_["params"] == [
        *({"a": a, "b": b} for a in (1, 2, 3) for b in ("x", None)),
        {"a": 7},
        {},
    ]


def test_candidates_follow_their_distributions():
    space = [{"a": stats.norm(10, 2), "b": stats.poisson(3)}, {"a": stats.uniform(-3, 2)}]
    tried = searched(Peak(), space, n_iter=120).cv_results_["params"]
    assert stats.kstest([p["a"] for p in tried if "b" in p], space[0]["a"].cdf).pvalue > 0.01
    assert stats.kstest([p["a"] for p in tried if "b" not in p], space[1]["a"].cdf).pvalue > 0.01
    assert {type(p.get("b", 0)) for p in tried} == {int}


def test_it_clones_and_nests():
    search = searched(Ridge(), jh.Space({"alpha": jh.Real(1e-3, 1e3, log=True)}))
    assert clone(search).fit(X, Y).best_params_ == search.best_params_
    assert cross_val_score(search, X, Y, cv=KFold(2, shuffle=True, random_state=0)).min() > 0.8


@pytest.mark.parametrize("space", [[], {"alpha": 1.0}, {"alpha": []}, {"alpha": "big"}, [(0, 1)]])
def test_a_bad_space_is_named(space):
    with pytest.raises(ValueError, match="space"):
        searched(Ridge(), space)


def test_a_missing_scikit_learn_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.exceptions", None)
    monkeypatch.delitem(sys.modules, "jaxheur.integrations.sklearn")
    with pytest.raises(ImportError, match=r"jaxheur\[sklearn\]"):
        importlib.import_module("jaxheur.integrations.sklearn")


def tried(distribution, n_iter=60):
    """The values of one parameter that a random search tries."""
    search = searched(Peak(), {"b": distribution}, n_iter=n_iter, refit=False)
    return [settings["b"] for settings in search.cv_results_["params"]]


class OnlyDraws:
    def __init__(self, *options):
        self.options = options

    def rvs(self, random_state=None):
        return self.options[random_state.randint(len(self.options))]


def listed(*values):
    return stats.rv_discrete(values=(values, [1 / len(values)] * len(values)))


@pytest.mark.parametrize(
    ("distribution", "values"),
    [
        (listed(0.1, 0.5, 0.9), [0.1, 0.5, 0.9]),
        (listed(0.5, 1.0, 2.0), [0.5, 1.0, 2.0]),
        (listed(1, 10, 1000), [1, 10, 1000]),
        (listed(1, 10)(loc=0.5), [1.5, 10.5]),
        (stats.randint(1, 3, loc=0.25), [1.25, 2.25]),
        (stats.randint(1, 3, loc=-5), [-4, -3]),
        (stats.bernoulli(0.5, loc=-0.5), [-0.5, 0.5]),
        (OnlyDraws(0.5, 2.5), [0.5, 2.5]),
        (OnlyDraws((8,), (8, 8), "auto", None), [(8,), (8, 8), "auto", None]),
    ],
)
def test_a_discrete_distribution_gives_its_own_values_and_each_is_fitted_once(distribution, values):
    FITS.clear()
    assert set(map(repr, tried(distribution))) == set(map(repr, values))
    assert len(FITS) == 2 * len(values)


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="SciPy has it from 1.16 on")
def test_a_discrete_random_variable_gives_integers():
    assert set(map(repr, tried(stats.Binomial(n=2, p=0.5)))) == {"0", "1", "2"}


@pytest.mark.parametrize(
    "distribution",
    [
        stats.loguniform(1e-3, 1e3, loc=5),
        stats.loguniform(1e-3, 1e3, scale=5),
        stats.Normal(mu=10, sigma=2),
        stats.exp(stats.Uniform(a=-5, b=1)),
        stats.Mixture([stats.Normal(mu=-5), stats.Normal(mu=5)], weights=[0.2, 0.8]),
    ],
)
def test_shifted_distributions_and_random_variables_are_followed(distribution):
    assert stats.kstest(tried(distribution), distribution.cdf).pvalue > 0.001


def test_a_distribution_with_only_rvs_is_followed_repeatably_and_searched():
    class Wide:
        def rvs(self, random_state):
            return random_state.normal(0, 10)

    assert tried(Wide(), 8) == tried(Wide(), 8)
    assert stats.kstest(tried(Wide()), stats.norm(0, 10).cdf).pvalue > 0.001
    search = searched(Peak(), {"a": Wide()}, algorithm=None, n_iter=30)
    assert search.best_params_["a"] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("distribution", [stats.randint, stats.norm(0, -1), stats.norm([0, 1])])
def test_a_bad_distribution_is_named(distribution):
    with pytest.raises(ValueError, match=r"space\['b'\] must be a distribution of one number"):
        tried(distribution)


@pytest.mark.parametrize("form", [list, jh.Choice, lambda options: OnlyDraws(*options)])
def test_an_estimators_edit_of_a_parameter_reaches_no_other_candidate(form):
    class Editing(Peak):
        def fit(self, x, y):
            self.b.append("edited")
            return super().fit(x, y)

    FITS.clear()
    options = [[8], [8, 8]]
    search = searched(Editing(), {"a": jh.Real(0, 5), "b": form(options)})
    assert {b.count("edited") for _, b in FITS} == {1}
    assert options == [[8], [8, 8]]
    assert all(settings["b"] in options for settings in search.cv_results_["params"])


def test_a_conditional_pipeline_fits_each_distinct_candidate_once():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", Peak())])
    scaler = StandardScaler()
    space = {
        "scale": [scaler, "passthrough"],
        "scale__with_mean": jh.Choice([True, False], when={"scale": scaler}),
        "model": {"a": [3, 1], "b": jh.Int(10, 30, step=20, when={"a": 3})},
    }
    models = [{"model__a": [1]}, {"model__a": [3], "model__b": [10, 30]}]
    scales = [{"scale": ["passthrough"]}, {"scale": [scaler], "scale__with_mean": [True, False]}]
    grid = GridSearchCV(pipeline, [a | b for a in models for b in scales], cv=2).fit(X, Y)

    def settings(search):
        return sorted(str(sorted(each.items())) for each in search.cv_results_["params"])

    assert settings(searched(pipeline, space, algorithm=None, n_iter=9)) == settings(grid)
    FITS.clear()
    drawn = settings(searched(pipeline, space, n_iter=24, refit=False))
    assert set(drawn) <= set(settings(grid))
    assert len(FITS) == 2 * len(set(drawn))
