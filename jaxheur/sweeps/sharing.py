"""Which jobs share a program: those that differ in their objective or in the operators that ask.

Compiling then costs the sum of the objectives and the operators, and not their product.
"""

import collections
from collections.abc import Hashable, Iterable
from typing import NamedTuple, Self

import jax

from jaxheur.core import backend
from jaxheur.core.checks import is_key
from jaxheur.engine import compiling, memory
from jaxheur.engine.objective import Objective
from jaxheur.engine.one_of import Signature, signature
from jaxheur.engine.outline import evaluation_cost, outcome_shapes, users_code, without_operators
from jaxheur.engine.setup import Setup
from jaxheur.sweeps.loop_form import Loop

MOST_BRANCHES = 32
NEGLIGIBLE_WORK = 10_000
LARGEST_SHARED_BYTES = 2**20
"""Each call passes room for every objective's data, so one with more gets its own program."""


class Member(NamedTuple):
    """A setup, taken apart into what a program chooses between and what it does not."""

    setup: Setup
    loop: Loop
    frame: Hashable
    """Setups with the same frame can share a program."""
    objective: Signature | None
    algorithm: Signature | None
    """Each is None where the frame includes it."""

    @classmethod
    def of(cls, setup: Setup, loop: Loop) -> Self:
        # On an accelerator the host would wait for the device at each branch.
        objective, algorithm, frame = None, None, setup
        # A pool is NumPy's, which has no keys.
        has_keys = any(map(is_key, jax.tree.leaves((setup.objective, setup.algorithm))))
        if backend.on_cpu() and setup.objective is not None and not has_keys:
            if _can_branch(setup.objective, setup.algorithm.population):
                objective, frame = signature(setup.objective), frame.replace(objective=None)
            if (bare := without_operators(setup.algorithm)) is not setup.algorithm:
                algorithm, frame = signature(setup.algorithm), frame.replace(algorithm=bare)
        traced = signature((frame, outcome_shapes(setup))), users_code(setup), bool(algorithm)
        options = tuple(compiling.options(setup, is_block=True).items())
        key = traced, backend.platform(), options, loop
        return cls(setup, loop, key, objective, algorithm)


def families(members: Iterable[tuple[Member, Hashable]]) -> list[list[int]]:
    """The positions of the members that share each program. Each comes with its block's form."""
    numbers: dict[Hashable, dict[Signature | None, int]] = collections.defaultdict(dict)
    found = collections.defaultdict(list)
    for position, (member, block) in enumerate(members):
        key: list[Hashable] = [member.frame, block]
        for role, own in enumerate([member.objective, member.algorithm]):
            known = numbers[member.frame, block, role]
            key.append(known.setdefault(own, len(known)) // MOST_BRANCHES)
        found[tuple(key)].append(position)
    return list(found.values())


def _can_branch(objective: Objective, population: int) -> bool:
    """XLA moves the work that needs no candidate out of the loop, but not out of a branch."""
    one, all_of_them = objective.cost_estimate.work, evaluation_cost(objective, population).work
    fixed = (population * one - all_of_them) / max(population - 1, 1)
    is_slight = fixed <= max(all_of_them / 4, NEGLIGIBLE_WORK)
    return is_slight and memory.tree_bytes(objective) <= LARGEST_SHARED_BYTES
