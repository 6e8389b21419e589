"""`AskTell` with several candidates out at once, and results in any order."""

import heapq
import itertools
import json

import numpy as np
import pytest

import jaxheur as jh

BOX = jh.Box(-5, 5, dim=3)
SPACE = jh.Space(
    {
        "rate": jh.Real(1e-6, 1, log=True),
        "kind": jh.Choice(["a", "b", "c"]),
        "depth": jh.Int(1, 12, when={"kind": "b"}),
        "share": jh.Real(0, 1, step=0.1),
    }
)
BEST = {"rate": 1e-4, "kind": "b", "depth": 9, "share": 0.3}


def loss(p):
    if not isinstance(p, dict):
        return float(np.sum((p - np.resize([1, -2, 3], len(p))) ** 2))
    shortfall = (p["depth"] - 9) ** 2 / 20 if p["kind"] == "b" else 1
    return (np.log10(p["rate"]) + 4) ** 2 + shortfall + abs(p["share"] - 0.3)


def simulated(search, workers, function=loss, between=lambda search: search, **constraints):
    """Calls whose lengths vary tenfold. Returns how many workers were busy at each turn."""
    random, running, now, order, busy = np.random.default_rng(0), [], 0, itertools.count(), []
    while not search.done:
        for candidate in search.ask(workers - len(running)):
            heapq.heappush(running, (now + random.uniform(1, 10), next(order), candidate))
        busy.append(len(running))
        search = between(search)
        now, _, candidate = heapq.heappop(running)
        told = {role: [g(candidate)] for role, g in constraints.items()}
        search.tell([function(candidate)], candidates=[candidate], **told)
    return search.result(), busy


@pytest.mark.parametrize(
    ("space", "evaluations", "algorithm", "reached"),
    [
        (SPACE, 70, "SurrogateSearch", 0.02),
        (BOX, 150, "Stages", 1e-10),
        (BOX, 1500, "CMAES", 1e-6),
        (jh.Permutation(8), 600, "GA", None),
    ],
)
def test_the_default_keeps_eight_workers_busy(space, evaluations, algorithm, reached):
    function = loss if reached else lambda order: np.abs(order - np.arange(8)).sum()
    result, busy = simulated(jh.AskTell(space, key=0, evaluations=evaluations), 8, function)
    assert busy == [8] * (evaluations - 7) + [7, 6, 5, 4, 3, 2, 1]
    assert type(result.algorithm).__name__ == algorithm
    assert (result.evaluations, result.status) == (evaluations, jh.Status.BUDGET)
    assert result.value == function(result.x) == result.trials["value"].min() <= (reached or 2)
    points = result.trials.get("x")
    assert points is None or list(map(function, points)) == list(result.trials["value"])


def test_the_default_for_several_objectives_keeps_them_busy_too():
    def both(x):
        return np.sum(x**2), np.sum((x - 1) ** 2)

    result, busy = simulated(jh.AskTell(BOX, key=0, evaluations=500, objectives=2), 20, both)
    assert set(busy[:-19]) == {20}
    # On the true front the two distances add up to that between the two optima.
    assert np.median(np.sqrt(result.front.values).sum(axis=1)) < 1.15 * np.sqrt(3)


def test_constraints_steer_it():
    search = jh.AskTell(BOX, key=0, evaluations=150, constrained=True, tolerance=0.1)
    result, _ = simulated(search, 6, inequality=lambda x: x[0], equality=lambda x: x[1])
    assert result.feasible
    assert result.x == pytest.approx([0, -0.1, 3], abs=0.7)


@pytest.mark.filterwarnings("ignore:A noisy search waits")
@pytest.mark.parametrize(("space", "evaluations"), [(SPACE, 150), (BOX, 1000)])
def test_a_noisy_search_measures_its_best_point(space, evaluations):
    random, search = (
        np.random.default_rng(1),
        jh.AskTell(space, key=0, evaluations=evaluations, noisy=True),
    )
    result, busy = simulated(search, 8, lambda p: loss(p) + random.normal(0, 0.05))
    assert result.evaluations == evaluations
    assert set(busy[: evaluations * 8 // 10]) == {8}
    assert abs(result.value - loss(result.x)) < 4 * result.standard_error < 0.15
    assert loss(result.x) < 0.3


@pytest.mark.parametrize(("space", "evaluations"), [(SPACE, 30), (BOX, 30)])
def test_saving_at_every_moment_changes_nothing(space, evaluations, tmp_path):
    def reloaded(search):
        search.save(tmp_path / "search")
        loaded = jh.AskTell.load(tmp_path / "search")
        assert repr(loaded.pending) == repr(search.pending)
        return loaded

    whole, saved = (
        simulated(jh.AskTell(space, key=1, evaluations=evaluations), 5, between=between)[0]
        for between in (lambda search: search, reloaded)
    )
    assert list(saved.trials["value"]) == list(whole.trials["value"])


def test_an_algorithm_that_waits_says_so_and_gives_its_usual_result():
    search, usual = (jh.AskTell(BOX, jh.PSO(population=8), key=0, evaluations=44) for _ in "ab")
    with pytest.warns(UserWarning, match="PSO waits for all 8 candidates of a generation"):
        result, busy = simulated(search, 3)
    while not usual.done:
        usual.tell([loss(x) for x in usual.ask()])
    assert busy[:9] == [3, 3, 3, 3, 3, 3, 2, 1, 3]
    assert list(result.trials["value"]) == list(usual.result().trials["value"])


def test_the_budget_is_handed_out_once_and_done_means_told():
    search = jh.AskTell(SPACE, key=0, evaluations=50)
    first, rest = search.ask(3), search.ask(1000)
    assert (len(first), len(rest), search.ask(1), search.done) == (3, 47, [], False)
    assert len({repr(p) for p in first + rest}) == 50
    assert search.pending == search.ask() == first + rest
    search.tell([loss(p) for p in rest[::-1]], candidates=rest[::-1])
    assert (search.result().evaluations, search.result().status) == (47, jh.Status.RUNNING)
    assert (search.done, search.pending) == (False, first)
    search.tell([-1, None, 5])
    assert (search.done, search.ask(1), search.result().x) == (True, [], first[0])


def test_a_candidate_that_never_comes_back_holds_nothing_up():
    search = jh.AskTell(BOX, key=0, evaluations=150)
    for turn in range(150):
        [x] = search.ask(1)
        if turn not in (0, 6):
            search.tell([loss(x)], candidates=[x])
    assert (len(search.pending), search.done) == (2, False)
    assert search.result().value < 1e-10


def test_results_that_come_after_a_stop_are_kept():
    search = jh.AskTell(SPACE, key=0, evaluations=64, stop=jh.Target(0))
    some = search.ask(7)
    search.tell([0] * 4, candidates=some[:4])
    assert (search.ask(1), search.done) == ([], False)
    search.tell([-3], candidates=some[4:5])
    assert search.result().status == jh.Status.TARGET
    search.tell([-2, -1])
    result = search.result()
    assert (search.done, result.x, result.evaluations) == (True, some[4], 7)
    assert result.status == jh.Status.TARGET


@pytest.mark.parametrize("algorithm", [None, jh.GA(population=6)], ids=["default", "ga"])
@pytest.mark.parametrize("earlier", [1, 31])
def test_points_from_elsewhere_come_on_top_of_the_budget_and_steer(algorithm, earlier, tmp_path):
    start = {"rate": 0.5, "kind": "a", "share": 1.0}
    search, asked = jh.AskTell(SPACE, algorithm, key=0, evaluations=24, x0=start), []
    known = [BEST] + [{**start, "rate": 0.9**k} for k in range(1, earlier)]
    search.tell([loss(p) for p in known], candidates=known)
    assert (search.result().x, search.result().evaluations) == (BEST, earlier)
    search.save(tmp_path / "search")
    search = jh.AskTell.load(tmp_path / "search")
    while not search.done:
        asked += (some := search.ask())
        search.tell([loss(p) for p in some])
    assert (len(asked), asked[0], search.result().x) == (24, start, BEST)
    assert search.result().evaluations == 24 + earlier
    assert np.mean([p["kind"] == "b" for p in asked[-12:]]) > 0.5
    with pytest.raises(ValueError, match="The search is over"):
        search.tell([0], candidates=[BEST])


def test_a_noisy_search_keeps_room_for_its_reviews():
    search = jh.AskTell(SPACE, key=0, evaluations=20, noisy=True)
    with pytest.raises(ValueError, match="room for 18 and not 19"):
        search.tell([0] * 19, candidates=[BEST] * 19)
    search.tell([0] * 18, candidates=[BEST] * 18)
    assert search.ask(9) == [pytest.approx(BEST)] * 2


def test_candidates_are_known_after_a_trip_through_text():
    space = jh.Space({"x": jh.Real(1, 2), "twice": jh.Choice([7, 7]), "order": jh.Permutation(3)})
    search = jh.AskTell(space, key=0, evaluations=8)
    some = search.ask()
    text = json.dumps([{**p, "x": float(f"{p['x']:g}")} for p in some], default=np.ndarray.tolist)
    search.tell([p["x"] for p in some[::-1]], candidates=json.loads(text)[::-1])
    assert search.pending == []
    assert list(search.result().trials["x"]) == list(search.result().trials["value"])


def test_a_mistake_changes_nothing():
    search = jh.AskTell(SPACE, key=0, evaluations=20)
    some = search.ask(2)
    for values, candidates, message in [
        ([1, 2], [some[0], BEST | {"depth": 13}], r"candidates\[1\]\['depth'\] is outside"),
        ([1], [{"rate": 0.1}], r"candidates\[0\] lacks 'kind'"),
        ([1], some[0], "must be a list"),
        ([1], some, "each of the 2 candidates"),
        ([1], None, "give candidates="),
        ([1, "a"], [some[0], BEST], "one number a candidate"),
    ]:
        with pytest.raises(ValueError, match=message):
            search.tell(values, candidates=candidates)
    for n in (-1, 1.5):
        with pytest.raises(ValueError, match="n must"):
            search.ask(n)
    assert (search.pending, len(search.ask(99))) == (some, 18)


def test_early_failures_need_not_know_the_constraints(tmp_path):
    search = jh.AskTell(SPACE, key=0, evaluations=12, constrained=True)
    some = search.ask(12)
    for p, rows in zip(some, (None, [None], [np.nan], None, None), strict=False):
        search.tell([None], candidates=[p], inequality=rows)
    search.save(tmp_path / "search")
    search = jh.AskTell.load(tmp_path / "search")
    search.tell([1], candidates=[some[5]], inequality=[[1, -1]])
    search.tell([None], candidates=[some[6]])
    search.tell(range(2, 7), inequality=[[0, -1]] * 5)
    assert (search.done, search.result().x, search.result().failures) == (True, some[7], 6)


def test_a_candidate_on_a_bound_is_known_when_rounded_past_it():
    search = jh.AskTell({"x": jh.Real(0, 2 / 3)}, key=0, evaluations=4, x0={"x": 2 / 3})
    search.ask(1)
    search.tell([1], candidates=[{"x": 0.666667}])
    assert (search.pending, search.result().x) == ([], {"x": 2 / 3})


def test_points_from_elsewhere_cost_a_grid_no_cell():
    search = jh.AskTell(
        {"a": jh.Int(0, 3), "b": jh.Int(0, 3)}, jh.GridSearch(), key=0, evaluations=16
    )
    search.tell([5, 6], candidates=[{"a": 0, "b": 0}, {"a": 1, "b": 1}])
    while not search.done:
        search.tell([1] * len(search.ask()))
    trials = search.result().trials
    assert (len(trials), len(trials.query("value == 1").drop_duplicates(["a", "b"]))) == (18, 16)


def test_points_from_elsewhere_are_no_stall():
    search = jh.AskTell(SPACE, key=0, evaluations=64, stop=jh.Stall(3))
    search.tell(range(40), candidates=[BEST] * 40)
    while not search.done:
        search.tell([99] * len(search.ask()))
    assert (search.result().status, search.result().evaluations) == (jh.Status.STALLED, 40 + 3 * 4)
