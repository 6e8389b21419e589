"""Everything that a run needs besides its key, checked and in the form of one pytree."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core import precision, schedules
from jaxheur.core.algorithm import Algorithm, Context, RunSpec
from jaxheur.core.checks import is_traced
from jaxheur.core.domain import Domain
from jaxheur.core.struct import Struct, static
from jaxheur.core.tracing import Function
from jaxheur.core.types import Array, Numbers, PyTree
from jaxheur.engine.budget import Budget
from jaxheur.engine.history import Recording, SaveAt
from jaxheur.engine.objective import Objective
from jaxheur.engine.one_of import OneOf
from jaxheur.engine.problem import Problem
from jaxheur.engine.reviews import Reviews
from jaxheur.engine.stopping import Stop, Stops, Target, rules_of

MOST_TARGETS = 1000


class Setup(Struct):
    """The inputs of a run. Two setups with the same structure and shapes share a program.

    Its arrays are typed as a program sees them. Outside one they may be NumPy's.
    """

    objective: Objective | None
    """None where the caller evaluates."""
    space: Domain
    """The space in the algorithm's encoding."""
    algorithm: Algorithm
    rules: tuple[Stop, ...]
    hints: dict[str, jax.Array]
    generations: jax.Array
    evaluations: jax.Array
    optimum: jax.Array
    tolerance: jax.Array
    targets: jax.Array | None
    x0: jax.Array | None
    reviews: Reviews | None
    """None unless the problem is noisy."""
    sign: int = static()
    """-1 when maximising."""
    metrics: dict[str, Function]
    records_population: bool = static()
    keeps_population: bool = static()
    """Whether the last generation stays in the state, for the history or a metric."""
    splits_generations: bool = static()
    """Whether the history reads the best value inside a generation."""
    directions: tuple[bool, ...] | None = static(None)
    """Whether each objective is maximised, if there are several."""
    objectives: OneOf | None = None
    """In a program that several objectives share, this takes the place of `objective`."""
    algorithms: OneOf | None = None
    """In one that several operators share, this asks, and `algorithm` lacks those operators."""

    @property
    def signs(self) -> np.ndarray:
        """What to multiply the values of several objectives by, so that lower is better."""
        return np.where(self.directions or (), -1, 1).astype(np.int8)

    def numbers(self, generation: jax.Array) -> jax.Array:
        """The numbers of a generation's evaluations, counted from 0."""
        population = self.algorithm.population
        return generation * population + np.arange(population, dtype=np.int32)

    def save_at(self, recording: Recording) -> SaveAt:
        """When its snapshots are taken."""
        population = self.algorithm.population
        return recording.save_at(int(self.generations), population, splits=not self.directions)

    def clock(self, generation: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The generations so far and in all, less those that only read noisy points again."""
        if self.reviews is None:
            return generation, self.generations
        searched = functools.partial(self.reviews.searched, population=self.algorithm.population)
        return searched(generation), searched(self.generations)

    def at(self, generation: jax.Array) -> tuple[Algorithm, Context]:
        """The algorithm with its schedules' values, and its context, after so many generations."""
        generation, generations = self.clock(generation)
        step = jnp.maximum(generation - 1, 0)
        progress = (step / jnp.maximum(generations - 2, 1)).astype(precision.real())
        context = Context(
            space=self.space, progress=progress, generation=generation, hints=self.hints
        )
        return schedules.at(self.algorithm, progress, step), context


def checked_algorithm(algorithm: object) -> Algorithm:
    """An `algorithm=` argument, unless it is a class or a name."""
    if not isinstance(algorithm, Algorithm):
        raise ValueError(
            f"algorithm must be an algorithm object, as jh.PSO() is; got {algorithm!r}."
        )
    return algorithm


def spec_of(problem: Problem, algorithm: Algorithm, budget: Budget) -> RunSpec:
    """What `algorithm` is told about a run before it starts."""
    if not checked_algorithm(algorithm).has_front and problem.goals:
        raise ValueError(
            f"{type(algorithm).__name__} is for one objective, and {problem.name!r} has "
            f"{problem.objectives}. Use jh.SMSEMOA(), jh.NSGA2(), jh.NSGA3(), jh.MOEAD() or "
            "jh.SMPSO(), or return one weighted sum."
        )
    if algorithm.needs_bounds and not problem.space.bounded:
        raise ValueError(
            f"{type(algorithm).__name__} needs bounds, and the space is Unbounded. Give it a "
            "jh.Box, or use jh.CMAES(), jh.SNES(), jh.ES(), jh.NelderMead() or jh.TrustRegion()."
        )
    return RunSpec(
        space=algorithm.encoding(problem.space.working()),
        generations=budget.generations,
        evaluations=budget.evaluations,
        hints=frozenset(problem.hints or ()),
        constrained=problem.constrained,
        noisy=bool(problem.noisy),
        objectives=problem.objectives,
    )


def prepare(
    problem: Problem,
    objective: Objective | None,
    algorithm: Algorithm,
    budget: Budget,
    *,
    stop: Stops = None,
    targets: Numbers | None = None,
    x0: PyTree = None,
    recording: Recording | None = None,
) -> Setup:
    """Check the settings of a run, and fill in the defaults."""
    spec = spec_of(problem, algorithm, budget)
    algorithm = algorithm.configure(spec)
    generations, evaluations = budget.counts(algorithm.population)
    rules = rules_of(stop)
    if problem.goals and (targets is not None or any(rule.reads_value for rule in rules)):
        raise ValueError(
            "targets= and stop rules other than VarianceChange read one objective. With several, "
            "end a run early by time_limit=, or by a callback= that reads result.front."
        )
    needs_optimum = any(isinstance(rule, Target) and rule.value is None for rule in rules)
    if problem.optimum is None and (needs_optimum or targets is not None):
        raise ValueError(
            f"{'Target(error=)' if needs_optimum else 'targets='} measures from the optimum, and "
            f"{problem.name!r} has none. Pass optimum= to its Problem."
        )
    if x0 is not None:
        x0 = algorithm.encoding(problem.space).encode(x0)
        check_start_count(len(x0), algorithm)
    # A search on the host has every evaluation at hand, so its state need keep none.
    recording = None if objective is None else recording
    populations = bool(recording and recording.populations)
    arrays: dict[str, PyTree] = {
        "hints": dict(problem.hints or {}),
        "generations": np.int32(generations),
        "evaluations": np.int32(evaluations),
        "optimum": np.nan if problem.optimum is None else problem.optimum * 1.0,
        "tolerance": problem.tolerance,
        "targets": None if targets is None else checked_targets(targets),
        "x0": x0,
    }
    setup = Setup(
        **arrays,
        objective=None,
        space=spec.space,
        algorithm=schedules.traced(algorithm),
        rules=rules,
        reviews=Reviews.of(evaluations, algorithm.population) if problem.noisy else None,
        sign=problem.sign,
        directions=problem.goals.maximize if problem.goals else None,
        metrics={},
        records_population=populations,
        keeps_population=populations,
        splits_generations=bool(recording and recording.evaluations and not problem.goals),
    )
    converted: Setup = precision.arrays(setup)
    return converted.replace(objective=objective)


def check_measurable(setup: Setup) -> None:
    """Raise if the run is noisy, and too short to evaluate its best point again."""
    if setup.reviews is not None and not (setup.reviews.measure < setup.reviews.end).any():
        raise ValueError(
            "A noisy problem's value comes from evaluating its best point again, which takes at "
            "least 2 generations and 10 evaluations. Raise the budget, or lower population."
        )


def check_start_count(count: int, algorithm: Algorithm) -> None:
    """Raise unless this many start points fit in the first population."""
    if count > algorithm.population:
        raise ValueError(
            f"x0 holds {count} points, more than the population of {algorithm.population}. Give "
            "fewer, or raise population."
        )


def checked_targets(targets: object) -> Array:
    """`targets=` as a vector of errors."""
    if is_traced(targets):
        return jnp.atleast_1d(jnp.asarray(targets, precision.real()))
    errors = np.atleast_1d(np.asarray(targets))
    usable = errors.dtype.kind in "fiu" and errors.ndim == 1 and 0 < errors.size <= MOST_TARGETS
    if not usable or not (np.isfinite(errors) & (errors >= 0)).all():
        raise ValueError(
            f"targets must be 1 to {MOST_TARGETS} errors of at least 0, as in [1e-2, 1e-4]; got "
            f"{targets!r}."
        )
    return errors.astype(float)


def with_archive(algorithm: Algorithm, archive: int | None) -> Algorithm:
    """The algorithm with an `archive=` argument as its setting."""
    if archive is not None and not algorithm.has_front:
        raise ValueError("archive= is for the front of a problem with several objectives.")
    return algorithm if archive is None else algorithm.replace(archive=archive)
