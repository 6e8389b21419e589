"""jaxheur's tuner as a sampler for Optuna."""

import dataclasses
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
from jaxheur.integrations.study_space import Distributions, StudySpace, hull_of, searchable

_ENDED = TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL
RECENT = 8
"""A parameter's range is that of so many trials, as it may depend on others or be narrowed."""
_lock = threading.Lock()


@dataclasses.dataclass
class _Notes:
    """What has been worked out from one study's trials, so that it need not be again."""

    study: tuple[object, ...] = ()
    read: set[int] = dataclasses.field(default_factory=set)
    """The numbers of the ended trials that `distributions` covers."""
    distributions: Distributions = dataclasses.field(default_factory=dict)
    model: tuple[object, StudySpace, Screening] | None = None
    proposed: dict[int, dict[str, Any]] = dataclasses.field(default_factory=dict)
    """For running trials, whose parameters reach the storage only as they are suggested."""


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
        self._notes = _Notes()

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Every parameter that a trial has had."""
        with _lock:
            notes, ended, running = self._trials(study)
            for other in (other for other in ended if other.number not in notes.read):
                notes.read.add(other.number)
                notes.distributions |= other.distributions
            return searchable(notes.distributions | hull_of([*running, *ended[-RECENT:]]))

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """A value for each of them."""
        if not search_space:
            return {}
        random = self._random(trial, "")
        with _lock:
            notes, ended, running = self._trials(study)
            identity = search_space, StudySpace.conditions_of(search_space, ended)
            if notes.model is None or notes.model[0] != identity:
                space = StudySpace(*identity)
                notes.model = identity, space, Screening.of(space.space)
            _, space, screening = notes.model
            inside, values = space.evidence(ended)
            pending = [
                notes.proposed.get(other.number, {}) | other.params
                for other in running
                if other.number != trial.number
            ]
            # A study has no budget to spend its exploration by, so each trial gets its own share.
            is_early = len(inside) < self._algorithm.warmup * self._algorithm.memory
            [genome] = screening.picks(
                self._algorithm,
                random,
                1,
                0.0 if is_early else random.random(),
                values=values,
                cost=costs(inside, study.directions, random),
                pending=space.values(pending),
                seen=set(names_of(values)),
                told=len(ended),
            )
            notes.proposed[trial.number] = params = space.params(genome)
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
        with _lock:  # Or another trial could miss both this and the stored parameters.
            self._notes.proposed.pop(trial.number, None)

    def _trials(self, study: Study) -> tuple[_Notes, list[FrozenTrial], list[FrozenTrial]]:
        """The notes on this study, its ended trials and its running ones."""
        trials = study.get_trials(deepcopy=False)
        # A name alone may be that of a study that was deleted and begun again.
        identity = study.study_name, *(first.datetime_start for first in trials[:1])
        if self._notes.study != identity:
            self._notes = _Notes(identity)
        ended = [trial for trial in trials if trial.state in _ENDED]
        return self._notes, ended, [t for t in trials if t.state == TrialState.RUNNING]

    def _random(self, trial: FrozenTrial, name: str) -> np.random.Generator:
        """By the trial's number, so that workers and resumed studies with one seed all differ."""
        return np.random.default_rng([self._entropy, trial.number, zlib.crc32(name.encode())])
