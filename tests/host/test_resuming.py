import collections
import math
import shutil
import threading
import time

import jax
import joblib
import numpy as np
import pandas as pd
import pytest

import jaxheur as jh

BOX, SWARM = jh.Box(-5, 5, dim=2), jh.PSO(population=8)
MIXED = jh.Space({"rate": jh.Real(1e-6, 1, log=True), "kind": jh.Choice(["a", "b", "c"])})


def bowl(x):
    return float(np.sum((x - 1) ** 2))


class Counted:
    """A function that lists its calls, and is interrupted at those for which `stops` is true."""

    def __init__(self, function=bowl, stops=lambda count, x: False):
        self.function, self.stops, self.seen = function, stops, []

    def __call__(self, x, **key):
        if self.stops(len(self.seen), x):
            raise KeyboardInterrupt
        self.seen.append(x)
        return self.function(x, **key)


def solved(function, out, how=None, space=BOX, **options):
    options = {"key": 0, "evaluations": 40, "algorithm": SWARM} | options
    return jh.minimize(jh.PythonObjective(function, **how or {}), space, out=out, **options)


def killed(function, out, after, **options):
    with pytest.raises(KeyboardInterrupt):
        solved(Counted(function, lambda count, x: count == after), out, **options)


def assert_same(result, other):
    columns = result.trials.columns.difference(["seconds", "reused"])
    pd.testing.assert_frame_equal(result.trials[columns], other.trials[columns], check_exact=True)
    np.testing.assert_equal((result.x, result.value), (other.x, other.value))


@pytest.mark.parametrize("after", [3, 16, 21])
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (bowl, {}),
        (bowl, {"inequality": lambda x: [2 - x[0], -1], "maximize": True}),
        (lambda x: x.sum(), {"space": jh.Binary(6), "algorithm": jh.GA(population=8)}),
    ],
    ids=["plain", "constrained", "repeats"],
)
def test_a_killed_search_ends_as_one_that_was_not(tmp_path, function, options, after):
    whole = solved(Counted(function), None, **options)
    after = min(after, whole.calls - 1)
    killed(function, tmp_path, after, **options)
    resumed = solved(counted := Counted(function), tmp_path, **options)
    assert_same(resumed, whole)
    assert resumed.calls == len(counted.seen) == whole.calls - after + min(after, 4)
    assert solved(Counted(function), tmp_path, **options).calls == 4


def test_so_does_one_killed_in_the_middle_of_a_parallel_generation(tmp_path):
    whole, others_done = solved(bowl, None), threading.Event()
    stuck, last = whole.trials["x"][17], whole.trials["x"][22]

    def stops(count, x):
        if (x == last).all():
            others_done.set()
        return (x == stuck).all() and others_done.wait(60)

    with joblib.parallel_config("threading"), pytest.raises(KeyboardInterrupt):
        solved(Counted(stops=stops), tmp_path, {"n_jobs": 2})
    assert_same(solved(Counted(), tmp_path), whole)


def test_a_changed_data_file_is_refused_and_a_version_is_adopted(tmp_path):
    data, out = tmp_path / "centre.txt", tmp_path / "out"

    def call(centre, **version):
        data.write_text(centre)
        return solved(lambda x: (x[0] - float(data.read_text())) ** 2, out, version).calls

    assert [call("1"), call("1")] == [40, 4]
    stored = (out / "evaluations.jsonl").read_bytes()
    with pytest.raises(ValueError, match=r"objective has changed\. At \[.*version="):
        call("1.001")
    with pytest.raises(ValueError, match="failed with ValueError: could not convert"):
        call("")
    assert (out / "evaluations.jsonl").read_bytes() == stored
    assert [call("2", version="a"), call("3", version="a"), call("1")] == [0, 0, 4]
    with pytest.raises(ValueError, match="changed in its version"):
        call("1", version="b")
    with pytest.raises(ValueError, match="now gives"):
        call("2")


def test_other_source_args_or_space_and_a_damaged_journal_are_refused(tmp_path):
    solved(bowl, tmp_path)
    for changed, change in [
        ("objective", {"function": lambda x: bowl(x), "how": {"version": 2}}),
        ("args", {"function": bowl, "args": 1}),
        ("space", {"function": bowl, "space": jh.Box(-5, 6, dim=2)}),
    ]:
        with pytest.raises(ValueError, match=f"its {changed} has changed"):
            solved(**change, out=tmp_path)
    journal = tmp_path / "evaluations.jsonl"
    journal.write_text(journal.read_text().replace("null", "0", 1))
    with pytest.raises(ValueError, match="Line 2 "):
        solved(bowl, tmp_path)
    journal.write_bytes(b"\xff\x00 something else")
    with pytest.raises(ValueError, match="not a journal"):
        solved(bowl, tmp_path)


def test_an_objective_that_failed_at_once_may_be_mended(tmp_path):
    with pytest.raises(IndexError):
        solved(lambda x: x[2], tmp_path)
    assert solved(lambda x: x[1], tmp_path).failures == 0


def test_exceptions_are_tried_again_once_but_nan_is_a_result(tmp_path):
    def function(x):
        return math.nan if x[0] > 3 else math.log(x[0] + 2)

    first = solved(Counted(function), tmp_path)
    raised = {tuple(x) for x in first.trials["x"] if x[0] <= -2}
    assert first.failures > first.trials["error"].notna().sum() >= len(raised) > 0
    for _ in range(2):
        again = solved(Counted(function), tmp_path)
        assert again.calls == len(raised) + 4
        assert_same(again, first)


def test_stored_evaluations_are_replayed_whatever_the_time_limit(tmp_path, monkeypatch):
    counted, options = Counted(), {"how": {"version": 1}, "time_limit": 10.5}
    monkeypatch.setattr(time, "monotonic", lambda: len(counted.seen))
    assert [solved(counted, tmp_path, **options).evaluations for _ in range(2)] == [11, 22]
    assert solved(counted, tmp_path, {"version": 1}, time_limit=0).evaluations >= 22


def test_after_an_outage_no_failure_is_left(tmp_path):
    def function(x):
        if is_down and len(counted.seen) > 16:
            raise ConnectionError
        return bowl(x)

    counted, is_down = Counted(function), True
    first = solved(counted, tmp_path)
    is_down = False
    second, third = solved(counted, tmp_path), solved(counted, tmp_path)
    assert (first.failures, second.failures, second.evaluations) == (24, 0, 40)
    assert second.calls <= 24 + 4
    assert third.calls == 4
    assert_same(second, third)


def points(result):
    columns = result.trials.drop(columns=["generation", "seconds", "reused"])
    return collections.Counter(map(repr, columns.to_numpy().tolist()))


SEARCHES = {
    "default": (bowl, {"algorithm": None}),
    "mixed": (
        lambda p: math.log(p["rate"]) ** 2 + (p["kind"] != "b"),
        {"space": MIXED, "algorithm": jh.PSO()},
    ),
    "repeats": (lambda x: x.sum(), {"space": jh.Binary(7), "algorithm": jh.GA()}),
    "tours": (
        lambda x: np.abs(np.diff(x)).sum(),
        {"space": jh.Permutation(7), "algorithm": jh.GA()},
    ),
    "constrained": (
        bowl,
        {"algorithm": jh.DE(), "inequality": lambda x: x[0] ** 2 - 1, "maximize": True},
    ),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_another_budget_keeps_what_was_paid_for(tmp_path, name):
    function, options = SEARCHES[name]
    first = solved(Counted(function), tmp_path / "a", evaluations=50, **options)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    longer = solved(Counted(function), tmp_path / "a", evaluations=90, **options)
    assert longer.evaluations == 90
    assert 4 < longer.calls <= 40 + 4
    assert points(first) <= points(longer)

    killed(function, tmp_path / "b", longer.calls - 1, evaluations=90, **options)
    resumed = solved(Counted(function), tmp_path / "b", evaluations=90, **options)
    assert resumed.calls == 1 + 4
    assert_same(resumed, longer)

    shorter = solved(Counted(function), tmp_path / "a", evaluations=20, **options)
    assert (shorter.calls, shorter.evaluations, shorter.value) == (4, 20, longer.value)


def test_a_shorter_budget_finds_the_best_even_if_its_own_proposals_are_stored(tmp_path):
    algorithm = jh.RandomSearch(population=8)
    longer = solved(bowl, tmp_path, algorithm=algorithm, evaluations=200)
    assert longer.trials["value"].argmin() > 10
    shorter = solved(bowl, tmp_path, algorithm=algorithm, evaluations=10)
    assert (shorter.value, shorter.calls) == (longer.value, 4)


@pytest.mark.parametrize("other", [{"key": 1}, {"algorithm": jh.DE(population=8)}])
def test_another_search_is_independent_and_owns_what_it_reuses(tmp_path, other):
    first = solved(bowl, tmp_path, x0=[1, 1])
    second = solved(bowl, tmp_path, x0=[1, 1], **other)
    assert_same(second, solved(bowl, None, x0=[1, 1], **other))
    assert second.trials["reused"][0]
    assert_same(solved(bowl, tmp_path, x0=[1, 1]), first)
    assert points(second) <= points(solved(bowl, tmp_path, x0=[1, 1], evaluations=60, **other))


def test_a_noisy_search_uses_each_reading_only_where_it_was_taken(tmp_path):
    def noisy(x, key):
        return bowl(x) + int(jax.random.key_data(key)[0]) / 2**32

    options = {"noisy": True, "algorithm": jh.PSO(), "evaluations": 100}
    killed(noisy, tmp_path, 97, **options)
    first = solved(Counted(noisy), tmp_path, **options)
    assert first.calls == 3 + 4
    assert_same(first, solved(noisy, None, **options))

    options["evaluations"] = 200
    longer, fresh = solved(Counted(noisy), tmp_path, **options), solved(noisy, None, **options)
    noise = [r.trials["value"] - r.trials["x"].map(bowl) for r in (longer, fresh)]
    np.testing.assert_allclose(*noise, atol=1e-12)
    assert (longer.trials["value"][:100] == first.trials["value"]).sum() >= 90
    assert longer.calls <= 100 + 10 + 4
    assert_same(solved(Counted(noisy), tmp_path, **options), longer)


def test_a_proposal_of_nan_is_neither_evaluated_nor_stored(tmp_path):
    class Broken(jh.RandomSearch):
        def ask(self, key, state, context):
            x, state = super().ask(key, state, context)
            return x.at[::2].set(np.nan), state

    first = solved(Counted(), tmp_path, algorithm=Broken(population=8))
    assert (first.calls, first.failures) == (24, 16)
    assert len((tmp_path / "evaluations.jsonl").read_text().splitlines()) == 1 + 24
    assert_same(solved(Counted(), tmp_path, algorithm=Broken(population=8)), first)


def swept(function, out):
    problem = jh.Problem(jh.PythonObjective(function), BOX, name="bowl")
    return jh.sweep(problem, jh.RandomSearch(), seeds=1, evaluations=16, out=out)


def test_an_interrupted_sweep_keeps_its_evaluations_for_the_same_objective(tmp_path):
    with pytest.raises(IndexError):
        swept(lambda x: x[2], tmp_path)
    with pytest.raises(KeyboardInterrupt):
        swept(Counted(stops=lambda count, x: count == 5), tmp_path)
    with pytest.raises(ValueError, match="objective has changed"):
        swept(Counted(lambda x: -bowl(x)), tmp_path)
    swept(counted := Counted(), tmp_path)
    assert len(counted.seen) == 11 + 4
