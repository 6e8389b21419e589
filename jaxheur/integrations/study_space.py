"""The `Space` of an Optuna study, which is known only from its trials."""

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from jaxheur.spaces import Choice, Int, Real, Space

MOST_BRANCHES = 32
"""A whole number with more values than this is not taken to switch other parameters on."""
MOST_STEPS = 2**50
"""Beyond this, floats skip values, so such a parameter is drawn uniformly."""

Distributions = dict[str, Any]
Conditions = dict[str, tuple[str, list[int]]]
"""For a parameter, its parent and the values or positions of the parent under which it exists."""


def hull_of(trials: Iterable[FrozenTrial]) -> Distributions:
    """These trials' parameters. A range that differs among them is the hull of them all."""
    found: Distributions = {}
    for trial in trials:
        for name, own in trial.distributions.items():
            if (before := found.setdefault(name, own)) != own:
                found[name] = _hull(before, own)
    return found


def searchable(distributions: Distributions) -> dict[str, BaseDistribution]:
    """Those that can vary, in the order of their names."""
    return {name: own for name, own in sorted(distributions.items()) if _can_be_searched(own)}


def _hull(known: Any, new: Any) -> Any:
    """Choices and steps have no hull, so the newest stands."""
    if type(known) is not type(new) or isinstance(new, CategoricalDistribution):
        return new
    if known.log != new.log or new.step != (1 if isinstance(new, IntDistribution) else None):
        return new
    hull = copy.copy(new)
    hull.low, hull.high = min(known.low, new.low), max(known.high, new.high)
    return hull


def _can_be_searched(own: Any) -> bool:
    grain = 1 if isinstance(own, IntDistribution) else getattr(own, "step", None)
    is_vast = grain and max(-own.low, own.high) >= MOST_STEPS * grain
    return not (own.single() or is_vast)


class StudySpace:
    """Translates between trials' parameters and a `Space`."""

    def __init__(self, distributions: Distributions, conditions: Conditions) -> None:
        self.distributions = distributions
        # Optuna's names may be any text, so the parts go by number.
        keys = {name: f"p{index}" for index, name in enumerate(distributions)}
        when = {name: {keys[parent]: options} for name, (parent, options) in conditions.items()}
        parts = {keys[name]: _parameter(own, when.get(name)) for name, own in distributions.items()}
        self.space = Space(parts)
        self._rows: dict[int, np.ndarray | None] = {}

    @staticmethod
    def conditions_of(distributions: Distributions, trials: Sequence[FrozenTrial]) -> Conditions:
        """For each parameter that some complete trials lack, another whose value tells which."""
        complete = [trial.params for trial in trials if trial.state == TrialState.COMPLETE]
        parents = [name for name, own in distributions.items() if _branches(own) <= MOST_BRANCHES]
        parents.sort(key=lambda name: _branches(distributions[name]))

        @functools.cache
        def column(name: str) -> np.ndarray:
            return _column(name, distributions[name], complete)

        found: Conditions = {}
        for name in distributions:
            if all(name in params for params in complete):
                continue
            has = ~np.isnan(column(name))
            for parent in parents:
                on, off = set(column(parent)[has]), set(column(parent)[~has])
                off = {value for value in off if not np.isnan(value)}
                if on and off and not on & off and not np.isnan(list(on)).any():
                    found[name] = parent, sorted(map(int, on))
                    break
        return found

    def evidence(self, ended: Sequence[FrozenTrial]) -> tuple[list[FrozenTrial], np.ndarray]:
        """The trials that lie in today's ranges, and their `values`. Each is read only once."""
        new = [trial for trial in ended if trial.number not in self._rows]
        for trial, row in zip(new, self.values([trial.params for trial in new]), strict=True):
            own = ((n, d) for n, d in self.distributions.items() if n in trial.params)
            fits = not any(np.isnan(_column(*pair, [trial.params])) for pair in own)
            self._rows[trial.number] = row if fits else None
        inside = [trial for trial in ended if self._rows[trial.number] is not None]
        rows = [self._rows[trial.number] for trial in inside]
        return inside, np.array(rows).reshape(-1, self.space.dim)

    def values(self, trials: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """A row for each trial's parameters. One that is lacking is at the middle of its range."""
        space = self.space
        if not trials:
            return np.zeros((0, space.dim))
        given = np.stack([_column(*pair, trials) for pair in self.distributions.items()], axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            genes = space.genes(given)
        return space.values(np.where(np.isnan(genes), space.centre, genes))

    def params(self, genome: np.ndarray) -> dict[str, Any]:
        """All parameters, as the objective may ask for one that was taken to be inactive."""
        values = self.space.genome.values(self.space.levels(genome)).tolist()
        pairs = zip(self.distributions.items(), values, strict=True)
        return {name: own.to_external_repr(value) for (name, own), value in pairs}


def _parameter(own: Any, when: Mapping[str, object] | None) -> Real | Int | Choice:
    if isinstance(own, CategoricalDistribution):
        return Choice(range(len(own.choices)), when=when)
    kind = Int if isinstance(own, IntDistribution) else Real
    return kind(own.low, own.high, own.log, step=own.step, when=when)


def _branches(own: Any) -> float:
    if isinstance(own, CategoricalDistribution):
        return len(own.choices)
    return (own.high - own.low) // own.step + 1 if isinstance(own, IntDistribution) else np.inf


def _column(name: str, own: Any, trials: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """A parameter's number or position in each trial; NaN if it is lacking or does not fit."""

    def number(params: Mapping[str, Any]) -> float:
        try:
            value: float = own.to_internal_repr(params[name])
        except (KeyError, ValueError):
            return np.nan
        return value if own._contains(value) else np.nan

    return np.array([number(params) for params in trials], float)
