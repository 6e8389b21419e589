"""Selections and joins, against the one sweep that has the same runs."""

import shutil
from pathlib import Path

import jax.numpy as jnp
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from pandas.testing import assert_frame_equal

import jaxheur as jh

matplotlib.use("agg")

RELEASED = Path(__file__).parents[1] / "released" / "62a4a9a"
ALGORITHMS = {"pso": jh.PSO(population=8), "random": jh.RandomSearch(population=8)}
USUAL = {"evaluations": 160, "targets": [1, 0.1], "history": 5}
STATISTICS = ("summary", "intervals", "compare", "ranks", "success_rate", "ert", "ecdf")


def bowl(x):
    return jh.Evaluation(jnp.sum((x - 1) ** 2), info={"first": x[0]})


BOWL = jh.Problem(bowl, jh.Box(-5, 5, dim=2), optimum=0.0)
HILL = jh.Problem(lambda x: 3 - jnp.sum(x**2), BOWL.space, maximize=True, optimum=3.0)


def swept(names=ALGORITHMS, problems=None, **more):
    grid = {"pso.inertia": [0.4, 0.1 + 0.2]} if "pso" in names else None
    arguments = USUAL | {"seeds": 6, "grid": grid, "metrics": {"mean": lambda now: now.x.mean()}}
    algorithms = {name: ALGORITHMS[name] for name in names}
    return jh.sweep(problems or {"bowl": BOWL, "hill": HILL}, algorithms, **arguments | more)


def quick(problem=BOWL, algorithm=ALGORITHMS["random"], name="random", **more):
    return jh.sweep({"bowl": problem}, {name: algorithm}, **USUAL | {"seeds": 6} | more)


@pytest.fixture(scope="module")
def whole():
    return swept()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


def plain(table):
    kinds = {name: str for name in table if table[name].dtype.kind not in "biuf"}
    table = table.astype(kinds)
    keys = [*kinds, *(name for name in ("pso.inertia", "seed") if name in table)]
    return table.sort_values(keys, kind="stable").reset_index(drop=True)


def assert_same_runs(runs, whole):
    """Each row, and all that it indexes, is as in the sweep that has them all."""
    keys = ["problem", "algorithm", *runs.grid_keys, "seed"]
    rows = runs.table[keys].merge(whole.table[keys].reset_index(), "left")["index"].to_numpy()
    assert_frame_equal(plain(runs.table), plain(whole.table.iloc[rows][runs.table.columns]))
    for own, row in enumerate(rows):
        np.testing.assert_array_equal(runs.x[own], whole.x[row])
    np.testing.assert_array_equal(runs.hits, whole.hits[rows])
    np.testing.assert_array_equal(runs.history.value, whole.history.value[rows])
    np.testing.assert_array_equal(runs.metrics["mean"], whole.metrics["mean"][rows])
    np.testing.assert_array_equal(runs.info["first"], whole.info["first"][rows])


def test_a_selection_has_the_rows_that_pandas_selects(whole):
    table = whole.table
    chosen = whole.where({"pso.inertia": [0.3, None]}, seed=range(1, 4), status="budget")
    wanted = (table["pso.inertia"] != 0.4) & table["seed"].between(1, 3)
    assert_frame_equal(chosen.table, table[wanted].reset_index(drop=True))
    assert_frame_equal(whole.where(wanted.iloc[::-1]).table, chosen.table)
    assert_same_runs(chosen, whole)
    assert_same_runs(chosen.where(problem="bowl", seed=np.int64(2)), whole)


def test_a_selection_is_the_sweep_of_its_runs_alone(whole, tmp_path):
    chosen, alone = whole.where(algorithm="random", problem="bowl"), quick()
    assert chosen.grid_keys == []
    assert chosen.maximize == {"bowl": False}
    assert chosen.settings["configurations"] == alone.settings["configurations"]
    assert repr(chosen) == repr(alone)
    assert_frame_equal(plain(chosen.ert()), plain(alone.ert()))
    assert chosen.replay(-2, metrics={}).value == alone.table["value"][4]
    page = chosen.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "6 of 36 runs" in page
    assert "hill" not in page.split('id="settings"')[1]
    assert "pso" not in page.split('id="settings"')[1]


def test_a_selection_by_an_operator_or_a_column_of_ones_own():
    table = pd.DataFrame({"selection": ["Tournament(size=2)", "Tournament(size=3)"] * 2})
    runs = jh.Runs.from_table(table.assign(value=range(4)), problem="p", algorithm="ga")
    runs.table["half"] = ["a", "a", "b", "b"]
    chosen = runs.where(half="b", selection=jh.operators.Tournament(size=3))
    assert chosen.table["value"].tolist() == [3]


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        (None, {"inertia": 0.4}, "Unknown column 'inertia'. Did you mean 'pso.inertia'"),
        (None, {"algorithm": ["pso", "ga"]}, "algorithm='ga'. There are: pso, random"),
        (None, {"seed": "x"}, "seed='x'. There are: 0, 1, 2"),
        (None, {"seed": {"a": 1}}, "No run has seed="),
        (None, {"seed": []}, "seed=\\[\\]"),
        ({"pso.inertia": 0.4}, {"algorithm": "random"}, "They have: pso"),
        ([0, 1], {}, "a mask of 36 booleans"),
        (np.zeros(36, bool), {}, "selects no run"),
        (pd.Series(True, range(1, 37)), {}, "another index"),
    ],
)
def test_a_selection_of_nothing_is_refused(whole, rows, columns, message):
    with pytest.raises(ValueError, match=message):
        whole.where(rows, **columns)


def test_stores_of_other_algorithms_seeds_and_problems_join_to_the_one_sweep(whole, tmp_path):
    swept(["pso"], out=tmp_path / "pso")
    swept(["random"], seeds=4, out=tmp_path / "few")
    rest = [swept(["random"], seeds=[4, 5]).where(problem=name) for name in ("bowl", "hill")]
    items = [tmp_path / "pso", str(tmp_path / "few"), jh.load(rest)]
    runs = jh.load(items, problems={"bowl": BOWL, "hill": HILL})
    assert len(runs) == len(whole)
    assert list(runs.table) == list(whole.table)
    assert_same_runs(runs, whole)
    assert_same_runs(runs.where(seed=[3, 4]), whole)
    for name in STATISTICS:
        assert_frame_equal(plain(getattr(runs, name)()), plain(getattr(whole, name)()), obj=name)
    assert sorted(map(str, runs.settings["configurations"])) == sorted(
        map(str, whole.settings["configurations"])
    )
    for row in (25, -1):
        assert runs.replay(row, metrics={}).value == runs.table["value"].iloc[row]
    with pytest.raises(IndexError):
        runs.replay(36)


def test_grids_are_joined_by_their_values(whole):
    one, other = (swept(["pso"], grid={"pso.inertia": [each]}) for each in (0.4, 0.1 + 0.2))
    runs = jh.load([one, other])
    assert_same_runs(runs, whole)
    listed = {e["configuration"]: e["settings"]["inertia"] for e in runs.settings["configurations"]}
    assert listed == pytest.approx({0: 0.4, 1: 0.3})


def test_a_run_counts_once(whole):
    with pytest.warns(UserWarning, match="12 runs are there twice"):
        runs = jh.load([whole.where(seed=range(4)), whole.where(seed=range(2, 6))])
    assert len(runs) == 36
    assert_same_runs(runs, whole)
    table = pd.DataFrame({"problem": ["p"], "algorithm": "a", "seed": 3, "value": 1.0})
    with pytest.raises(ValueError, match="both have the run problem=p, algorithm=a, seed=3"):
        jh.load([table, table.assign(value=2.0)])


@pytest.mark.parametrize(
    ("problem", "more", "message"),
    [
        (BOWL.replace(objective=lambda x: jnp.sum(x**2)), {}, "'bowl' differs in its objective"),
        (BOWL.replace(space=jh.Box(-4, 5, dim=2)), {}, "'bowl' has space=.*-5.*-4"),
        (BOWL.replace(maximize=True), {}, "'bowl' has maximize=False in one and True"),
        (BOWL.replace(optimum=-1.0), {}, "'bowl' has optimum=0.0 in one and -1.0"),
        (BOWL, {"evaluations": 80}, "budget on 'bowl' is 160 evaluations in the first and 80"),
        (BOWL, {"evaluations": None, "generations": 10}, "10 generations \\(80 evaluations\\)"),
        (BOWL, {"algorithm": jh.RandomSearch(population=4)}, "'random' has population=8 in one"),
        (BOWL, {"stop": jh.Stall(3)}, "'random' has stop="),
    ],
)
def test_sweeps_that_differ_are_refused_by_name(problem, more, message):
    with pytest.raises(ValueError, match=message):
        jh.load([quick(), quick(problem, seeds=[7], **more)])


def test_other_data_is_refused():
    problem = jh.Problem(lambda x, c: jnp.sum((x - c) ** 2), BOWL.space, args=1.0, optimum=0.0)
    runs = quick(problem)
    with pytest.raises(ValueError, match="'bowl' differs in its args"):
        jh.load([runs, quick(problem.replace(args=2.0), name="other")])
    one, other = (quick(problem, name=str(last), cases=np.array([0.0, last])) for last in (1, 2))
    with pytest.raises(ValueError, match="'bowl' differs in its cases"):
        jh.load([one, other])
    with pytest.raises(ValueError, match="only one has cases"):
        jh.load([one, runs])
    table = other.table.assign(case=other.table["case"] + 1)
    with pytest.raises(ValueError, match="the table has case 2 of 'bowl'"):
        jh.load([one, table])
    assert jh.load([one, other.table]).compare()["pairs"].tolist() == [12]


def test_names_keep_two_algorithms_of_one_name_apart(tmp_path):
    old, new = quick(), quick(algorithm=jh.RandomSearch(population=4))
    runs = jh.load({"old": old, "new": new})
    assert runs.summary()["algorithm"].tolist() == ["old random", "new random"]
    sizes = {e["algorithm"]: e["settings"]["population"] for e in runs.settings["configurations"]}
    assert sizes == {"old random": 8, "new random": 4}
    more = jh.load({"new": quick(seeds=[7])})
    with pytest.raises(ValueError, match="'new random' has population=4 in one and 8"):
        jh.load([runs, more])


def test_equal_evaluations_are_one_budget_however_given():
    runs = jh.load([quick(), quick(seeds=[7], evaluations=None, generations=20)])
    assert repr(runs).startswith("7 runs on bowl, 160 evaluations each")


def test_sweeps_that_record_differently_keep_what_all_have():
    fine = quick(history="full")
    other = quick(seeds=range(6, 9), targets=[5, 1], history=3)
    runs, alone = jh.load([fine, other]), jh.load([fine, quick(seeds=range(6, 9), history="full")])
    assert runs.targets.tolist() == [1]
    np.testing.assert_array_equal(runs.hits[:, 0], alone.hits[:, 0])
    [line] = runs.plot.convergence().lines
    known = np.isin(line.get_xdata(), other.history.evaluations[0])
    assert known[[0, -1]].all()
    exact = np.median(alone.history.value, axis=0)[line.get_xdata() // 8 - 1]
    np.testing.assert_allclose(line.get_ydata()[known], exact[known])

    blind = jh.load([fine, quick(name="blind", history=False, targets=[7, 8])])
    with pytest.raises(ValueError, match="no history"):
        blind.history  # noqa: B018
    with pytest.raises(ValueError, match="no target in common"):
        blind.ert()
    curve, dot = blind.plot.convergence().lines
    assert {*dot.get_xydata().ravel()} == {*curve.get_xydata()[-1]}
    np.testing.assert_array_equal(blind.where(algorithm="random").hits, fine.hits)


def test_precisions_join_and_tie_at_the_coarser():
    def flat(x):
        return 0.1 + 0 * x[0]

    problem = BOWL.replace(objective=flat)
    items = [quick(problem, name=name, precision=name) for name in ("float32", "float64")]
    with pytest.warns(UserWarning, match="precisions differ, so it cannot be checked"):
        runs = jh.load(items)
    assert runs.table["value"].nunique() == 2
    assert runs.compare()["ties"].tolist() == [6]


def test_runs_with_no_seed_in_common_are_paired_in_order():
    one, other = quick(), quick(name="other", seeds=range(100, 107))
    [test] = jh.load([one, other]).compare(alpha=0.2).itertuples()
    expected = scipy.stats.wilcoxon(one.table["value"], other.table["value"][:6])
    assert (test.pairs, test.note) == (6, "no seeds in common: paired in order")
    assert test.p_value == pytest.approx(expected.pvalue)


def test_fronts_keep_their_reference_when_selected_and_share_one_when_joined(tmp_path):
    problem = jh.Problem(lambda x: jnp.array([x @ x, (x - 2) @ (x - 2)]), BOWL.space, objectives=2)

    def fronts(seeds, problem=problem):
        return jh.sweep({"p": problem}, jh.NSGA2(population=8), seeds=seeds, generations=3)

    whole = fronts(4)
    chosen = whole.where(seed=3)
    np.testing.assert_array_equal(chosen.reference["p"], whole.reference["p"])
    assert chosen.front(0).hypervolume() == pytest.approx(whole.table["hypervolume"][3])
    halves = [fronts([0, 1]), fronts([2, 3])]
    assert not np.array_equal(*(half.reference["p"] for half in halves))
    runs = jh.load(halves)
    assert_frame_equal(runs.table, whole.table)
    np.testing.assert_array_equal(runs.history.value, whole.history.value)
    assert runs.front(3).hypervolume() == pytest.approx(whole.table["hypervolume"][3])

    read = jh.load(whole.to_csv(tmp_path / "runs.csv"))
    for of in ("hypervolume", "igd_plus"):
        assert_frame_equal(read.summary(of=of), whole.summary(of=of))
    table = pd.DataFrame({"problem": "p", "algorithm": "theirs", "hypervolume": [1.0, 2.0]})
    table["evaluations"] = 24
    with pytest.raises(ValueError, match="reference="):
        jh.load([whole, table])
    with pytest.raises(ValueError, match="needs the column hypervolume"):
        jh.load([whole, table.rename(columns={"hypervolume": "value"})])
    both = jh.load([table, fronts(2, problem.replace(reference=(50, 50)))])
    assert both.compare()[["first", "losses"]].values.tolist() == [["theirs", 2]]
    assert both.summary(of="igd_plus")["algorithm"].tolist() == ["nsga2"]
    assert 'id="fronts"' in both.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_released_stores_join(tmp_path):
    names = ("finished_sweep", "python_sweep", "killed_sweep")
    folders = {name: shutil.copytree(RELEASED / name, tmp_path / name) for name in names}
    for folder in folders.values():
        alone, copy = jh.load(folder), shutil.copytree(folder, f"{folder}_copy")
        with pytest.warns(UserWarning, match=f"{len(alone)} runs are there twice"):
            twice = jh.load([folder, copy])
        assert_frame_equal(plain(twice.summary()), plain(alone.summary()))
        assert twice.complete == alone.complete
        assert str(twice.x[-1]) == str(alone.x[-1])


def test_code_given_to_load_goes_to_the_store_that_needs_it(tmp_path):
    jh.sweep(jh.problems.sphere(), ALGORITHMS["random"], out=tmp_path / "a", **USUAL)
    quick(out=tmp_path / "b")
    runs = jh.load([tmp_path / "a", tmp_path / "b"], problems=BOWL)
    assert [runs.replay(row).value for row in (0, 1)] == runs.table["value"][:2].tolist()


@pytest.mark.parametrize(
    ("given", "message"), [([], "list is empty"), ([[1]], "got list"), (3, "got int")]
)
def test_what_cannot_be_loaded(given, message):
    with pytest.raises(ValueError, match=message):
        jh.load(given)
