"""Objectives and operators share programs, and no run can tell."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.sweeps import sharing
from jaxheur.sweeps.plan import plan
from jaxheur.sweeps.request import Request
from jaxheur.sweeps.tasks import cut

DIM = 6
BOX = jh.Box(-5, 5, dim=DIM)
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(DIM, DIM)))[0]
PROBLEMS = [
    jh.problems.griewank(DIM, shift=30),
    jh.problems.schwefel(DIM),
    jh.Problem(lambda x: jnp.sum(jnp.sort(TURN @ (x - 1.3)) ** 2 / 3), BOX, name="turned"),
    jh.Problem(lambda x, at: jnp.abs(x * jnp.exp(at) + 0.3).sum(), BOX, args=TURN[0], name="data"),
]


class Jitter(jh.operators.Mutation):
    def __call__(self, key, x, space):
        return 0.9 * x + TURN[1] / 7 * jax.random.normal(key, x.shape)


def programs(*arguments, **options):
    """How many a sweep would compile."""
    request = Request.of(*arguments, **{"seeds": 4, "generations": 10} | options)
    with request.working():
        work = [(group, group.rows(request.case_count, request.seeds)) for group in plan(request)]
        return len({id(task.group.job.program) for task in cut(work, 1)})


def assert_each_replays_alone(runs, seeds):
    # A replay has a program to itself, and warns if it differs.
    for row in range(1, len(runs.table), seeds):
        np.testing.assert_array_equal(runs.replay(row).x, runs.x[row])


def test_a_study_compiles_once_for_each_population(compilations):
    grid = {"population": [13, 37], "topology": ["global", "ring", "von_neumann"]}
    with compilations() as compiled:
        runs = jh.sweep(PROBLEMS, jh.PSO(), grid=grid, seeds=3, generations=10)
    assert len(compiled) == 2
    assert runs.table["value"].nunique() > 60  # Of 72; a few never improve on their start.
    for row, name in enumerate(runs.table["problem"]):
        [problem] = [problem for problem in PROBLEMS if problem.name == name]
        assert runs.table["value"][row] == pytest.approx(problem(runs.x[row]), rel=1e-9)


@pytest.mark.parametrize("population", [12, 40])
def test_shared_swarms_have_the_bits_that_each_has_alone(population, precision):
    pairs = {"global": "clip", "ring": "reflect", "random": "resample"}
    algorithms = [jh.PSO(population=population, topology=t, boundary=b) for t, b in pairs.items()]
    algorithms = [swarm.replace(inertia=jh.schedules.Linear(0.9, 0.4)) for swarm in algorithms]
    assert programs(PROBLEMS, algorithms) == 1
    runs = jh.sweep(PROBLEMS, algorithms, seeds=2, generations=60)
    for problem, algorithm in zip([0, 1, 2, 3], [0, 1, 2, 0], strict=True):
        row = 2 * (3 * problem + algorithm)
        alone = jh.sweep(PROBLEMS[problem], algorithms[algorithm], seeds=2, generations=60)
        np.testing.assert_array_equal(alone.x, runs.x[row : row + 2])


def test_shared_operators_replay_alone_with_their_own_numbers():
    grid = [
        {"selection": "roulette", "crossover": "one_point", "mutation": "polynomial"},
        {"selection": "rank", "crossover": "blend", "mutation": "gaussian", "mutation.rate": 0.7},
        {"selection": "truncation", "crossover": "sbx"},
    ]
    arguments = PROBLEMS[1:3], jh.GA(population=36)
    assert programs(*arguments, grid=grid) <= 2  # Ranking all pairs takes smaller blocks.
    assert_each_replays_alone(jh.sweep(*arguments, grid=grid, seeds=2, generations=40), 2)


def test_objectives_share_a_users_operator_and_their_cases():
    problems = {
        "square": jh.Problem(lambda x, at: jnp.sum((x - at) ** 2), BOX),
        "wave": jh.Problem(lambda x, at: jnp.sum(jnp.sin(3 * x + at) / TURN[2] ** 2), BOX),
    }
    arguments, cases = (problems, jh.GA(population=36, mutation=Jitter())), TURN[:2]
    assert programs(*arguments, cases=cases) == 1
    runs = jh.sweep(*arguments, cases=cases, seeds=2, generations=40)
    for row, (name, case) in enumerate(zip(runs.table["problem"], runs.table["case"], strict=True)):
        expected = problems[name].replace(args=cases[case])(runs.x[row])
        assert runs.table["value"][row] == pytest.approx(expected, rel=1e-9)
    assert_each_replays_alone(runs, 4)


def test_a_store_that_gains_an_objective_has_the_rows_of_one_sweep(tmp_path):
    options = {"algorithms": jh.DE(population=36), "generations": 40}
    jh.sweep(PROBLEMS[:1], seeds=1, out=tmp_path, **options)
    extended = jh.sweep(PROBLEMS, seeds=2, out=tmp_path, **options)
    np.testing.assert_array_equal(extended.x, jh.sweep(PROBLEMS, seeds=2, **options).x)


def test_what_differs_in_more_than_an_operator_or_objective_does_not_share():
    sphere = jh.problems.sphere(DIM)
    assert programs([sphere, sphere.replace(maximize=True)], jh.PSO()) == 2
    assert programs([sphere, sphere.replace(inequality=lambda x: x[0])], jh.RandomSearch()) == 2
    assert programs(sphere, jh.GA(), grid={"survival": ["plus", "comma"]}) == 2


def test_an_objective_that_mostly_prepares_its_data_keeps_that_out_of_the_loop():
    data = np.random.default_rng(0).normal(size=(5000, DIM))
    prepares = jh.Problem(lambda x, a: x @ (jnp.tanh(a).T @ a) @ x, BOX, args=data)
    request = Request.of(prepares, jh.PSO(), generations=10)
    with request.working():
        [group] = plan(request)
        assert group.job.member.objective is None


def test_a_program_has_a_bounded_number_of_branches(monkeypatch):
    monkeypatch.setattr(sharing, "MOST_BRANCHES", 3)
    assert programs(PROBLEMS, jh.PSO(population=40)) == 2
