"""The parameters that a `Space` is made of."""

import copy
import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping, MutableMapping, MutableSequence, MutableSet, Set
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import is_traced, plain, whole, within
from jaxheur.core.domain import MOST_GENES
from jaxheur.core.types import Array, PyTree, Shape
from jaxheur.spaces.bounds import check_bounds, check_inside, floats
from jaxheur.spaces.steps import Steps, last_level
from jaxheur.spaces.when import When, WhenLike, keywords

_MUTABLE = (np.ndarray, MutableMapping, MutableSequence, MutableSet)


@dataclasses.dataclass(frozen=True, repr=False, init=False)
class _Range:
    lower: float
    upper: float
    log: bool
    step: float | None
    shape: Shape
    when: When | None
    steps: Steps | None = dataclasses.field(init=False)
    """How its levels become values, if it has a `step`."""
    levels: tuple[float, float] = dataclasses.field(init=False)
    """The range that is searched: its bounds, or with a `step` the counts of steps."""

    def __init__(
        self,
        lower: float,
        upper: float,
        log: bool = False,
        *,
        step: float | None = None,
        shape: int | Shape = (),
        when: WhenLike = None,
    ) -> None:
        name = type(self).__name__
        lower = self._number(f"{name}: the lower bound", lower)
        upper = self._number(f"{name}: the upper bound", upper)
        check_bounds(name, lower, upper)
        if log and lower <= 0:
            raise ValueError(
                f"{name}: log=True needs a positive lower bound, got {lower}. Use a small "
                "positive one, or log=False."
            )
        if step is not None:
            step = self._number(f"{name}: step", step)
            if step <= 0:
                raise ValueError(f"{name}: step must be positive, got {step}.")
            if isinstance(self, Int):
                step = None if step == 1 else step
            elif max(abs(lower), abs(upper)) >= 2**50 * step:
                raise ValueError(f"{name}: step={step} is lost in rounding. Leave it out.")
            else:  # Through text, so that a float32's 0.1 stays 0.1.
                lower, upper, step = (float(str(n)) for n in (lower, upper, step))
        if log and step:
            raise ValueError(f"{name} takes log=True or step=, not both. List values as a Choice.")
        vars(self).update(lower=lower, upper=upper, log=log, step=step)
        vars(self).update(shape=_shape(name, shape), when=When.of(name, when))
        vars(self).update(
            steps=Steps.of(lower, upper, step) if step else None,
            levels=(0, last_level(lower, upper, step)) if step else (lower, upper),
        )

    def _number(self, label: str, number: float) -> float:
        within(label, number)
        if np.ndim(number):
            raise ValueError(f"{label} must be one number, got {number!r}. A vector is a Box.")
        return plain(number)

    def levels_of(self, value: object) -> list[int]:
        """The level of a whole number or a step, in a list that is empty if it has none."""
        if not isinstance(value, numbers.Real) or not abs(value) < 1e308:  # type: ignore[operator]
            return []
        level = np.round((self.steps or Steps()).levels(np.array(float(value))))
        is_inside = self.levels[0] <= level <= self.levels[1]
        return [int(level)] if is_inside and self._is_level(np.array(float(value))) else []

    def candidate(self, name: str, values: Array) -> PyTree:
        """Its entry in a candidate."""
        if isinstance(self, Int):
            values = values.astype(int)
        elif not isinstance(values, jax.Array):  # In float32, a step is only near what was typed.
            values = self._snapped(values) if self.step else values.copy()
        return values if values.ndim or isinstance(values, jax.Array) else values.item()

    def values_of(self, label: str, given: object, least: Array, most: Array) -> Array:
        """Its entry in a start point, as values. Raises if that is outside these levels."""
        values = floats(label, given)
        if values.shape != self.shape:
            wanted = f"have the shape {self.shape}" if self.shape else "be one number"
            raise ValueError(f"{label} must {wanted}; list several points as dicts.")
        if not is_traced(values) and self.step:
            if not all(map(self.levels_of, np.unique(values).tolist())):
                raise ValueError(f"{label} is outside the space: {values} is no step of {self!r}.")
        elif not self.step:
            check_inside(label, values[None], least, most)
            if isinstance(self, Int) and not is_traced(values) and not self._is_level(values):
                raise ValueError(f"{label} must be a whole number, got {values}.")
        return values

    def _snapped(self, values: Array) -> np.ndarray:
        steps = self.steps or Steps()
        return np.asarray(steps.values(np.round(steps.levels(np.asarray(values, float)))))

    def _is_level(self, values: Array) -> bool:
        slack = 0 if isinstance(self, Int) else 1e-6 * np.maximum(np.abs(values), self.step or 0)
        return bool((np.abs(self._snapped(values) - values) <= slack).all())

    def __repr__(self) -> str:
        more = keywords(step=self.step, shape=self.shape, when=self.when)
        bounds = f"lower={self.lower!r}, upper={self.upper!r}, log={self.log!r}"
        return f"{type(self).__name__}({bounds}{more})"


class Real(_Range):
    """A real number between inclusive bounds; with `log`, uniform in its logarithm.

    With `step` it is `lower` plus a whole number of steps, and with `shape` an array of such
    numbers. With `when`, it exists only while other parameters have the options named there.
    """


class Int(_Range):
    """A whole number between inclusive bounds; with `log`, uniform in its logarithm.

    `step`, `shape` and `when` are as for `Real`.
    """

    def _number(self, label: str, number: float) -> float:
        return whole(label, number, least=-(2**52), most=2**52)


class Choice:
    """One of several options, which have no order. `shape` and `when` are as for `Real`.

    A traced objective gets a numeric option's value. For other options it needs `index=True`, and
    gets the option's position. Python objectives and results always have the option itself.
    """

    lower, log = 0, False

    def __init__(
        self,
        options: Iterable[object],
        index: bool = False,
        *,
        shape: int | Shape = (),
        when: WhenLike = None,
    ) -> None:
        if isinstance(options, str | bytes | Set | Mapping) or not isinstance(options, Iterable):
            raise ValueError(f"Choice takes a list of options, got {options!r}.")
        if isinstance(options, np.ndarray | jax.Array):
            options = options.tolist()
        self.options: tuple[Any, ...] = tuple(options)
        self.index, self.shape, self.when = index, _shape("Choice", shape), When.of("Choice", when)
        self.upper = len(self.options) - 1
        self.levels = 0, self.upper
        if not self.options:
            raise ValueError("Choice needs at least one option.")

    def candidate(self, name: str, values: Array) -> PyTree:
        """The option at a position, or an array of them. Data is copied, so it may be changed."""
        position = values.astype(int)
        if is_traced(position):
            if self.index:
                return position
            if not all(isinstance(plain(option), numbers.Real) for option in self.options):
                raise ValueError(
                    f"JAX cannot trace the options of {name!r}. Pass Choice(..., index=True) to "
                    "get the option's position, or wrap the objective in jh.PythonObjective."
                )
            return jnp.asarray(np.array([plain(option) for option in self.options]))[position]
        if np.ndim(position) == 0:
            return _copied(self.options[int(position)])
        if self.shape and all(isinstance(o, int | float | np.number) for o in self.options):
            return np.array(self.options)[np.asarray(position)]
        chosen = (_copied(self.options[at]) for at in np.ravel(position))
        return np.fromiter(chosen, object).reshape(np.shape(position))

    def levels_of(self, option: Any) -> list[int]:
        """The positions at which `option` stands."""
        # True equals 1, so look for the same type first.
        for strict in (True, False):
            found = [
                position
                for position, known in enumerate(self.options)
                if (type(known) is type(option) or not strict) and _same(known, option)
            ]
            if found:
                break
        return found

    def values_of(self, label: str, given: Any, least: Array, most: Array) -> Array:
        """Its entry in a start point, as positions. Raises if that holds anything but options."""
        entries = [given]
        for length in self.shape:
            if not all(_length(entry) == length for entry in entries):
                raise ValueError(f"{label} must have the shape {self.shape}, got {given!r}.")
            entries = [] if is_traced(given) else [item for entry in entries for item in entry]
        if is_traced(given):
            given = jnp.asarray(given)
            if not self.index:
                given = jnp.abs(jnp.asarray(self.options) - given[..., None]).argmin(axis=-1)
            return floats(label, given.reshape(self.shape))
        positions = [self.levels_of(entry) for entry in entries]
        for entry in (entry for entry, found in zip(entries, positions, strict=True) if not found):
            raise ValueError(f"{label} is outside the space: {entry!r} is not in {self.options}.")
        return np.array([found[0] for found in positions], float)

    def __repr__(self) -> str:
        more = keywords(index=self.index, shape=self.shape, when=self.when)
        return f"Choice({list(self.options)!r}{more})"

    # Options need not be hashable, but a pytree's static fields must be.
    def __hash__(self) -> int:
        return hash((self.upper, self.index))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Choice) and repr(self) == repr(other))


def _shape(owner: str, shape: int | Shape) -> Shape:
    lengths = shape if isinstance(shape, list | tuple) else [] if shape is None else [shape]
    checked = tuple(whole(f"{owner}: shape", length, most=MOST_GENES) for length in lengths)
    whole(f"{owner}: the number of variables", math.prod(checked), most=MOST_GENES)
    whole(f"{owner}: the number of axes", len(checked), least=0, most=16)
    return checked


def _length(entry: object) -> int | None:
    if isinstance(entry, np.ndarray | jax.Array):
        return len(entry) if entry.ndim else None
    return len(entry) if isinstance(entry, list | tuple) else None


def _same(known: Any, option: Any) -> bool:
    if isinstance(known, str | int) and isinstance(option, str | int):  # NumPy is slow on these.
        return known == option
    return known is option or np.array_equal(known, option)


def _copied(option: object) -> object:
    """Containers and arrays are copied. Other objects, such as models, stay themselves."""
    if isinstance(option, list | tuple) and type(option) in (list, tuple):
        return type(option)(map(_copied, option))
    if type(option) is dict:
        return {key: _copied(value) for key, value in option.items()}
    return copy.copy(option) if isinstance(option, _MUTABLE) else option


Parameter = Real | Int | Choice
