"""What to tell a user about how a run ended."""

from typing import Any

import numpy as np

from jaxheur.core.status import Status
from jaxheur.engine.history import History


def advice(status: Status, history: History | None, standard_error: Any) -> str:
    """The status's own advice, and for a spent budget, whether a larger one would help."""
    if status != Status.BUDGET or history is None:
        return status.advice
    known = np.isfinite(history.value)
    values, spent = history.value[known], history.evaluations[known]
    earlier = values[spent <= 0.9 * history.evaluations[-1]]
    if not len(earlier):
        return status.advice
    # A gain counts if it is more than rounding, and more than the noise of two means.
    eps = np.finfo(values.dtype).eps
    rounding = max(eps**0.75 * abs(values[-1]), eps * abs(values[0] - values[-1]))
    if abs(earlier[-1] - values[-1]) > np.fmax(rounding, 3 * standard_error):
        return "The budget ran out while the value was still improving. Raise it."
    return (
        "The value had settled before the last tenth of the budget. If it is not good enough, "
        "try restarts, a larger population or another algorithm."
    )
