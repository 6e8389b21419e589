"""Objectives that JAX cannot trace."""

import dataclasses
from collections.abc import Callable

from jaxheur.core.checks import whole, within
from jaxheur.engine.problem import ROLES, Problem, Untraced


@dataclasses.dataclass(frozen=True, eq=False)
class PythonObjective(Untraced):
    """Any Python function, as an objective or a constraint. It gets plain Python or NumPy values.

    An exception is a failed evaluation. Unless the problem is `noisy`, a search never calls it
    twice for one candidate.

    Args:
        function: Takes one candidate and returns one number.
        n_jobs: How many candidates are evaluated at once, through joblib; -1 is all cores. By
            default one, or what `joblib.parallel_config` says, as for its Dask backend.
        asynchronous: A free worker gets its next candidate at once, and does not wait for the
            slowest of a generation. Results then depend on the order in which calls finish.
        batch: The function takes all new candidates of a generation at once, stacked along a first
            axis, and returns a number for each.
        timeout: Seconds after which a call is killed and has failed. Calls then run in a child
            process.
        version: Vouches for stored evaluations while it and the function's own source stay the
            same. Without one, a search that resumes calls the function at four stored points, and
            goes on only if it gives the same values.
    """

    function: Callable[..., object]
    _: dataclasses.KW_ONLY
    n_jobs: int | None = None
    asynchronous: bool = False
    batch: bool = False
    timeout: float | None = None
    version: str | int | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError(f"PythonObjective takes a function, got {self.function!r}.")
        if self.n_jobs is not None:
            object.__setattr__(self, "n_jobs", whole("n_jobs", self.n_jobs, -4096, 4096))
        if self.n_jobs == 0:
            raise ValueError("n_jobs must not be 0. Give a number of workers, or -1 for all cores.")
        if self.batch and self.n_jobs not in (None, 1):
            raise ValueError("batch=True makes one call a generation, so leave out n_jobs.")
        if self.batch and self.asynchronous:
            raise ValueError("batch=True makes one call a generation, so leave out asynchronous.")
        if self.timeout is not None:
            within("timeout", self.timeout, low=1e-3)

    @property
    def __name__(self) -> str:
        return getattr(self.function, "__name__", "<lambda>")

    def __call__(self, *arguments: object, **keywords: object) -> object:
        return self.function(*arguments, **keywords)


def is_asynchronous(problem: Problem) -> bool:
    """Whether one of its functions asks for that."""
    return any(function.asynchronous for function in functions_of(problem).values())


def functions_of(problem: Problem) -> dict[str, PythonObjective]:
    """The problem's functions by role, each as a `PythonObjective`."""
    return {
        role: function if isinstance(function, PythonObjective) else PythonObjective(function)
        for role in ROLES
        if (function := getattr(problem, role)) is not None
    }
