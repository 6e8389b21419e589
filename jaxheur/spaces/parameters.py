"""The parameters that a `Space` is made of."""

import copy
import dataclasses
import numbers
from collections.abc import Iterable, Mapping, MutableMapping, MutableSequence, MutableSet, Set
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import is_traced, plain, whole, within
from jaxheur.core.types import Array
from jaxheur.spaces.bounds import check_bounds

_MUTABLE = (np.ndarray, MutableMapping, MutableSequence, MutableSet)


@dataclasses.dataclass(frozen=True)
class _Range:
    lower: float
    upper: float
    log: bool = False

    def __post_init__(self) -> None:
        name = type(self).__name__
        for side in ("lower", "upper"):
            within(label := f"{name}: the {side} bound", bound := getattr(self, side))
            if np.ndim(bound):
                raise ValueError(f"{label} must be one number, got {bound!r}. A vector is a Box.")
            object.__setattr__(self, side, plain(bound))
        check_bounds(name, self.lower, self.upper)
        if self.log and self.lower <= 0:
            raise ValueError(
                f"{name}: log=True needs a positive lower bound, got {self.lower}. Use a small "
                "positive one, or log=False."
            )


class Real(_Range):
    """A real number between inclusive bounds; with `log`, uniform in its logarithm."""


class Int(_Range):
    """A whole number between inclusive bounds; with `log`, uniform in its logarithm."""

    def __post_init__(self) -> None:
        for side in ("lower", "upper"):
            whole(f"Int: the {side} bound", getattr(self, side), least=-(2**52), most=2**52)
        super().__post_init__()


class Choice:
    """One of several options, which have no order.

    A traced objective gets a numeric option's value. For other options it needs `index=True`, and
    gets the option's position. Python objectives and results always have the option itself.
    """

    lower, log = 0, False

    def __init__(self, options: Iterable[object], index: bool = False) -> None:
        if isinstance(options, str | bytes | Set | Mapping) or not isinstance(options, Iterable):
            raise ValueError(f"Choice takes a list of options, got {options!r}.")
        if isinstance(options, np.ndarray | jax.Array):
            options = options.tolist()
        self.options: tuple[Any, ...] = tuple(options)
        self.index = index
        self.upper = len(self.options) - 1
        if not self.options:
            raise ValueError("Choice needs at least one option.")

    def option(self, name: str, position: Array) -> object:
        """The option at `position`, or an array of them. Data is copied, so it may be changed."""
        if is_traced(position):
            values = [plain(option) for option in self.options]
            if self.index:
                return position
            if not all(isinstance(value, numbers.Real) for value in values):
                raise ValueError(
                    f"JAX cannot trace the options of {name!r}. Pass Choice(..., index=True) to "
                    "get the option's position, or wrap the objective in jh.PythonObjective."
                )
            return jnp.asarray(np.array(values))[position]
        if np.ndim(position) == 0:
            return _copied(self.options[int(position)])
        chosen = (_copied(self.options[at]) for at in np.ravel(position))
        return np.fromiter(chosen, object).reshape(np.shape(position))

    def position(self, name: str, option: Any) -> object:
        """Where `option` stands among the options."""
        if is_traced(option):
            return option if self.index else jnp.abs(jnp.asarray(self.options) - option).argmin()
        # True equals 1, so look for the same type first.
        for strict in (True, False):
            for position, known in enumerate(self.options):
                comparable = type(known) is type(option) or not strict
                if known is option or (comparable and np.array_equal(known, option)):
                    return position
        raise ValueError(f"x0[{name!r}] is outside the space: {option!r} is not in {self.options}.")

    def __repr__(self) -> str:
        return f"Choice({list(self.options)!r}{', index=True' if self.index else ''})"

    # Options need not be hashable, but a pytree's static fields must be.
    def __hash__(self) -> int:
        return hash((self.upper, self.index))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Choice) and repr(self) == repr(other))


def _copied(option: object) -> object:
    """Containers and arrays are copied. Other objects, such as models, stay themselves."""
    if isinstance(option, list | tuple) and type(option) in (list, tuple):
        return type(option)(map(_copied, option))
    if type(option) is dict:
        return {key: _copied(value) for key, value in option.items()}
    return copy.copy(option) if isinstance(option, _MUTABLE) else option


Parameter = Real | Int | Choice
