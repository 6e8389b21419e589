"""A search over an estimator's parameters that stands wherever `RandomizedSearchCV` does."""

import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

try:
    from sklearn.exceptions import FitFailedWarning
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.utils import check_random_state
    from sklearn.utils._param_validation import Interval
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "HeuristicSearchCV needs scikit-learn. Install jaxheur with its `sklearn` extra, as in "
        "pip install '/path/to/jaxheur[sklearn]'.",
        name=error.name,
    ) from None

from jaxheur.api.ask_tell import AskTell
from jaxheur.core.algorithm import Algorithm
from jaxheur.integrations.distributions import Distributions, Pick

Fits = list[dict[str, Any]]
"""What scikit-learn reports of one candidate: scores and times for each split."""
_Evaluate = Callable[..., dict[str, Fits]]


class HeuristicSearchCV(BaseSearchCV):  # type: ignore[misc, unused-ignore]  # It has no types.
    """Tunes an estimator by cross-validation, learning from each generation of candidates.

    Args:
        estimator: Any scikit-learn estimator or pipeline.
        space: A `jh.Space`; or what `RandomizedSearchCV` takes, a dict of lists and
            distributions, or a list of such dicts. A dict may also hold jaxheur's parameters.
        algorithm: Any jaxheur algorithm. By default `jh.SurrogateSearch()`, or all combinations if
            `n_iter` allows for them.
        n_iter: How many candidates to try. One that comes up again is not fitted again.
        random_state: Seeds the search.

    The other arguments, and the fitted attributes, are those of `RandomizedSearchCV`. With several
    metrics, the search follows the one that `refit` names, or else the first.
    """

    _parameter_constraints: ClassVar[dict[str, object]] = {
        **BaseSearchCV._parameter_constraints,
        "space": "no_validation",
        "algorithm": [Algorithm, None],
        "n_iter": [Interval(numbers.Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: object,
        space: object,
        *,
        algorithm: Algorithm | None = None,
        n_iter: int = 50,
        scoring: object = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[..., int] = True,
        cv: object = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: int | np.random.RandomState | None = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.space, self.algorithm = space, algorithm
        self.n_iter, self.random_state = n_iter, random_state
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def _run_search(self, evaluate_candidates: _Evaluate) -> None:
        distributions = Distributions(self.space, check_random_state(self.random_state))
        batches = _Batches(evaluate_candidates, self._checked_cv_orig, self.n_splits_)
        known: dict[Pick, Fits] = {}
        tried: list[Pick] = []

        def scores(picks: list[Pick]) -> list[float]:
            if fresh := [pick for pick in dict.fromkeys(picks) if pick not in known]:
                fitted = batches.fit([distributions.settings(pick) for pick in fresh])
                known.update(zip(fresh, fitted, strict=True))
            tried.extend(picks)
            return [self._mean_score(known[pick]) for pick in picks]

        if self.algorithm is None and (every_pick := distributions.every_pick(self.n_iter)):
            scores(every_pick)
        else:
            search = self._search(distributions)
            while not search.done:
                search.tell(scores([distributions.pick(point) for point in search.ask()]))
        fits = batches.completed([fit for pick in tried for fit in known[pick]], self.error_score)
        candidates = [distributions.settings(pick) for pick in tried]
        # `fit` reads the dict that it last returned, so that one is filled in.
        batches.results.clear()
        batches.results |= super()._format_results(candidates, self.n_splits_, fits)

    def _format_results(
        self, candidate_params: object, n_splits: int, out: Fits, more_results: object = None
    ) -> dict[str, Fits]:
        """The raw fits. The table is made once, at the end, with what scikit-learn leaves out."""
        return {"fits": out}

    def _search(self, distributions: Distributions) -> AskTell:
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        space, algorithm = distributions.space, self.algorithm
        return AskTell(space, algorithm, key=seed, evaluations=self.n_iter, maximize=True)

    def _mean_score(self, fits: Fits) -> float:
        """What steers the search. A failure is the worst, even if `error_score` is a good score."""
        if any(fit["fit_error"] is not None for fit in fits):
            return np.nan
        scores = [fit["test_scores"] for fit in fits]
        if isinstance(scores[0], dict):
            self._check_refit_for_multimetric(scores[0])
            metric = self.refit if isinstance(self.refit, str) else next(iter(scores[0]))
            scores = [score[metric] for score in scores]
        return float(np.mean(scores))


class _Batches:
    """Fits batch after batch on the same splits, and goes on if a whole batch fails."""

    def __init__(self, evaluate: _Evaluate, cv: Any, n_splits: int) -> None:
        self._evaluate, self._cv, self._n_splits = evaluate, cv, n_splits
        self._splits: list[object] | None = None
        self._errors: list[ValueError] = []
        self.results: dict[str, Fits] = {}

    def split(self, *data: object, **metadata: object) -> Iterator[object]:
        """Stands in for `cv`, which would shuffle anew for each batch."""
        if self._splits is None:
            self._splits = list(self._cv.split(*data, **metadata))
        return iter(self._splits)

    def fit(self, candidates: list[dict[str, object]]) -> list[Fits]:
        count = len(candidates) * self._n_splits
        try:
            self.results = self._evaluate(candidates, cv=self)
            fits = self.results["fits"][-count:]
        except ValueError as error:
            if f"All the {count} fits failed" not in str(error):
                raise
            self._errors.append(error)
            fits = [{"fit_error": str(error)}] * count
        return [fits[start : start + self._n_splits] for start in range(0, count, self._n_splits)]

    def completed(self, fits: Fits, error_score: float) -> Fits:
        """The fits, with those of failed batches made like the others."""
        if not self.results:
            raise self._errors[0]
        for error in self._errors:
            message = f"One generation's scores are set to {error_score}:{error}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        like = next(fit for fit in fits if fit["fit_error"] is None)
        failed = like | {"fit_time": 0.0, "score_time": 0.0}
        for key in like.keys() & {"test_scores", "train_scores"}:
            several = isinstance(like[key], dict)
            failed[key] = dict.fromkeys(like[key], error_score) if several else error_score
        return [failed | fit for fit in fits]
