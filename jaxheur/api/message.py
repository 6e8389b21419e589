"""What to tell a user about how a run ended."""

import numpy as np

from jaxheur.core.status import Status
from jaxheur.engine.history import History


def message(
    status: Status, history: History | None, evaluations: int, standard_error: float
) -> str:
    """The status's own advice, and for a spent budget, whether a larger one would help."""
    if status == Status.BUDGET and history is None:
        return f"{status.advice} Keep a history to learn whether the run converged."
    if status != Status.BUDGET or history is None or history.evaluations[-1] < evaluations:
        return status.advice
    known = np.isfinite(history.value)
    values, spent = history.value[known], history.evaluations[known]
    earlier = values[spent <= 0.9 * evaluations]
    if not len(earlier):
        return status.advice
    # A gain counts if it is more than rounding, and more than the noise of two means.
    eps = np.finfo(values.dtype).eps
    rounding = max(eps**0.75 * abs(values[-1]), eps**1.5 * abs(values[0] - values[-1]))
    if abs(earlier[-1] - values[-1]) > np.fmax(rounding, 3 * standard_error):
        if spent[len(earlier) - 1] < evaluations / 2:  # Too few records to tell when it gained.
            return status.advice
        return "The budget ran out while the value was still improving. Raise evaluations."
    return (
        "The run seems to have converged: the value stood still in the last tenth of the budget. "
        "If it is not good enough, try another key, a larger population or another algorithm."
    )
