import jax
import numpy as np
import pytest

import jaxheur as jh
from jaxheur.host.rechecking import far_apart, require_same

POINTS = np.random.default_rng(0).uniform(-5, 5, (30, 2))


def bowl(x, centre=1.0):
    return np.sum((x - centre) ** 2, axis=-1)


def rechecked(before, now, how=None, points=POINTS):
    problem = jh.Problem(jh.PythonObjective(now, **how or {}), [(-5, 5)] * 2)
    return require_same(
        problem, points, jh.Evaluation(np.array([before(x) for x in points], float)), "folder"
    )


def test_the_best_comes_first_and_then_the_farthest_in_units_of_the_range():
    values = np.array([[0, 0], [0, 400], [1, 1000], [1, 0], [0, 1000], [9, 9], [9, 9]]) * [1, 1e3]
    cost = np.array([0, 1, 2, 3, 4, np.nan, -np.inf])
    assert far_apart(values, cost) == [0, 2, 3, 4]
    assert far_apart(values, cost, count=1) == [0]
    assert far_apart(np.ones((5, 2)), np.arange(5.0, 0, -1)) == [4]
    assert far_apart(values, cost * np.nan) == []


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (0, 1e-24), (0, 1e200), (1e12, 1)])
def test_a_change_is_caught_and_rounding_passes_in_any_units(offset, scale):
    def before(x):
        return offset + scale * bowl(x)

    assert rechecked(before, lambda x: before(x) * (1 + 2e-15)) == 4
    with pytest.raises(ValueError, match=r"folder .* objective has changed.*version="):
        rechecked(before, lambda x: offset + scale * bowl(x, 1.01))


def test_rounding_passes_near_zero_and_in_float32():
    points = np.vstack([POINTS, [1, 1]])
    assert rechecked(bowl, lambda x: bowl(x) + 1e-13, points=points) == 4

    def single(x):
        return np.float32(0.7 + 1e-4 * bowl(x))

    assert rechecked(single, lambda x: np.nextafter(single(x), np.float32(1))) == 4


def test_neither_a_penalty_nor_large_whole_numbers_hide_a_change():
    def penalised(centre):
        return lambda x: bowl(x, centre) if np.abs(x).max() < 3 else 1e30

    for before, now in [
        (penalised(1.0), penalised(1.01)),
        (lambda x: 10**7 + int(bowl(x)), lambda x: 10**7 + 1 + int(bowl(x))),
        (bowl, lambda x: np.nan),
        (lambda x: np.nan, bowl),
    ]:
        with pytest.raises(ValueError, match="has changed"):
            rechecked(before, now)


def test_the_refusal_names_the_point_and_both_values():
    with pytest.raises(ValueError, match=r"At \[2\. 3\.\] it gave 5\.0, and now gives 13\.0"):
        rechecked(bowl, lambda x: bowl(x, 0), points=np.array([[2.0, 3.0]]))


def test_an_exception_is_the_cause_of_the_refusal():
    with pytest.raises(ValueError, match="failed with ZeroDivisionError") as refusal:
        rechecked(bowl, lambda x: 1 / 0)
    assert isinstance(refusal.value.__cause__, ZeroDivisionError)


def test_a_batch_is_one_call_and_a_version_is_none():
    shapes = []
    assert rechecked(bowl, lambda x: shapes.append(x.shape) or bowl(x), {"batch": True}) == 4
    assert shapes == [(4, 2)]
    assert rechecked(bowl, lambda x: 1 / 0, {"version": 1}) == 0


@pytest.mark.parametrize("version", [None, 1])
def test_constraints_are_checked_and_decide_which_point_is_best(version):
    def check(limit):
        objective = jh.PythonObjective(bowl, version=version)
        problem = jh.Problem(
            objective, [(-5, 5)] * 2, inequality=lambda x: seen.append(x) or [x[0] - limit, -1]
        )
        stored = jh.Evaluation(bowl(POINTS), np.array([[x[0] + 2, -1] for x in POINTS]))
        return require_same(problem, POINTS, stored, "folder")

    seen = []
    assert check(-2) == (0 if version else 4)
    assert bowl(seen[0]) == bowl(POINTS[POINTS[:, 0] <= -2]).min()
    with pytest.raises(ValueError, match="inequality has changed"):
        check(-2.1)


def test_a_noisy_function_gets_the_stored_keys():
    keys = np.arange(60, dtype=np.uint32).reshape(30, 2)
    objective = jh.PythonObjective(lambda x, key: bowl(x) + int(jax.random.key_data(key)[0]))
    problem = jh.Problem(objective, [(-5, 5)] * 2, noisy=True)
    stored = jh.Evaluation(bowl(POINTS) + keys[:, 0])
    assert require_same(problem, POINTS, stored, "folder", keys=keys) == 4
    assert require_same(problem, POINTS, stored, "folder") == 0
    with pytest.raises(ValueError, match="has changed"):
        require_same(problem, POINTS, stored, "folder", keys=keys[::-1])
