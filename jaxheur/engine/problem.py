"""What to optimise."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np

from jaxheur.core.checks import plain, within
from jaxheur.core.domain import Domain
from jaxheur.core.evaluation import CONSTRAINTS
from jaxheur.core.goals import Goals
from jaxheur.core.types import Key, Numbers, PyTree
from jaxheur.engine import direct_call
from jaxheur.spaces import Box, Choice, Int, Real, Space
from jaxheur.spaces.mixed import is_conditional

ROLES = ("objective", *CONSTRAINTS)
SpaceLike: TypeAlias = Domain | Mapping[str, Real | Int | Choice] | Numbers
"""A space, a dict of parameters, or SciPy's (lower, upper) pairs."""


class Untraced:
    """A function that is called in Python. `PythonObjective` is the one kind."""


@dataclasses.dataclass(frozen=True)
class Origin:
    """What is known of a problem besides its arguments, mostly if it is built in."""

    recipe: Mapping[str, object] | None = None
    """The `type` (a function of `jh.problems`) and the plain arguments that make it again."""
    columns: Mapping[str, int | float | str] = dataclasses.field(default_factory=dict)
    """Further columns for a sweep's table."""
    precision: str | None = None
    """The precision without which its values are wrong."""
    targets: tuple[float, ...] | None = None
    """The errors whose first hits a sweep records by default."""
    is_instance: bool = False
    """Whether its optimum, hints and columns are facts about its `args`, and about no others."""
    returns_constraints: bool = False
    """Whether tracing has shown that the objective's `Evaluation` has constraints."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """An objective over a space.

    Args:
        objective: Takes one candidate and returns a number for each objective, or an
            `Evaluation`. NaN is a failed evaluation.
        space: A `Box`, `Binary`, `Permutation` or `Space`, or SciPy's (lower, upper) pairs.
        objectives: How many numbers the objective returns. For several, a run finds a front.
        maximize: Look for the highest value. With several objectives it may be a list.
        args: Data. The functions are then called as `f(x, args)`, and new data of the same shape
            compiles nothing.
        inequality: Returns one value or a vector, all at most 0 at a feasible point.
        equality: Returns one value or a vector, all within `tolerance` of 0 at a feasible point.
        noisy: The objective also takes `key=`, a JAX key that is new for each evaluation.
        optimum: The best known value, from which errors are measured.
        reference: With several objectives, the worst values that count toward a hypervolume.
        pareto_front: With several objectives, known optimal values, from which IGD+ is measured.
        hints: Arrays that an algorithm may use, such as a tour's `distances`. One that is also in
            `args` follows them, through `replace` and a sweep's `cases`.
        name: What tables call it; by default the objective's name.
    """

    objective: Callable[..., object]
    space: Domain
    _: dataclasses.KW_ONLY
    objectives: int = 1
    maximize: bool | Sequence[bool] = False
    args: PyTree = None
    inequality: Callable[..., object] | None = None
    equality: Callable[..., object] | None = None
    tolerance: float = 1e-4
    noisy: bool = False
    optimum: float | None = None
    reference: Numbers | None = None
    pareto_front: Numbers | None = None
    hints: Mapping[str, PyTree] | None = None
    name: str | None = None
    origin: Origin = Origin()

    def __post_init__(self) -> None:
        object.__setattr__(self, "space", as_space(self.space))
        for role in ROLES:
            function = getattr(self, role)
            if not callable(function) and (function is not None or role == "objective"):
                raise ValueError(f"{role} must be one function of a candidate, got {function!r}.")
        if not isinstance(self.hints, Mapping | None):
            raise ValueError('hints must be a dict of arrays, as in {"distances": matrix}.')
        if self.goals and (self.noisy or self.optimum is not None):
            raise ValueError(
                "With several objectives a problem takes neither noisy= nor optimum=. Average the "
                "noise inside the objective, and give known optimal values as pareto_front=."
            )
        if self.optimum is not None:
            within("optimum", self.optimum)
        within("tolerance", self.tolerance, low=1e-30)
        vars(self).update(optimum=plain(self.optimum), tolerance=plain(self.tolerance))
        if type(self.args) is tuple:
            vars(self).update(args=_as_one_argument(self.objective, self.args))
        if self.name is None:
            name = getattr(self.objective, "__name__", "<lambda>")
            object.__setattr__(self, "name", "problem" if name == "<lambda>" else name)

    @functools.cached_property
    def goals(self) -> Goals | None:
        """What it says of its objectives, if there are several."""
        return Goals.of(self.objectives, self.maximize, self.reference, self.pareto_front)

    @property
    def sign(self) -> int:
        """-1 if its one objective is maximised, and else 1."""
        return -1 if not self.goals and self.maximize else 1

    @property
    def constrained(self) -> bool:
        """Whether it has an inequality or an equality."""
        is_given = self.inequality is not None or self.equality is not None
        return is_given or self.origin.returns_constraints

    @property
    def hosted(self) -> bool:
        """Whether it is evaluated in Python, as it is if any of its functions must be."""
        return any(isinstance(getattr(self, role), Untraced) for role in ROLES)

    def replace(self, **changes: Any) -> "Problem":
        """A copy with some arguments changed."""
        problem = self.on(changes["args"]) if "args" in changes else self
        origin = dataclasses.replace(problem.origin, recipe=None)
        return dataclasses.replace(problem, **{"origin": origin, **changes})

    def on(self, args: PyTree) -> "Problem":
        """The problem on one of a sweep's cases, without what held only for its own `args`."""
        hints, origin = self.hints_in(args), self.origin
        if not origin.is_instance:
            return dataclasses.replace(self, args=args, hints={**(self.hints or {}), **hints})
        if (shapes := jax.tree.map(np.shape, self.args)) != jax.tree.map(np.shape, args):
            raise ValueError(f"New args for {self.name!r} must be arrays of the shape {shapes}.")
        origin = dataclasses.replace(origin, columns={}, targets=None)
        return dataclasses.replace(self, args=args, hints=hints, optimum=None, origin=origin)

    def hints_in(self, args: PyTree) -> dict[str, PyTree]:
        """The hints that are part of this problem's `args`, as they stand in these."""
        given = dict(jax.tree.leaves_with_path(args))
        return {
            name: given[path]
            for path, leaf in jax.tree.leaves_with_path(self.args)
            for name, hint in (self.hints or {}).items()
            if hint is leaf and np.ndim(hint) and path in given
        }

    def __call__(self, x: PyTree, **key: Key) -> PyTree:
        """The objective at `x`, with this problem's `args`, in the precision of a run."""
        if is_conditional(space := self.space) and not self.hosted:
            x = space.filled(x)
        inputs = (x,) if self.args is None else (x, self.args)
        function = functools.partial(self.objective, **key) if key else self.objective
        if self.hosted:
            return function(*inputs)
        return direct_call.call(function, inputs)

    def __repr__(self) -> str:
        several = f", objectives={self.objectives}" if self.goals else ""
        maximize = f", maximize={self.maximize}" if np.any(self.maximize) else ""
        return f"Problem({self.name!r}, {self.space!r}{several}{maximize})"


def _as_one_argument(
    objective: Callable[..., object], args: tuple[object, ...]
) -> tuple[object, ...] | None:
    """SciPy unpacks a tuple of `args`, and here it is one argument. Tells the two apart."""
    try:
        parameters = inspect.signature(getattr(objective, "function", objective)).parameters
    except ValueError:  # A built-in function may have no signature.
        return args
    positional = [p for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    needed = [p.name for p in positional if p.default is p.empty and p.name != "key"][1:]
    if len(needed) > 1:
        raise ValueError(
            f"args is passed as one argument, and the objective takes {len(needed)} after x. "
            f"Define it as f(x, args), and begin with `{', '.join(needed)} = args`."
        )
    return args if args or needed else None


def as_space(space: object) -> Domain:
    """A space, from itself, a dict of parameters or SciPy's form of bounds."""
    if isinstance(space, Domain):
        if when := getattr(space, "when", None):
            raise ValueError(f"when={when} is for a part of a jh.Space, not for a whole space.")
        return space
    return Space(space) if isinstance(space, Mapping) else Box.from_pairs(space)
