"""jaxheur's tuner as a sampler for Optuna."""

import threading
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

try:
    from optuna import Study
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler, RandomSampler
    from optuna.trial import FrozenTrial, TrialState
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "Sampler needs Optuna. Install jaxheur with its `optuna` extra, as in "
        "pip install '/path/to/jaxheur[optuna]'.",
        name=error.name,
    ) from None

from jaxheur.algorithms.surrogate import SurrogateSearch
from jaxheur.core.checks import whole
from jaxheur.engine.keys import LARGEST_SEED
from jaxheur.host.replay import names_of
from jaxheur.host.screening import Screening
from jaxheur.integrations.study_costs import costs
from jaxheur.integrations.study_space import StudySpace, distributions_of

_STARTED = TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL, TrialState.RUNNING
_lock = threading.Lock()


class Sampler(BaseSampler):
    """Chooses each trial as `SurrogateSearch` does, from the trials in the study's storage.

    Args:
        seed: Makes a study that runs one trial at a time repeatable.
    """

    def __init__(self, seed: int | None = None) -> None:
        if seed is not None:
            seed = whole("seed", seed, least=0, most=LARGEST_SEED)
        self._entropy: Any = np.random.SeedSequence(seed).entropy
        self._algorithm = SurrogateSearch()
        self._last: tuple[tuple[object, ...], StudySpace, Screening] | None = None
        self._proposed: dict[tuple[str, int], dict[str, Any]] = {}
        """For running trials, whose parameters reach the storage only as they are suggested."""

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Every parameter that a trial has had."""
        return distributions_of(study.get_trials(deepcopy=False, states=_STARTED))

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """A value for each of them."""
        if not search_space:
            return {}
        name, random = study.study_name, self._random(trial, "")
        with _lock:
            others = study.get_trials(deepcopy=False, states=_STARTED)
            ended = [other for other in others if other.state != TrialState.RUNNING]
            running = [
                self._proposed.get((name, other.number), {}) | other.params
                for other in others
                if other.state == TrialState.RUNNING and other.number != trial.number
            ]
            space, screening = self._model(name, search_space, ended)
            values = space.values([other.params for other in ended])
            # A study has no budget to spend its exploration by, so each trial gets its own share.
            is_early = len(ended) < self._algorithm.warmup * self._algorithm.memory
            [genome] = screening.picks(
                self._algorithm,
                random,
                1,
                0.0 if is_early else random.random(),
                values=values,
                cost=costs(ended, study.directions, random),
                pending=space.values(running),
                seen=set(names_of(values)),
                told=len(ended),
            )
            self._proposed[name, trial.number] = params = space.params(genome)
        return params

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """A uniform draw, for a parameter or a range that is new."""
        uniform = RandomSampler(int(self._random(trial, param_name).integers(LARGEST_SEED)))
        return uniform.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Forget what was proposed for it."""
        self._proposed.pop((study.study_name, trial.number), None)

    def _model(
        self, study: str, distributions: dict[str, BaseDistribution], ended: list[FrozenTrial]
    ) -> tuple[StudySpace, Screening]:
        """The space as these trials show it, and its model, which lasts while that is the same."""
        conditions = StudySpace.conditions_of(distributions, ended)
        identity = study, distributions, conditions
        if self._last is None or self._last[0] != identity:
            space = StudySpace(distributions, conditions)
            self._last = identity, space, Screening.of(space.space)
        return self._last[1:]

    def _random(self, trial: FrozenTrial, name: str) -> np.random.Generator:
        """By the trial's number, so that workers and resumed studies with one seed all differ."""
        return np.random.default_rng([self._entropy, trial.number, zlib.crc32(name.encode())])
