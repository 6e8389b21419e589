"""Frozen dataclasses that are pytrees: sizes are static, numbers are leaves."""

import abc
import dataclasses
import inspect
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self, dataclass_transform

import jax

from jaxheur.core import patches
from jaxheur.core.checks import called_with, plain, unknown, whole, within

Rules = dict[str, Any]
"""What `static`, `size`, `option`, `number` or `part` says about a field."""


def static(default: object = dataclasses.MISSING) -> Any:
    """A field that shapes the program, such as a size. Each value of it compiles anew."""
    return dataclasses.field(default=default, metadata={"static": True})


def size(default: object = dataclasses.MISSING, least: int = 1) -> Any:
    """A static whole number of at least `least`, or None."""
    return dataclasses.field(default=default, metadata={"static": True, "least": least})


def option(*allowed: object) -> Any:
    """A static field that holds one of these values; by default the first."""
    return dataclasses.field(default=allowed[0], metadata={"static": True, "allowed": allowed})


def number(
    default: object = dataclasses.MISSING, low: float = -math.inf, high: float = math.inf
) -> Any:
    """A number in [low, high], a schedule, or None. Any value runs the same compiled program."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def part(family: type["Named"], default: object = dataclasses.MISSING) -> Any:
    """A member of `family`, given as itself, by name, or as a dict with a `type`; or None."""
    return dataclasses.field(default=default, metadata={"family": family})


# Not declared frozen, or mypy would give an inherited `Coefficient` its constructor's type.
@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Subclasses become frozen, keyword-only dataclasses and are registered as pytrees."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _rules: ClassVar[dict[str, Rules]] = {}

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        super().__init_subclass__()
        has_init = "__init__" in vars(cls)
        dataclasses.dataclass(
            frozen=True, kw_only=kw_only, eq=False, repr=False, init=not has_init
        )(cls)
        # A subclass that only changes a default, as in `population: int = 20`, keeps its rules.
        cls._rules = {
            field.name: {**cls._rules.get(field.name, {}), **field.metadata}
            for field in dataclasses.fields(cls)
        }
        _register(cls)
        if is_built_in(cls):
            patches.seal(cls)

    def __post_init__(self) -> None:
        for name, rules in self._rules.items():
            if (value := getattr(self, name)) is not None:
                self._set(**{name: self._checked(name, value, rules)})

    def _checked(self, name: str, value: object, rules: Rules) -> object:
        label = f"{type(self).__name__}.{name}"
        if "least" in rules:
            return whole(label, value, rules["least"])
        if "allowed" in rules and value not in rules["allowed"]:
            if isinstance(rules["allowed"][-1], bool):
                raise ValueError(f"{label} must be True or False, got {value!r}.")
            raise unknown(label, value, filter(None, rules["allowed"]))
        if "family" in rules:
            return rules["family"].build(value, label)
        if "range" in rules:
            value = plain(value)
            if isinstance(value, Mapping):
                value = Schedule.build(value, label)
            if not callable(value) or isinstance(value, Schedule):
                for endpoint in jax.tree.leaves(value):
                    within(label, endpoint, *rules["range"])
            if isinstance(value, list | tuple):
                raise ValueError(f"{label} must be one number, got {value!r}. Sweep it by `grid`.")
        # `inertia=1` must share its program with `inertia=0.7`.
        is_count = self.__dataclass_fields__[name].type in (int, "int")
        return (
            float(value) if type(value) is int and not (is_count or rules.get("static")) else value
        )

    def _set(self, **values: object) -> None:
        """Assign fields while the instance is being built."""
        vars(self).update(values)

    def replace(self, **changes: object) -> Self:
        """A copy with some fields changed, checked like a new one."""
        if strange := changes.keys() - self._rules.keys():
            raise unknown(f"{type(self).__name__} setting", min(strange), self._rules)
        copy = object.__new__(type(self))
        copy._set(**{**vars(self), **changes})
        copy.__post_init__()
        return copy

    def settings(self) -> dict[str, Any]:
        """The fields that are not None."""
        return {name: value for name in self._rules if (value := getattr(self, name)) is not None}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.settings().items())
        return f"{type(self).__name__}({shown})"


def _register(cls: type[Struct]) -> None:
    fixed = [name for name, rules in cls._rules.items() if rules.get("static")]
    moving = [name for name in cls._rules if name not in fixed]
    keys = [jax.tree_util.GetAttrKey(name) for name in moving]

    names, children_of, statics_of = fixed + moving, _getter(moving), _getter(["__class__", *fixed])

    def flatten(node: Struct) -> tuple[tuple[object, ...], tuple[object, ...]]:
        # The class is part of the key: JAX 0.10 can take two look-alike classes for each other.
        return children_of(node), statics_of(node)

    def flatten_with_keys(
        node: Struct,
    ) -> tuple[list[tuple[jax.tree_util.GetAttrKey, object]], tuple[object, ...]]:
        return list(zip(keys, children_of(node), strict=True)), statics_of(node)

    def unflatten(statics: tuple[object, ...], children: Iterable[object]) -> Struct:
        # Skips __init__, since JAX rebuilds trees from tracers and placeholders.
        node = object.__new__(cls)
        vars(node).update(zip(names, (*statics[1:], *children), strict=True))
        return node

    jax.tree_util.register_pytree_with_keys(cls, flatten_with_keys, unflatten, flatten)


def _getter(names: list[str]) -> Callable[[Struct], tuple[object, ...]]:
    """These attributes as a tuple. Every call of a compiled program flattens its arguments."""
    if len(names) > 1:
        return operator.attrgetter(*names)
    return lambda node: (getattr(node, names[0]),) if names else ()


def is_built_in(cls: type) -> bool:
    """Whether a class is jaxheur's own, and so cannot change while a program runs."""
    return cls.__module__.startswith("jaxheur.")


def structs(tree: object) -> Iterator[Struct]:
    """Every Struct in a pytree, outermost first."""
    for node in jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, Struct)):
        if isinstance(node, Struct):
            yield node
            yield from structs([getattr(node, name) for name in node._rules])


def all_built_in(tree: object) -> bool:
    """Whether every Struct in a pytree is of one of jaxheur's own classes."""
    return all(is_built_in(type(node)) for node in structs(tree))


class Named(Struct, abc.ABC):
    """A member of a family that files refer to by name: an operator, schedule or algorithm."""

    aliases: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def type_name(cls) -> str:
        """The class's name in snake case, as files spell it."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def members(cls) -> dict[str, type[Self]]:
        """The built-in members of this family, by name."""
        found: dict[str, type[Self]] = {}
        for child in filter(is_built_in, cls.__subclasses__()):
            if not (child.__name__.startswith("_") or inspect.isabstract(child)):
                found |= dict.fromkeys((child.type_name(), *vars(child).get("aliases", ())), child)
            found |= child.members()
        return found

    @classmethod
    def build(cls, value: object, label: str) -> Self:
        """A member, from itself, its name, or a dict of its `type` and its settings."""
        if isinstance(value, cls):
            return value
        if isinstance(value, type) and issubclass(value, cls):
            raise ValueError(f"{label} is a class; call it, as in {value.__name__}().")
        settings = {"type": value} if isinstance(value, str) else value
        if isinstance(settings, Mapping):
            settings = {
                "type" if _letters(key) == "type" else key: settings[key] for key in settings
            }
        members = cls.members()
        if not isinstance(settings, dict) or "type" not in settings:
            raise ValueError(
                f"{label} must be a jaxheur {cls.__name__}, its name, or a table with a `type`; "
                f"got {value!r}. Known: {', '.join(sorted(members))}."
            )
        member = settings.pop("type")
        if not (isinstance(member, type) and issubclass(member, cls)):
            by_letters = {_letters(name): found for name, found in members.items()}
            if _letters(member) not in by_letters:
                raise unknown(label, member, members)
            member = by_letters[_letters(member)]
        return called_with(member, settings)


def _letters(name: object) -> str:
    """A name without case or separators, so that "Two-Point" matches "two_point"."""
    return re.sub(r"[\s_-]", "", str(name)).lower()


class Schedule(Named):
    """A coefficient that changes over the budget. Algorithms only see its current value."""

    @abc.abstractmethod
    def __call__(self, progress: jax.Array, step: jax.Array) -> jax.Array:
        """The value at `progress` in [0, 1], after `step` earlier updates."""


class Flat(Struct):
    """A pytree that passes in and out of programs without being taken apart each time."""

    structure: Any = static()
    leaves: list[Any]

    @classmethod
    def of(cls, tree: object) -> Self:
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure=structure, leaves=leaves)

    def with_leaves(self, leaves: list[Any]) -> Self:
        """A pytree like it. This is several times quicker than `replace`."""
        copy = object.__new__(type(self))
        copy._set(structure=self.structure, leaves=leaves)
        return copy

    @property
    def tree(self) -> Any:
        return jax.tree.unflatten(self.structure, self.leaves)
