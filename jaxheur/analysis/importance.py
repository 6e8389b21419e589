"""Which settings matter: their shares of the variance in an algorithm's results."""

import dataclasses
import itertools
import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from jaxheur.analysis import anova, kriging
from jaxheur.analysis.anova import Decomposition, Factor, Noise, Term
from jaxheur.analysis.captioned import Captioned
from jaxheur.analysis.groups import Groups
from jaxheur.analysis.rounding import Rounded
from jaxheur.analysis.study import Study
from jaxheur.core.checks import unknown
from jaxheur.core.yardstick import INDICATORS

LEAST_PER_SETTING = 8
"""The configurations that are needed for each setting, unless they form a full grid."""
MOST_CORRELATION = 0.9
MOST_SCATTERED = 8192
LEAST_CHANCE = 0.001


def importance(study: Study, algorithm: str | None, of: str) -> pd.DataFrame:
    """The share of each setting and pair, largest first, and then what is left unexplained."""
    return Effects.of(study, algorithm, of).table()


class Scale(NamedTuple):
    """What the scores of runs stand for: a score s is the `quantity` origin + unit × s."""

    quantity: str
    origin: float = 0
    unit: float = 1
    """Negative if higher is better."""


@dataclasses.dataclass(frozen=True)
class Effects:
    """How one algorithm's results depend on its settings."""

    algorithm: str
    factors: list[Factor]
    results: np.ndarray
    """The mean score of each configuration."""
    scale: Scale
    parts: Decomposition

    @classmethod
    def of(cls, study: Study, algorithm: str | None, of: str) -> Self:
        others = INDICATORS if study.value_name == "hypervolume" else ["error"]
        if of not in (known := ("rank", "value", *others)):
            raise unknown("of=", of, known)
        name = study.value_name if of == "value" else of
        study, of = (study, of) if of == "rank" else study.reading(of)
        algorithm = _chosen(study, algorithm)
        own, factors = _design(study, algorithm)
        if not (is_grid := anova.is_full_grid(factors)):
            _require_separable(algorithm, factors)
        rows = np.flatnonzero(own[study.configurations.number])
        configuration = (np.cumsum(own) - 1)[study.configurations.number[rows]]
        instance = pd.factorize(study.instances.number[rows])[0]
        scores, scale = _scores(study, rows, instance, of, name)
        results = _means(scores, configuration)
        noise = _noise(scores, configuration, instance, study.table["seed"].to_numpy()[rows])
        if is_grid:
            parts = anova.of_grid(factors, results, noise)
        elif np.ptp(results):
            parts = kriging.of_sample(factors, results, noise)
        else:
            flat = [np.zeros(len(factor.values)) for factor in factors]
            parts = Decomposition(dict.fromkeys(anova.terms(len(factors)), 0), 0, 0, False, flat)
        return cls(algorithm, factors, results, scale, parts)

    @property
    def variance(self) -> float:
        """That among configurations which is not noise; 0 if noise could explain it all."""
        return (sum(self.parts.variances.values()) + self.parts.rest) * self.parts.stands_out

    @property
    def shares(self) -> dict[Term, float]:
        total = self.variance or np.inf
        return {term: float(own / total) for term, own in self.parts.variances.items()}

    def table(self) -> pd.DataFrame:
        ranked = sorted(self.shares.items(), key=lambda item: -item[1])
        names = [" × ".join(self.factors[i].name for i in term) for term, _ in ranked]
        rest = self.parts.rest / self.variance if self.variance else 1.0
        table = Captioned(
            # One share of 1e-9 would make pandas print them all with exponents.
            {"share": np.round([*(share for _, share in ranked), rest], 6)},
            pd.Index([*names, "unexplained"], name="setting"),
        )
        noise = self.parts.noise
        noise = np.nan if noise is None else noise and noise / (noise + self.variance)
        caption = (
            f"Shares of the variance in the {self.scale.quantity} among {len(self.results):,} "
            f"configurations of {self.algorithm}. "
        )
        if not self.variance:
            caption += "No setting has an effect that stands out from seed noise."
        else:
            caption += "Unexplained: three or more settings together, and what the model misses. "
            caption += (
                "With one seed on so coarse a grid, seed noise cannot be told apart and is in them."
                if np.isnan(noise)
                else f"Seed noise, {noise:.0%} of the variance in their mean results, is left out."
            )
        table.attrs |= {"caption": caption, "noise": float(noise)}
        return table


def varied_settings(study: Study) -> dict[str, int]:
    """For each algorithm, the number of its settings that vary. Unset is a value too."""

    def varies(column: pd.Series) -> bool:
        return any(part.nunique(dropna=False) > 1 for part in (column.head(100), column))

    algorithms = study.configurations.keys.groupby("algorithm", observed=True, sort=False)
    return {name: sum(varies(own[key]) for key in study.grid_keys) for name, own in algorithms}


def _chosen(study: Study, algorithm: str | None) -> str:
    counts = study.configurations.keys["algorithm"].value_counts()
    if algorithm is not None and algorithm not in counts:
        raise unknown("algorithm", algorithm, counts.index)
    swept = [str(name) for name in counts.index[counts > 1] if algorithm in (None, name)]
    if len(swept) > 1:
        raise ValueError(
            f"{len(swept)} algorithms have a grid; name one, as in algorithm={swept[0]!r}."
        )
    if not swept:
        whose = "this sweep has no algorithm with" if algorithm is None else f"{algorithm!r} lacks"
        raise ValueError(
            f"Importance compares the configurations of a grid, and {whose} runs of two or more. "
            "Sweep with grid=."
        )
    return swept[0]


def _design(study: Study, algorithm: str) -> tuple[np.ndarray, list[Factor]]:
    """Which configurations are read, and their settings. Of a large sample, a random part is."""
    keys = study.configurations.keys
    own = (keys["algorithm"] == algorithm).to_numpy()

    def factors(chosen: np.ndarray) -> list[Factor]:
        every = (Factor.of(keys[key][chosen]) for key in study.grid_keys)
        return [factor for factor in every if len(factor.values) > 1]

    if own.sum() > MOST_SCATTERED:
        some = np.zeros_like(own)
        some[np.random.default_rng(0).choice(own.nonzero()[0], MOST_SCATTERED, False)] = True
        part = factors(some)
        if math.prod(len(factor.values) for factor in part) > own.sum():  # So it is no full grid.
            return some, part
    return own, factors(own)


def _require_separable(algorithm: str, factors: list[Factor]) -> None:
    """Raise unless scattered configurations can tell the settings' effects apart."""
    count = len(factors[0].level)
    if count < (needed := LEAST_PER_SETTING * len(factors)):
        raise ValueError(
            f"{algorithm!r} has too few configurations: its {len(factors)} settings need a full "
            f"grid or a sample of at least {needed}, and these {count} are neither."
        )
    for child, parent in itertools.permutations(factors, 2):
        if _is_conditional(child, parent):
            raise ValueError(
                f"{child.name!r} is set only for some values of {parent.name!r}, so their effects "
                "cannot be told apart. Take one of those at a time, with runs.where."
            )
    for one, other in itertools.combinations(factors, 2):
        if one.ordered.all() and other.ordered.all():
            joined = abs(np.corrcoef(one.level, other.level)[0, 1]) > MOST_CORRELATION
        else:
            seen = len(pd.unique(one.level * len(other.values) + other.level))
            joined = seen == len(one.values) == len(other.values)
        if joined:
            raise ValueError(
                f"{one.name!r} and {other.name!r} change together in this grid, so their effects "
                "cannot be told apart. Vary them independently."
            )


def _is_conditional(child: Factor, parent: Factor) -> bool:
    """Whether some of the parent's values leave the child unset, too often for it to be chance."""
    unset = np.asarray(child.values.isna())[child.level]
    if not unset.any():
        return False
    counts = np.bincount(parent.level)
    never = counts[np.bincount(parent.level, unset) == counts]
    return bool(len(counts) * unset.mean() ** never.max(initial=0) < LEAST_CHANCE)


def _scores(
    study: Study, rows: np.ndarray, instance: np.ndarray, of: str, name: str
) -> tuple[np.ndarray, Scale]:
    """The runs' results, lower being better, with mean 0 on each problem and case."""
    if of == "rank":
        cost = np.maximum(study.fair_cost, study.floor)[rows]
        order, ranks = np.argsort(cost), np.empty(len(rows))  # Sorted, they rank many times faster.
        order = order[np.argsort(instance[order], kind="stable")]
        ranks[order] = Rounded.of(cost[order], study.eps).ranks(instance[order])
        return (ranks - 0.5) / np.bincount(instance)[instance] - 0.5, Scale("rank", 0.5)
    cost, signs = (column[rows] for column in study.measured(study.fair_cost, of))
    if unusable := int(np.isinf(cost).sum()):
        raise ValueError(
            f"{unusable:,} of the runs failed, were infeasible or ended at infinity, so the {name} "
            'has no variance. Use of="rank", in which failures come last.'
        )
    # Values of different problems and cases have units of their own. Errors are pooled as they are.
    unit = instance if of == "value" else np.zeros_like(instance)
    size = pd.Series(np.abs(cost)).groupby(unit).max().replace(0, 1).to_numpy()
    cost = cost / size[unit]
    # Measured from a run, equal results are exactly 0.
    apart = cost - cost[np.unique(instance, return_index=True)[1]][instance]
    apart -= _means(apart, instance)[instance]
    sd = np.sqrt(_means(apart**2, unit))
    scores = apart / np.where(sd > 0, sd, 1)[unit]
    if len(sd) > 1:
        return scores, Scale(f"standardised {name}", 0, -1 if (signs < 0).all() else 1)
    return scores, Scale(name, signs[0] * size[0] * cost.mean(), signs[0] * size[0] * (sd[0] or 1))


def _noise(
    scores: np.ndarray, configuration: np.ndarray, instance: np.ndarray, seed: np.ndarray
) -> Noise | None:
    """From the spread over seeds. What a seed adds to every configuration alike is no noise."""
    runs = pd.DataFrame({"configuration": configuration, "instance": instance, "seed": seed})
    cells, draws = (Groups(runs, ["instance", key]) for key in ("configuration", "seed"))
    if not (freedom := len(scores) - len(cells)):
        return None
    residuals = scores - cells.mean(scores)[cells.number]
    if (paired := freedom - len(draws) + instance.max() + 1) > 0:
        residuals, freedom = residuals - draws.mean(residuals)[draws.number], int(paired)
    variance = (residuals**2).sum() / freedom * np.mean(1 / np.bincount(configuration))
    return Noise(float(variance), freedom)


def _means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.asarray(np.bincount(group, values) / np.bincount(group))
