"""One generation, in two halves: propose candidates, then absorb what they scored.

`generation` is the number of generations already evaluated. It is an argument and not part of the
state, so that it stays one number for a whole batch of runs.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from jaxheur.core import draws
from jaxheur.core.algorithm import Algorithm
from jaxheur.core.batching import choose
from jaxheur.core.checks import is_key
from jaxheur.core.evaluation import Evaluation
from jaxheur.core.fitness import Fitness
from jaxheur.core.layout import laid_out, materialize
from jaxheur.core.status import Status
from jaxheur.core.struct import Struct, all_built_in
from jaxheur.core.types import ArrayLike, PyTree
from jaxheur.engine import fronts, memory, ranking, record
from jaxheur.engine.leaders import Leaders
from jaxheur.engine.objective import Objective
from jaxheur.engine.record import Record, Scored, Summary
from jaxheur.engine.scoring import score, values_of
from jaxheur.engine.setup import Setup
from jaxheur.engine.stopping import Observation, Stop

T = TypeVar("T")

_ASK, _TELL, _NOISE, _SPARE = range(4)


class RunState(Struct):
    """The whole state of a run."""

    key: jax.Array
    """The two words of its key."""
    search: PyTree
    """The algorithm's state."""
    record: Record
    first_tolerance: jax.Array | None
    population: tuple[jax.Array, jax.Array] | None
    """The last generation's values and objective values, if the history keeps them."""
    split: tuple[Scored, Scored] | None
    """The best point before the last generation, and that generation, if the history needs them."""
    leaders: Leaders | None
    """The points that a noisy run evaluates again."""

    @property
    def goes_stale(self) -> bool:
        """Whether it has equalities, whose tightening tolerance outdates the algorithm's costs."""
        return self.first_tolerance is not None


class Proposal(NamedTuple):
    """Genomes, all inside the space."""

    x: jax.Array
    lost: jax.Array
    """Which of them replace a proposal of NaN. Those count as failed evaluations."""

    def by_row(self) -> "Proposal":
        """With a flag for each genome, where one may have stood for all."""
        return self._replace(lost=jnp.broadcast_to(self.lost, len(self.x)))


def _key(words: jax.Array, generation: jax.Array | int, purpose: int) -> jax.Array:
    key = jax.random.wrap_key_data(words, impl="threefry2x32")
    return draws.fold(draws.fold(key, generation), purpose)


def run_key(words: jax.Array) -> jax.Array:
    """The words of a run's key, from those of the key that the user gave."""
    return materialize(jax.random.key_data(draws.root(words)))


def propose_first(setup: Setup, key: jax.Array, warm: PyTree = None) -> Proposal:
    """The first genomes: fresh ones, or those that a warm state remembers, with `x0` in front."""
    algorithm, context = setup.at(jnp.zeros((), jnp.int32))
    ask_key = _key(key, 0, _ASK)
    x = (
        algorithm.start(ask_key, context.replace(space=context.space.starting()))
        if warm is None
        else algorithm.remembered(ask_key, warm, context)
    )
    proposal = _repaired(setup, algorithm, x).by_row()
    if setup.x0 is None:
        return proposal
    starts = setup.space.repair(setup.x0), jnp.isnan(setup.x0).any(axis=1)
    pairs = zip(proposal, starts, strict=True)
    return Proposal(*(materialize(rows.at[: len(own)].set(own)) for rows, own in pairs))


def absorb_first(
    setup: Setup, key: jax.Array, x: jax.Array, outcome: Evaluation, warm: PyTree = None
) -> RunState:
    """The state after the first generation."""
    generation = jnp.zeros((), jnp.int32)
    algorithm, context = setup.at(generation)
    first_tolerance = None
    if outcome.equality is not None:
        first_tolerance = ranking.first_tolerance(outcome.equality, setup.tolerance)
    scored, cost, failed = score(setup, generation, x, outcome, first_tolerance)
    tell_key = _key(key, 0, _TELL)
    if warm is None:
        search = algorithm.init(tell_key, x, cost, context)
    else:
        search = algorithm.rescore(tell_key, warm, x, cost, context)
    run = RunState(
        key=key,
        search=jax.tree.map(_definite, search),
        record=record.blank(setup, scored),
        first_tolerance=first_tolerance,
        population=None,
        split=None,
        leaders=Leaders.none(x, scored) if setup.reviews else None,
    )
    memory.require_state(setup, run.search)
    return _recorded(setup, run, generation, x, outcome, scored, failed, is_first=True)


def propose(setup: Setup, run: RunState, generation: jax.Array) -> tuple[Proposal, RunState]:
    """The next genomes."""

    def ask_with(unscheduled: Algorithm) -> tuple[Proposal, PyTree]:
        algorithm, context = setup.replace(algorithm=unscheduled).at(generation, run.goes_stale)
        x, search = algorithm.ask(_key(run.key, generation, _ASK), run.search, context)
        proposal = _repaired(setup, algorithm, x, algorithm._is_spoilt(search))
        return proposal, _like(run.search, search)

    def ask() -> tuple[Proposal, PyTree]:
        shared = setup.algorithms
        proposal, search = shared.apply(ask_with) if shared else ask_with(setup.algorithm)
        return proposal.by_row(), search

    def recall() -> tuple[Proposal, PyTree]:
        algorithm, context = setup.at(generation)
        x = algorithm.remembered(_key(run.key, generation, _ASK), run.search, context)
        return _repaired(setup, algorithm, x).by_row(), run.search

    proposal, search = _unless_stale(setup, run, generation, ask, recall)
    if run.leaders:
        rereads, leader = run.leaders.due(setup, generation)
        x = jnp.where(rereads[:, None], run.leaders.x[leader], proposal.x)
        proposal = Proposal(materialize(x), proposal.lost & ~rereads)
        search = choose(rereads[0], run.search, search)
    return proposal, run.replace(search=search)


def propose_spares(
    setup: Setup, key: jax.Array, run: RunState | None, number: jax.Array
) -> Proposal:
    """Other genomes that `run` might have proposed, or uniform ones. Each `number` has its own."""
    algorithm, key = setup.algorithm, _key(key, number, _SPARE)
    if run is None:
        return _repaired(setup, algorithm, setup.space.starting().sample(key, algorithm.population))
    algorithm, context = setup.at(run.record.generations, run.goes_stale)
    return _repaired(setup, algorithm, algorithm.ask(key, run.search, context)[0])


def absorb(
    setup: Setup,
    run: RunState,
    generation: jax.Array,
    x: jax.Array,
    outcome: Evaluation,
    adopted: bool = False,
) -> RunState:
    """The state after `x` has been evaluated. If `adopted`, some of it was not proposed."""
    algorithm, context = setup.at(generation, run.goes_stale)
    scored, cost, failed = score(setup, generation, x, outcome, run.first_tolerance)
    if run.leaders:
        rereads, _ = run.leaders.due(setup, generation)
        cost = jnp.where(rereads, jnp.inf, cost)
    told = (_key(run.key, generation, _TELL), run.search, x, cost, context)
    search = _unless_stale(
        setup,
        run,
        generation,
        lambda: _like(run.search, (algorithm.adopt if adopted else algorithm.tell)(*told)),
        lambda: _like(run.search, algorithm.rescore(*told)),
    )
    if run.leaders:
        search = choose(rereads[0], run.search, search)
    return _recorded(setup, run.replace(search=search), generation, x, outcome, scored, failed)


def start(setup: Setup, words: jax.Array, warm: PyTree = None) -> RunState:
    """The first generation, evaluated by the traced objective."""
    key = run_key(words)
    proposal = propose_first(setup, key, warm)
    return absorb_first(setup, key, proposal.x, _evaluate(setup, key, 0, proposal), warm)


def step(setup: Setup, run: RunState, generation: jax.Array, keeps_search: bool = True) -> RunState:
    """One more generation, evaluated by the traced objective. A run that has stopped stays put.

    Without `keeps_search`, only its results do, which saves a pass over the algorithm's state.
    """
    proposal, asked = propose(setup, run, generation)
    outcome = _evaluate(setup, run.key, generation, proposal)
    told = absorb(setup, asked, generation, proposal.x, outcome)
    if not setup.rules:
        return told
    if not (
        keeps_search or setup.directions or setup.metrics or setup.algorithm.counts(run.search)
    ):
        run = run.replace(search=told.search)
    return choose(run.record.status == Status.RUNNING, told, run)


def summary(setup: Setup, run: RunState, cause: jax.Array | Status = Status.RUNNING) -> Summary:
    """What the run has come to. A `cause` ends one that is still running."""
    noise = {"standard_error": run.leaders.standard_error} if run.leaders else {}
    found = record.summary(setup, run.record, setup.algorithm.counts(run.search) | noise, cause)
    return fronts.added_to(found, setup, run.search) if setup.directions else found


def _evaluate(
    setup: Setup, key: jax.Array, generation: jax.Array | int, proposal: Proposal
) -> Evaluation:
    noise_key, values = _key(key, generation, _NOISE), values_of(setup, proposal.x)

    def evaluated(objective: Objective | None) -> Evaluation:
        assert objective is not None
        return objective(noise_key, laid_out(values))

    outcome = setup.objectives.apply(evaluated) if setup.objectives else evaluated(setup.objective)
    lost = proposal.lost[:, None] if setup.directions else proposal.lost
    return outcome._replace(value=jnp.where(lost, jnp.nan, outcome.value))


def _repaired(
    setup: Setup, algorithm: Algorithm, x: jax.Array, spoilt: jax.Array | bool = False
) -> Proposal:
    wanted = (algorithm.population, setup.space.dim)
    if jnp.shape(x) != wanted:
        raise ValueError(
            f"{type(algorithm).__name__} proposed genomes of shape {jnp.shape(x)}, not "
            f"(population, dim) = {wanted}."
        )
    # Some built-in algorithms repair their own genomes, which would hide a setting of NaN.
    settings = jax.tree.leaves(algorithm) if all_built_in(algorithm) else []
    sizes = (jnp.abs(setting).sum() for setting in settings if not is_key(setting))
    spoilt = jnp.isnan(sum(sizes, 0.0)) | spoilt
    if settings and algorithm._stays_finite:
        # Searching the genomes would take up to a fifth of a generation.
        return Proposal(materialize(setup.space.repair(x)), spoilt)
    x = materialize(jnp.asarray(x))
    return Proposal(
        materialize(setup.space.repair(x)), materialize(jnp.isnan(x).any(axis=1) | spoilt)
    )


def _definite(leaf: ArrayLike) -> jax.Array:
    """A Python number in a state becomes an array whose type a loop can carry."""
    if isinstance(leaf, jax.Array) and not getattr(leaf, "weak_type", False):
        return leaf
    return jnp.asarray(leaf, jnp.result_type(leaf))


def _like(old: PyTree, new: PyTree) -> PyTree:
    return jax.tree.map(lambda a, b: b if a is b else jnp.asarray(b, a.dtype), old, new)


def _unless_stale(
    setup: Setup,
    run: RunState,
    generation: jax.Array,
    usual: Callable[[], T],
    stale: Callable[[], T],
) -> T:
    if not run.goes_stale:
        return usual()
    chosen: T = lax.cond(ranking.tightens(*setup.clock(generation)), stale, usual)
    return chosen


def _recorded(
    setup: Setup,
    run: RunState,
    generation: jax.Array,
    x: jax.Array,
    outcome: Evaluation,
    scored: Scored,
    failed: jax.Array,
    is_first: bool = False,
) -> RunState:
    if run.leaders:
        leaders, best = run.leaders.after(setup, generation, x, scored, run.record.best)
        account = record.reviewed(setup, run.record, generation, best, failed)
    else:
        leaders = None
        account = record.updated(setup, run.record, generation, scored, failed, is_first)

    def remembered() -> jax.Array:
        algorithm, context = setup.at(generation)
        return algorithm.remembered(_key(run.key, generation, _ASK), run.search, context)

    signed = jnp.where(scored.cost < jnp.inf, setup.sign * scored.value, jnp.inf)
    fitness = Fitness(signed, scored.violation)
    seen = Observation(account.best.cost, fitness, remembered, setup.sign, setup.optimum)
    status, memories = account.status, []
    for rule, memory_before in zip(setup.rules, account.memories, strict=True):
        kept, met = _judged(setup, run, generation, rule, memory_before, seen)
        status = jnp.where(met & (status == Status.RUNNING), jnp.int32(rule.status), status)
        memories.append(kept)
    return run.replace(
        record=account.replace(status=status, memories=tuple(memories)),
        population=(scored.values, outcome.value) if setup.keeps_population else None,
        split=_split(setup, run, generation, scored),
        leaders=leaders,
    )


def _split(
    setup: Setup, run: RunState, generation: jax.Array, scored: Scored
) -> tuple[Scored, Scored] | None:
    if not setup.splits_generations:
        return None
    before = run.record.best.scores()
    return before._replace(cost=jnp.where(generation == 0, jnp.inf, before.cost)), scored.scores()


def _judged(
    setup: Setup,
    run: RunState,
    generation: jax.Array,
    rule: Stop,
    before: PyTree,
    seen: Observation,
) -> tuple[PyTree, jax.Array]:
    """What a stop rule remembers now, and whether it ends the run."""
    kept, met = rule.update(before, seen)
    if rule.watches_progress and run.goes_stale:
        final = ranking.is_final(*setup.clock(generation))
        kept, met = choose(final, kept, rule.init()), met & final
    if not (run.leaders and setup.reviews):
        return kept, met
    # A noisy run stops only after a review, and generations spent on one do not count as a stall.
    if not rule.watches_progress:
        return kept, met & setup.reviews.ends(setup.numbers(generation))
    rereads, _ = run.leaders.due(setup, generation)
    follows_review = setup.reviews.ends(setup.numbers(generation - 1))
    return choose(rereads.any(), before, kept), met & follows_review
