"""What a front holds, given exactly these evaluations."""

import numpy as np
import pytest

import jaxheur as jh

NAN, INF = np.nan, np.inf


def told(*generations, algorithm=jh.NSGA2, inequality=None, **options):
    population, objectives = len(generations[0]), len(generations[0][-1])
    options |= {"objectives": objectives, "generations": len(generations)}
    search = jh.AskTell([(0, 1)], algorithm(population=population), key=0, **options)
    for values in generations:
        search.ask()
        search.tell(values, inequality=inequality)
    return search.result()


@pytest.mark.parametrize("algorithm", [jh.NSGA2, jh.NSGA3, jh.SMSEMOA, jh.SMPSO])
def test_distinct_points_survive_before_repeated_ones(algorithm):
    result = told([(0, 2), (0, 2), (1, 1)], [(2, 0), (0, 2), (9, 9)], algorithm=algorithm)
    assert result.front.values.tolist() == [[0, 2], [1, 1], [2, 0]]


@pytest.mark.parametrize("algorithm", [jh.NSGA2, jh.SMSEMOA])
def test_an_infinite_value_is_a_point_like_any_other(algorithm):
    points = [(0, INF), (1, 2), (2, 1), (3, 0)]
    result = told(points, [(5, 5)] * 4, algorithm=algorithm)
    np.testing.assert_array_equal(result.front.values, points)
    assert result.front.hypervolume([4, 3]) == 6
    assert result.front.pick() in (1, 2)


@pytest.mark.parametrize("failure", [(NAN, NAN), (0, NAN), None])
def test_a_failure_is_counted_and_left_out(failure):
    result = told([failure, (1, 1), (2, 2)])
    assert (result.front.values.tolist(), result.failures) == ([[1, 1]], 1)


def test_a_run_in_which_all_fail_has_an_empty_front():
    result = told([(NAN, NAN), (INF, INF)])
    assert (len(result.front), result.status) == (0, jh.Status.FAILED)
    assert result.front.table.empty and result.front.hypervolume([1, 1]) == 0
    assert "failed" in repr(result)


def test_values_and_hypervolumes_are_in_the_users_signs():
    front = told([(1, 1), (2, 3), (2, 2)], maximize=[False, True], reference=(3, 0)).front
    assert front.values.tolist() == [[1, 1], [2, 3]]
    assert front.hypervolume() == front.hypervolume((3, 0)) == 4
    assert front.igd_plus([(1, 1), (2, 5)]) == pytest.approx((0 + 2 / 4) / 2)
    assert front.table.columns.tolist() == ["f1", "f2", "x", "feasible", "violation"]


def test_a_hypervolume_counts_only_what_is_better_than_the_reference():
    assert told([(1, 1), (0, 3)]).front.hypervolume((2, 2)) == 1
    assert told([(-1, -2, -3)]).front.hypervolume((0, 0, 0)) == 6


def test_feasible_points_come_first_and_else_the_least_infeasible():
    assert told([(0, 0), (1, 1)], inequality=[1, -1]).front.values.tolist() == [[1, 1]]
    result = told([(3, 3), (0, 0)], inequality=[2, 5])
    assert (result.front.values.tolist(), result.front.violation.tolist()) == ([[3, 3]], [2])
    assert not result.front.feasible.any() and result.status == jh.Status.INFEASIBLE
    assert result.front.hypervolume((9, 9)) == 0


def test_pick_gives_a_compromise_that_follows_the_weights():
    result = told([(0, 1000), (0.4, 400), (1, 0)])
    assert [result.front.pick(w) for w in (None, (9, 1), (1, 9), (0, 1))] == [1, 0, 2, 2]
    assert result.value.tolist() == [0.4, 400] and result.x == result.front.x[1]


def pair(x):
    return x[0], 1 - x[0]


BOX = [(0, 1)]


@pytest.mark.parametrize(
    ("call", "mend"),
    [
        (lambda: jh.minimize(lambda x: x, BOX * 2, key=0), "objectives=2"),
        (lambda: jh.minimize(pair, BOX, key=0), "objectives=2"),
        (lambda: jh.minimize(jh.PythonObjective(pair), BOX, key=0), "objectives=2"),
        (lambda: jh.minimize(pair, BOX, key=0, objectives=3), "3 numbers.*objectives=2"),
        (lambda: jh.minimize(pair, BOX, key=0, objectives=2, algorithm=jh.PSO()), "NSGA2"),
        (lambda: jh.minimize(sum, BOX, key=0, algorithm=jh.NSGA2()), "objectives="),
        (lambda: jh.minimize(sum, BOX, key=0, archive=9), "several objectives"),
        (lambda: jh.minimize(sum, BOX, key=0, maximize=[False, True]), "objectives=2"),
        (lambda: jh.minimize(pair, BOX, key=0, objectives=2, stop=jh.Stall(5)), "callback"),
        (lambda: jh.minimize(pair, BOX, key=0, objectives=2, noisy=True), "Average"),
        (lambda: jh.minimize(lambda x: {"b": 1, "a": 2}, BOX, key=0, objectives=2), "in order"),
        (lambda: jh.Problem(pair, BOX, objectives=2, maximize=[1, -1]), "True or False"),
        (lambda: jh.Problem(pair, BOX, objectives=2, reference=[1, 2, 3]), "each of 2"),
        (lambda: told([(1, 1)]).front.hypervolume(), "reference="),
        (lambda: told([(1, 1)]).front.pick([1, -1]), "at least 0"),
        (lambda: told([(1, 1)], [(1, 1, 1)]), "row of 2"),
    ],
)
def test_a_mistake_is_refused_with_its_mend(call, mend):
    with pytest.raises(ValueError, match=mend):
        call()
