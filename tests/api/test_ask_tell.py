import subprocess
import sys
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxheur as jh

BOX, SWARM = jh.Box(-5, 5, dim=2), jh.PSO(population=8)
MIXED = jh.Space(
    {"rate": jh.Real(1e-3, 7e2, log=True), "n": jh.Int(0, 9), "kind": jh.Choice(["a", (1,), None])}
)
FIXTURE = Path(__file__).with_name("search_version_1.zip")


def score(x):
    if isinstance(x, dict):
        return abs(np.log(x["rate"])) + x["n"] + (x["kind"] is None)
    return float(np.sum((x - np.arange(len(x))) ** 2))


def advanced(search, generations=10**6):
    for _ in range(generations):
        if search.done:
            break
        search.tell([score(x) for x in search.ask()])
    return search


def reloaded(search, folder, **given):
    search.save(folder / "search")
    return jh.AskTell.load(folder / "search", **given)


@pytest.mark.parametrize(
    ("algorithm", "space"),
    [
        (jh.GA(population=4), jh.Permutation(4)),
        (jh.SA(population=4), jh.Binary(5)),
        (jh.ACO(population=4), jh.Permutation(4)),
        (jh.DE(population=4), BOX),
        (jh.CMAES(population=4), MIXED),
    ],
    ids=["ga", "sa", "aco", "de", "cmaes"],
)
def test_a_search_that_is_saved_at_every_moment_is_the_same_search(algorithm, space, tmp_path):
    search, whole = (jh.AskTell(space, algorithm, key=1, evaluations=7) for _ in range(2))
    while not search.done:
        asked = (search := reloaded(search, tmp_path)).ask()
        (search := reloaded(search, tmp_path)).tell([score(x) for x in asked])
    result, expected = search.result(), advanced(whole).result()
    assert list(result.trials["value"]) == list(expected.trials["value"])
    assert result.value == score(result.x) == result.trials["value"].min()
    assert (result.evaluations, result.status) == (7, jh.Status.BUDGET)


def test_twenty_generations_and_thirty_more_in_a_new_process_equal_fifty(tmp_path):
    path = tmp_path / "search"
    first, whole = (jh.AskTell(BOX, SWARM, key=3, generations=50) for _ in range(2))
    advanced(first, 20).save(path)
    code = (
        "import sys, jaxheur as jh; search = jh.AskTell.load(sys.argv[1])\n"
        "while not search.done: search.tell([((x - [0, 1]) ** 2).sum() for x in search.ask()])\n"
        "search.save(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True, cwd=Path(jh.__file__).parents[1])
    resumed, expected = jh.AskTell.load(path).result(), advanced(whole).result()
    np.testing.assert_array_equal(resumed.history, expected.history)
    np.testing.assert_array_equal(resumed.x, expected.x)


def test_candidates_are_plain_and_x0_arrives_as_typed(tmp_path):
    x0 = [{"rate": rate, "n": 2, "kind": (1,)} for rate in (0.1, 1.0, 1e-3, 33.3)]
    search = jh.AskTell(MIXED, jh.RandomSearch(population=8), key=0, evaluations=20, x0=x0)
    asked = reloaded(search, tmp_path).ask()
    assert asked[:4] == x0
    assert {(type(p["rate"]), type(p["n"])) for p in asked} == {(float, int)}
    assert search.ask() == asked
    search.tell([p["rate"] != 0.1 for p in asked])
    assert (search.result().x, search.result().status) == (x0[0], jh.Status.RUNNING)


def test_the_surplus_of_the_last_generation_is_never_handed_out():
    search, sizes = jh.AskTell(BOX, SWARM, key=0, evaluations=20), []
    while not search.done:
        sizes.append(len(search.ask()))
        search.tell([None] + [1.0] * (sizes[-1] - 1))
    assert (sizes, search.result().failures) == ([8, 8, 4], 3)


def test_a_stall_of_three_stops_at_the_seventh(tmp_path):
    search = jh.AskTell(BOX, SWARM, key=0, generations=99, maximize=True, stop=jh.Stall(3))
    for best in (5, 5, 5, 6, 6, 6, 6):
        search.tell([best] * len(search.ask()))
        search = reloaded(search, tmp_path) if best == 5 else search
    assert search.done
    assert (search.result().status, search.result().value) == (jh.Status.STALLED, 6)


def test_constraint_values_steer_the_search(tmp_path):
    search = jh.AskTell(BOX, SWARM, key=0, generations=300, constrained=True, tolerance=1e-2)
    for generation in range(300):
        x = np.array(search.ask())
        below = [None, *np.stack([x[1:, 0] - 0.5, -x[1:, 1]], axis=1)]
        search.tell((x**2).sum(axis=1), inequality=below, equality=x.sum(axis=1) - 2)
        search = reloaded(search, tmp_path) if generation == 9 else search
    assert search.result().feasible
    assert search.result().x == pytest.approx([0.5, 1.5], abs=0.1)


def test_a_mistake_in_telling_leaves_the_search_as_it_was():
    search = jh.AskTell(BOX, SWARM, key=0, evaluations=16)
    with pytest.raises(ValueError, match="no result yet"):
        search.result()
    advanced(search, 1)
    with pytest.raises(ValueError, match=r"Call ask\(\) before each tell"):
        search.tell([0] * 8)
    search.ask()
    for values in ([0] * 7, 8, ["a"] * 8, np.zeros((8, 2))):
        with pytest.raises(ValueError, match="values must"):
            search.tell(values)
    with pytest.raises(ValueError, match="inequality= to every tell"):
        search.tell([0] * 8, inequality=[0] * 8)
    expected = advanced(jh.AskTell(BOX, SWARM, key=0, evaluations=16))
    assert advanced(search).result().value == expected.result().value
    with pytest.raises(ValueError, match="is done"):
        search.ask()


def test_what_a_file_cannot_hold_is_asked_for_and_checked(tmp_path):
    class Walk(jh.Algorithm):
        def init(self, key, x, cost, context):
            return key, x

        def ask(self, key, state, context):
            return state[1] + jax.random.bernoulli(state[0]), state

        def tell(self, key, state, x, cost, context):
            return key, x

    space, walk = jh.Space({"weights": jh.Choice([{0: 1}, {0: 5}])}), Walk(population=2)
    search = jh.AskTell(space, walk, key=0, generations=3)
    search.tell([p["weights"][0] for p in search.ask()])
    with pytest.raises(ValueError, match="needs space= and algorithm="):
        reloaded(search, tmp_path)
    with pytest.raises(ValueError, match="algorithm differs"):
        reloaded(search, tmp_path, space=space, algorithm=SWARM)
    assert reloaded(search, tmp_path, space=space, algorithm=walk).ask() == search.ask()


def test_a_file_of_format_version_one_still_opens():
    """It holds RandomSearch(population=8) on MIXED, 20 evaluations, saved after the second ask."""
    search = jh.AskTell.load(FIXTURE)
    assert search.result().value == score(search.result().x)
    search.tell([-1] * 8)
    assert (advanced(search).result().evaluations, search.result().value) == (20, -1)


def test_a_damaged_file_is_refused_or_reads_the_same(tmp_path):
    content, path = FIXTURE.read_bytes(), tmp_path / "search"
    expected, random, refused = jh.AskTell.load(FIXTURE).ask(), np.random.default_rng(0), 0
    for attempt in range(60):
        at = random.integers(len(content))
        rest = b"" if attempt % 4 == 0 else bytes([content[at] ^ 0xFF]) + content[at + 1 :]
        path.write_bytes(content[:at] + rest)
        try:
            assert jh.AskTell.load(path).ask() == expected
        except ValueError as error:
            refused += "damaged" in str(error)
    assert refused > 40


def test_a_later_format_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "search", "w") as archive:
        archive.writestr("header.json", '{"format": "jaxheur search", "version": 3}')
    with pytest.raises(ValueError, match="version 3"):
        jh.AskTell.load(tmp_path / "search")
