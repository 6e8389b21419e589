"""The `when=` argument of a parameter or a nested space."""

import collections
from collections.abc import Mapping

WhenLike = Mapping[str, object] | None
"""For each of some parameters, the option or the list of options under which a part exists."""


class When(collections.UserDict[str, object]):
    """A `when=` argument. Options need not be hashable, but a pytree's static fields must be."""

    @classmethod
    def of(cls, owner: str, given: object) -> "When | None":
        if given is None:
            return None
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise ValueError(
                f'{owner}: when must be a dict of options by name, as in {{"kernel": "poly"}}; '
                f"got {given!r}."
            )
        return cls(given) or None

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)


class Levels(tuple[int, ...]):
    """Options in a `when=` by their levels. Stores keep these, as objects may be saved alike."""

    def __repr__(self) -> str:
        return f"Levels({list(self)})"


def keywords(**given: object) -> str:
    """The end of a repr: the keyword arguments that are in use."""
    return "".join(f", {name}={value!r}" for name, value in given.items() if value)
