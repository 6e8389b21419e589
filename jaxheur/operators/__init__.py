"""The parts that algorithms are made of, under their textbook names."""

from jaxheur.operators.boundary import *  # noqa: F403
from jaxheur.operators.crossover import *  # noqa: F403
from jaxheur.operators.mutation import *  # noqa: F403
from jaxheur.operators.permutation import *  # noqa: F403
from jaxheur.operators.selection import *  # noqa: F403
from jaxheur.operators.survival import *  # noqa: F403
from jaxheur.operators.topology import *  # noqa: F403
