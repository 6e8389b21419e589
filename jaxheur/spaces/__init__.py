"""Search spaces: how to sample, repair, encode and decode their points."""

from jaxheur.spaces.box import Box
from jaxheur.spaces.discrete import Binary, Permutation
from jaxheur.spaces.mixed import Space
from jaxheur.spaces.parameters import Choice, Int, Real
from jaxheur.spaces.unbounded import Unbounded

__all__ = ["Binary", "Box", "Choice", "Int", "Permutation", "Real", "Space", "Unbounded"]
