"""The default tuner beside grid search, random search and Optuna's TPE, on bundled data sets.

    python experiments/benchmarks/tuning_quality.py [--quick] [--cache FOLDER]

The whole table takes about an hour of one core. With --cache, the peers' runs are kept.
"""

import argparse
import functools
import warnings

import joblib
import numpy as np
import optuna
import scipy.stats
import sklearn
from sklearn import datasets, metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits
from timing import print_header, print_row

import jaxheur as jh
from jaxheur import Choice, Int, Real

FEATURES, TARGET = datasets.load_diabetes(return_X_y=True)
CANCER, WINE, DIGITS = datasets.load_breast_cancer(), datasets.load_wine(), datasets.load_digits()


def pipeline(prepare, model, components=None, neighbours=1, weights=None, depth=None, **svc):
    first = {"scale": StandardScaler(), "pca": PCA(components, svd_solver="covariance_eigh")}
    last = {
        "svc": SVC(max_iter=5_000, **svc),
        "neighbours": KNeighborsClassifier(neighbours, weights=weights, algorithm="brute"),
        "tree": DecisionTreeClassifier(max_depth=depth, random_state=0),
    }
    return make_pipeline(first.get(prepare), last[model])


# Each task is a model, its data, the score to maximise, and the space.
TASKS = {
    "SVR, diabetes, R²": (
        SVR(max_iter=20_000),
        (FEATURES, TARGET),
        "r2",
        {
            "C": Real(1e-3, 1e5, log=True),
            "gamma": Real(1e-6, 1e3, log=True),
            "epsilon": Real(1e-3, 1e2, log=True),
        },
    ),
    "SVC, breast cancer, AUC": (
        SVC(max_iter=5_000),
        (scale(CANCER.data), CANCER.target),
        "roc_auc",
        {
            "kernel": Choice(["rbf", "poly", "sigmoid"]),
            "C": Real(1e-3, 1e4, log=True),
            "gamma": Real(1e-6, 10, log=True),
            "coef0": Real(-1, 2),
        },
    ),
    "PCA and neighbours, 600 digits, accuracy": (
        make_pipeline(PCA(svd_solver="covariance_eigh"), KNeighborsClassifier(algorithm="brute")),
        (DIGITS.data[:600], DIGITS.target[:600]),
        "accuracy",
        {
            "pca__n_components": Int(2, 50),
            "pca__whiten": Choice([False, True]),
            "kneighborsclassifier__n_neighbors": Int(1, 60, log=True),
            "kneighborsclassifier__weights": Choice(["uniform", "distance"]),
            "kneighborsclassifier__metric": Choice(["euclidean", "manhattan", "cosine"]),
        },
    ),
    "Tree, diabetes, R²": (
        DecisionTreeRegressor(random_state=0),
        (FEATURES, TARGET),
        "r2",
        {
            "max_depth": Int(1, 12),
            "min_samples_leaf": Int(1, 100, log=True),
            "max_features": Real(0.1, 1),
            "ccp_alpha": Real(1e-2, 1e3, log=True),
            "splitter": Choice(["best", "random"]),
        },
    ),
    "SGD, wine, −log loss": (
        SGDClassifier(loss="log_loss", penalty="elasticnet", max_iter=20, tol=None, random_state=0),
        (scale(WINE.data), WINE.target),
        "neg_log_loss",
        {
            "alpha": Real(1e-7, 10, log=True),
            "l1_ratio": Real(0, 1),
            "eta0": Real(1e-5, 10, log=True),
            "power_t": Real(0.05, 1),
            "learning_rate": Choice(["constant", "invscaling", "optimal"]),
        },
    ),
    "Conditional pipeline, 450 digits, accuracy": (
        pipeline,
        (DIGITS.data[-450:], DIGITS.target[-450:]),
        "accuracy",
        {
            "prepare": Choice(["nothing", "scale", "pca"]),
            "components": Int(2, 50, when={"prepare": "pca"}),
            "model": Choice(["svc", "neighbours", "tree"]),
            "kernel": Choice(["rbf", "poly"], when={"model": "svc"}),
            "C": Real(1e-3, 1e4, log=True, when={"model": "svc"}),
            "gamma": Real(1e-7, 1, log=True, when={"model": "svc"}),
            "degree": Int(2, 5, when={"kernel": "poly"}),
            "neighbours": Int(1, 60, log=True, when={"model": "neighbours"}),
            "weights": Choice(["uniform", "distance"], when={"model": "neighbours"}),
            "depth": Int(1, 12, when={"model": "tree"}),
        },
    ),
}


@functools.cache
def cross_validated(task, **settings):
    model, (x, y), scoring, _ = TASKS[task]
    scorer, folds = metrics.get_scorer(scoring), KFold(3, shuffle=True, random_state=0).split(x)
    model = model(**settings) if callable(model) else model.set_params(**settings)
    return np.mean([scorer(model.fit(x[a], y[a]), x[b], y[b]) for a, b in folds])


def study_of(objective, parameters, trials, sampler, target=-np.inf):
    """An Optuna study, minimising over jaxheur's parameters until a value reaches `target`."""

    def suggest(trial, name, p):
        if isinstance(p, Choice):
            return trial.suggest_categorical(name, p.options)
        draw = trial.suggest_int if isinstance(p, Int) else trial.suggest_float
        return draw(name, p.lower, p.upper, log=p.log)

    def evaluate(trial):
        settings = {}
        for name, p in parameters.items():
            if dict(p.when or {}).items() <= settings.items():
                settings[name] = suggest(trial, name, p)
        value = objective(settings)
        if value <= target:
            study.stop()
        return value

    study = optuna.create_study(sampler=sampler)
    study.optimize(evaluate, n_trials=trials)
    return study


def tpe_scores(task, budget, seed):
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = study_of(lambda s: -cross_validated(task, **s), TASKS[task][3], budget, sampler)
    return -np.array([trial.value for trial in study.trials], float)


def our_scores(task, budget, seed, algorithm):
    objective = jh.PythonObjective(lambda settings: cross_validated(task, **settings))
    options = {"key": seed, "evaluations": budget, "algorithm": algorithm, "maximize": True}
    return jh.minimize(objective, TASKS[task][3], **options).trials["value"].to_numpy()


def best_scores(task, budgets, seeds, memory):
    """For each method and budget, the best score of each seed."""
    tpe, ours = memory.cache(tpe_scores), memory.cache(our_scores)
    # TPE and random search ignore their budget, so a shorter run is the start of a longer one.
    methods = {
        "Default": lambda budget, seed: our_scores(task, budget, seed, None),
        "TPE": lambda budget, seed: tpe(task, budgets[-1], seed)[:budget],
        "Random": lambda budget, seed: ours(task, budgets[-1], seed, jh.RandomSearch())[:budget],
        "Grid": lambda budget, seed: ours(task, budget, 0, jh.GridSearch()),
    }
    found = {
        (name, budget): [np.nanmax(scores(budget, seed)) for seed in range(seeds)]
        for budget in budgets
        for name, scores in methods.items()
    }
    return found | {("Grid", 4 * budgets[-1]): [np.nanmax(methods["Grid"](4 * budgets[-1], 0))]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke test")
    parser.add_argument("--cache", help="a folder in which to keep finished runs")
    options = parser.parse_args()
    tasks, budgets, seeds = (["Tree, diabetes, R²"], (8, 16), 2)
    if not options.quick:
        tasks, budgets, seeds = list(TASKS), (64, 128), 20
    memory = joblib.Memory(options.cache, verbose=0)
    found = {task: best_scores(task, budgets, seeds, memory) for task in tasks}

    columns = list(found[tasks[0]])
    print_header("Median best score", *(f"{name}, {budget}" for name, budget in columns))
    for task, scores in found.items():
        print_row(task, *(f"{np.median(scores[column]):.4f}" for column in columns))
    ranks = []
    for budget in budgets:
        table = [[found[t][column] for column in columns if column[1] == budget] for t in tasks]
        ranks += list(scipy.stats.rankdata(-np.round(table, 10), axis=1).mean(axis=(0, 2)))
    print_row("Mean rank, over tasks and seeds", *(f"{rank:.2f}" for rank in ranks), "")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
    with threadpool_limits(1):
        main()
