"""How good fronts are, by moocore. Values are to be minimised, and rows with NaN are ignored."""

from collections.abc import Callable, Iterable

import numpy as np

MOST_EXACT_OBJECTIVES = 6
"""Beyond this an exact hypervolume takes minutes, so it is estimated."""
MOST_ROUGHLY_EXACT = 4
SAMPLES = 2**14
MOST_COMPARED = 20_000
MOST_BEST_POINTS = 1000
MARGIN = 0.1


def hypervolume(fronts: np.ndarray, reference: np.ndarray, roughly: bool = False) -> np.ndarray:
    """The volume that each front dominates below `reference`. The last two axes are a front's.

    `roughly` is for the many fronts of a history, which must cost less than their run.
    """
    import moocore

    def volume(points: np.ndarray) -> float:
        if not len(points := points[(points < reference).all(axis=1)]):
            return 0.0
        if np.isinf(points).any():
            return np.inf
        most = MOST_ROUGHLY_EXACT if roughly and len(points) > 50 else MOST_EXACT_OBJECTIVES
        if len(reference) <= most or len(points) <= 10:
            return float(moocore.hypervolume(points, reference))
        # The estimate is good only if no objective's unit dwarfs another's.
        span = reference - points.min(axis=0)
        unit, corner = (points - reference) / span, np.zeros_like(span)
        return float(
            moocore.hv_approx(unit, corner, nsamples=SAMPLES // 8 if roughly else SAMPLES)
            * span.prod()
        )

    return _each(volume, fronts)


def igd_plus(fronts: np.ndarray, best: np.ndarray) -> np.ndarray:
    """How far each front is behind the `best` points on average, in their spans."""
    import moocore

    span = _span(best) if len(best) else 1

    def distance(points: np.ndarray) -> float:
        points = _finite(points)
        return (
            float(moocore.igd_plus(points / span, best / span))
            if len(best) * len(points)
            else np.inf
        )

    return _each(distance, fronts)


def best_of(fronts: np.ndarray) -> np.ndarray:
    """The finite points of all these fronts that none dominates: at most 1,000, with the ends."""
    import moocore

    points = _finite(fronts.reshape(-1, fronts.shape[-1])).astype(float)
    if points.shape[1] > 3:  # Filtering then compares all pairs.
        points = _some(points, MOST_COMPARED)
    return (
        _some(points[moocore.is_nondominated(points)], MOST_BEST_POINTS) if len(points) else points
    )


def reference_for(fronts: Iterable[np.ndarray]) -> np.ndarray:
    """A point beyond all their points, by a tenth of their span. NaN if there are none."""
    points = _finite(np.concatenate(list(fronts)))
    if not len(points):
        return np.full(points.shape[1], np.nan)
    return np.asarray(points.max(axis=0) + MARGIN * _span(points))


def _span(points: np.ndarray) -> np.ndarray:
    span, size = np.ptp(points, axis=0), np.abs(points).max(axis=0)
    return np.where(span > 0, span, np.where(size > 0, size, 1))


def _finite(points: np.ndarray) -> np.ndarray:
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _some(points: np.ndarray, most: int) -> np.ndarray:
    if len(points) <= most:
        return points
    ends = np.concatenate([points.argmin(axis=0), points.argmax(axis=0)])
    even = np.linspace(0, len(points) - 1, most - len(ends)).astype(int)
    return np.asarray(points[np.union1d(ends, points[:, 0].argsort(kind="stable")[even])])


def _each(measure: Callable[[np.ndarray], float], fronts: np.ndarray) -> np.ndarray:
    flat = fronts.reshape(int(np.prod(fronts.shape[:-2])), *fronts.shape[-2:])
    return np.array([measure(front.astype(float)) for front in flat]).reshape(fronts.shape[:-2])
