"""Advancing compiled runs in rounds, between which Python can watch, save or stop them.

Where a round ends never changes a run's bits.
"""

import dataclasses
import math
import time
from collections.abc import Iterator
from typing import Protocol

ROUND_SECONDS = 0.5
GROWTH = 4


class Runner(Protocol):
    """One run, or several that are at the same generation."""

    done: int
    """The generations so far."""

    @property
    def finished(self) -> bool: ...

    def advance(self, most: int) -> None:
        """Go on for at most so many generations."""


@dataclasses.dataclass
class Pace:
    """How many generations fit in a round, as last measured."""

    generations: float = 1


def rounds(runner: Runner, pace: Pace, deadline: float = math.inf) -> Iterator[None]:
    """Yields after each round, until the runner has finished or one has passed the deadline."""
    while not runner.finished:
        began, before = time.monotonic(), runner.done
        share = min((deadline - began) / ROUND_SECONDS, 1)
        runner.advance(max(int(pace.generations * share), 1))
        ended = time.monotonic()
        measured = (runner.done - before) * ROUND_SECONDS / max(ended - began, 1e-6)
        pace.generations = max(min(GROWTH * pace.generations, measured), 1)
        yield
        if time.monotonic() > deadline:
            return
