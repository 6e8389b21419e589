"""All that one call of an objective gives. No JAX, since workers import it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple


class Evaluation(NamedTuple):
    """What an objective may return in place of a number, so that one simulation gives everything.

    Attributes:
        value: The number to optimise, or one for each of several objectives.
        inequality: One value or a vector, all at most 0 at a feasible point.
        equality: One value or a vector, all within the problem's `tolerance` of 0.
        info: Further outputs by name. Those of the best point reach the result.
    """

    value: Any
    inequality: Any = None
    equality: Any = None
    info: Any = None


CONSTRAINTS = ("inequality", "equality")


def as_evaluation(returned: object) -> Evaluation:
    """What an objective returned, with a dict as its `info`."""
    evaluation = returned if isinstance(returned, Evaluation) else Evaluation(returned)
    info = {} if evaluation.info is None else evaluation.info
    if not isinstance(info, Mapping) or not all(isinstance(name, str) for name in info):
        raise ValueError('An Evaluation\'s info must be a dict by name, as in {"drag": drag}.')
    return evaluation._replace(info={name: v for name, v in info.items() if v is not None})


def given_twice(role: str) -> ValueError:
    """The error for a constraint that comes both from the objective and from its own function."""
    return ValueError(
        f"The objective returns an {role}, and the problem has {role}= too. Return all of them "
        "from one of the two."
    )


def wrong_count(objectives: int, shape: tuple[int, ...], library: str) -> ValueError:
    """The error for an objective that returns values of this `shape` for one candidate."""
    wanted = "one number" if objectives == 1 else f"{objectives} numbers"
    mends = [f"Reduce it, as with {library}.sum."] * (objectives == 1)
    mends += [f"If each is an objective, give objectives={math.prod(shape)}."] * (
        math.prod(shape) > 1
    )
    fault = f"The objective must return {wanted} for one candidate, but returned shape {shape}."
    return ValueError(" ".join([fault, *mends]))
