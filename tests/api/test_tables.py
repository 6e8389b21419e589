"""Other libraries' tables as runs."""

import io

import jax.numpy as jnp
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from pandas.testing import assert_frame_equal

import jaxheur as jh

matplotlib.use("agg")

from_table = jh.Runs.from_table
CLEAN = """problem,algorithm,inertia,seed,value,evaluations,feasible
é,NA,0.4,0,1.234,10000,true
é,NA,0.4,1,-2500.5,10000,false
é,NA,0.7,0,1e-09,10000,true
é,NA,0.7,1,,10000,true
"""
SEARCH = jh.RandomSearch(population=8)
SPACE = jh.Box(-5, 5, dim=2)


def theirs(values=(2.0, 2.9, 2.5, 1.0, 2.2, 2.99), **columns):
    usual = {"problem": "hill", "algorithm": "theirs", "seed": range(len(values))}
    return pd.DataFrame(usual | {"value": values, "evaluations": 40} | columns)


@pytest.fixture(scope="module")
def ours():
    hill = jh.Problem(lambda x: 3 - x @ x, SPACE, maximize=True, optimum=3.0)
    return jh.sweep({"hill": hill}, {"ours": SEARCH}, seeds=6, evaluations=40, targets=[1])


@pytest.fixture
def written(tmp_path):
    def write(content):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def test_what_to_csv_wrote_has_the_same_statistics(tmp_path):
    def risky(x):
        return jh.Evaluation(jnp.log(x[0] - 4), inequality=x[1] + 3, info={"odd": x[0] > 4.5})

    problems = {
        "=1+1": jh.Problem(risky, SPACE, maximize=True),
        "007": jh.Problem(lambda x: 0.7 - x @ x, SPACE, maximize=True, optimum=0.7),
    }
    algorithms = {"@a": SEARCH, 'b,"\nc': SEARCH}
    runs = jh.sweep(problems, algorithms, seeds=8, evaluations=16, precision="float32")
    assert runs.table["status"].nunique() == 3
    read = jh.load(runs.to_csv(tmp_path / "runs.csv"))
    assert read.maximize == runs.maximize
    for name in ("summary", "intervals", "compare", "ranks"):
        ours, again = (getattr(each, name)().astype(object) for each in (runs, read))
        assert_frame_equal(again, ours, check_exact=True, check_dtype=False)
    np.testing.assert_array_equal(read.table["error"], runs.table["error"])
    assert read.best().index.tolist() == runs.best().index.tolist()


def test_a_suite_with_a_grid_reads_back_and_stays_solved_at_its_last_target(tmp_path):
    problems = [jh.problems.bbob(1, dim=2, instance=instance) for instance in (1, 2)]
    runs = jh.sweep(problems, jh.PSO(), grid={"inertia": [0.3, 0.5]}, seeds=4, generations=150)
    assert runs.table["error"].max() < 1e-9
    read = jh.load(runs.to_csv(tmp_path / "runs.csv"))
    assert read.grid_keys == ["inertia"]
    assert_frame_equal(read.summary(of="error"), runs.summary(of="error"), check_exact=True)
    table = runs.table[runs.table["inertia"] == 0.3][["problem", "seed", "evaluations"]]
    both = jh.load([runs, table.assign(algorithm="theirs", error=5e-9)])
    tests = both.compare(baseline="theirs")
    assert tests[["function", "pairs", "ties"]].values.tolist() == [[1, 8, 8]] * 2


def test_a_table_takes_the_facts_of_a_sweep(ours, tmp_path):
    table = theirs(algorithm="<xmp>&")
    errors = table.assign(error=3 - table["value"]).drop(columns="value")
    for given in (table, errors, table.assign(error=errors["error"].round(2))):
        both = jh.load([given, ours])
        np.testing.assert_allclose(both.table["error"][:6], errors["error"])
        [test] = both.compare().itertuples()
        assert test.wins == (table["value"] > ours.table["value"]).sum()
        expected = scipy.stats.wilcoxon(table["value"], ours.table["value"])
        assert test.p_value == pytest.approx(expected.pvalue)
    np.testing.assert_array_equal(both.x[7], ours.x[1])
    assert both.replay(7).value == ours.table["value"][1]
    assert both.where(algorithm="<xmp>&").best()["value"].tolist() == [2.99]
    np.testing.assert_array_equal(both.where(algorithm="ours").history, ours.history)
    for read in (lambda: both.x[0], lambda: both.replay(0), lambda: both.history, both.ert):
        with pytest.raises(ValueError, match="come from a table"):
            read()
    page = both.export(tmp_path)[0].read_text(encoding="utf-8")
    assert 'id="convergence"' in page
    assert 'id="runtimes"' not in page
    assert "<xmp>" not in page
    assert "&lt;xmp&gt;&amp;" in page


def test_a_bare_table_has_statistics_and_a_report(tmp_path):
    runs = from_table(pd.DataFrame({"value": [3, 1, None]}), problem="p", algorithm="a")
    assert runs.summary()[["best", "median", "worst"]].values.tolist() == [[1, 3, np.inf]]
    assert repr(runs).splitlines()[0] == "3 runs on p"
    page = runs.export(tmp_path)[0].read_text(encoding="utf-8")
    assert 'id="intervals"' in page
    assert 'id="convergence"' not in page
    for name in ("x", "history", "hits"):
        with pytest.raises(ValueError, match="final results alone"):
            getattr(runs, name)
    with pytest.raises(ValueError, match="evaluations="):
        runs.to_iohanalyzer(tmp_path / "io.csv")
    assert repr(jh.load(tmp_path / "runs.csv")) == repr(runs)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: theirs(evaluations=50), "budget on 'hill' is 40 evaluations in the first and 50"),
        (lambda: theirs(evaluations=30), "give from_table their evaluations="),
        (lambda: theirs(problem="Hill"), "no sweep has its problem 'Hill'. They have: hill"),
        (lambda: theirs(algorithm="ours", seed=range(6, 12)), "both have an algorithm 'ours'"),
        (lambda: theirs(dim=5), "'hill' has dim=2 in the first and 5"),
        (lambda: theirs(case=[0, 1] * 3), "only one has cases"),
        (lambda: theirs(error=theirs()["value"]), "do not fit a maximum of 3"),
        (lambda: from_table(theirs(), maximize=False), "'hill' has maximize=True in the first"),
        (lambda: from_table(theirs(), optimum={"hill": 4}), "'hill' has optimum=3.0 in the first"),
    ],
)
def test_a_table_that_differs_from_the_sweep_is_refused(ours, make, message):
    with pytest.raises(ValueError, match=message):
        jh.load([ours, make()])


def test_what_cannot_be_checked_is_said(ours):
    with pytest.warns(UserWarning, match="tells no evaluations"):
        both = jh.load([ours, theirs().drop(columns="evaluations")])
    assert both.table["evaluations"].tolist() == [40] * 12
    with pytest.warns(UserWarning, match="beyond the optimum of 'hill'"):
        jh.load([ours, theirs([5.0])])


def test_runs_that_stopped_early_do_not_cut_the_others_short(ours):
    both = jh.load([ours, from_table(theirs(evaluations=10), evaluations=40)])
    assert both.intervals()["median"][0] == pytest.approx(ours.table["value"].median())


def test_tables_complete_each_other():
    errors = theirs(algorithm="other").rename(columns={"value": "error"})
    both = jh.load([errors, from_table(theirs(), maximize=True, optimum=10)])
    assert both.table["value"][[0, 6]].tolist() == [8, 2]
    assert both.table["error"][[0, 6]].tolist() == [2, 8]
    with pytest.raises(ValueError, match="errors alone"):
        jh.load([errors, theirs()])


def test_values_and_errors_imply_the_direction_and_the_optimum():
    runs = from_table(theirs(error=7.1 - theirs()["value"]))
    assert runs.settings["problems"] == {"hill": {"maximize": True, "optimum": 7.1}}


def test_a_tables_runs_tie_with_those_that_reach_the_optimum_to_rounding():
    bowl = jh.Problem(lambda x: x @ x, SPACE)
    runs = jh.sweep({"hill": bowl}, jh.PSO(inertia=0.4), seeds=6, evaluations=10_000)
    assert 0 < runs.table["value"].max() < 1e-30
    both = jh.load([runs, theirs([0.0] * 6, evaluations=10_000)])
    assert both.compare()["ties"].tolist() == [6]


def test_sorted_lists_of_one_distribution_seldom_differ():
    values = np.sort(np.random.default_rng(1).normal(size=(200, 2, 30)))
    problem, algorithm, _ = np.indices(values.shape).reshape(3, -1)
    table = pd.DataFrame({"problem": problem, "algorithm": algorithm, "value": values.ravel()})
    assert (scipy.stats.wilcoxon(values[:, 0], values[:, 1], axis=1).pvalue < 0.05).mean() > 0.4
    assert (from_table(table).compare()["p_value"] < 0.05).mean() < 0.1


def test_settings_are_told_from_results_and_dimensions_are_kept_apart():
    table = theirs(range(8), dim=[2, 3] * 4, seconds=np.arange(8.0), rate=[0.1] * 4 + [0.2] * 4)
    runs = from_table(table.drop(columns="seed"))
    assert runs.summary()[["problem", "rate", "best"]].values.tolist() == [
        ["hill_2d", 0.1, 0],
        ["hill_3d", 0.1, 1],
        ["hill_2d", 0.2, 4],
        ["hill_3d", 0.2, 5],
    ]
    assert from_table(table, grid=[]).summary()["runs"].tolist() == [4, 4]
    mixed = jh.load([runs, table.assign(rate=["0.10"] * 4 + ["auto"] * 4, seed=range(9, 17))])
    assert mixed.where(rate=0.1).summary()["runs"].tolist() == [4, 4]


def german(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").replace("é", "e\u0301", 1),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + german(CLEAN).replace("10000", "10.000").replace("-2500", "-2.500"),
        german(CLEAN).replace("10000", "10\u202f000").replace("-2500", "−2500"),
        CLEAN.replace("10000", '"10,000"').replace("true", "TRUE").replace("1e-09", "1.00E-09"),
        CLEAN.replace(",", " , ").replace("inertia", "Inertia").replace("seed", "RUN"),
        "Results, 2024\n\n" + CLEAN.replace("\n", ",,\n,,,,,,,,\n \n\n"),
        CLEAN.replace(",,", ",#NUM!,").rstrip(),
        pd.read_csv(io.StringIO(CLEAN), keep_default_na=False).to_csv(),
    ],
    ids=range(10),
)
def test_a_spreadsheets_file_reads_like_a_clean_one(written, content):
    expected = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values="")
    runs = from_table(written(content))
    assert runs.grid_keys == ["inertia"]
    assert_frame_equal(runs.table[expected.columns].astype(object), expected.astype(object))


HEAD = "problem,algorithm,seed,value\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + '\np,a,0,"1,234"', "value in line 3 is '1,234', which may have a decimal mark"),
        (german(HEAD) + "p;a;0;1.234", "line 2 is '1.234', which may have a decimal mark"),
        (german(HEAD) + "p;a;0;1,5\np;a;1;2.5", "'1,5', which is not a number where the decimal"),
        (HEAD + "p,a,0,1,5", "line 2 has 5 cells, and the header has 4"),
        (HEAD + "p,a,0,1\n \np,a,1,1.2±3", "value in line 4 is '1.2±3', which is not a number"),
        (HEAD + "p,a,0,1\np,,0,1", "algorithm in line 3 is empty"),
        (HEAD + "p,a,0.5,1", "seed in line 2 is '0.5', not a whole number"),
        (HEAD + "p,a,0,1\np,a,0,2", "line 2 and line 3 are the same run"),
        (HEAD + 'p,a,0,"1\np,a,1,2', "a quote in line 2 is never closed"),
        ("problem,algorithm,seed,value,w\np,a,0,1,1\np,a,0,2,2", "settings among w"),
        ("problem,algorithm,value,feasible\np,a,0,maybe", "not true or false"),
        ("problem,algorithm,value,optimum\np,a,0,0\np,a,0,1", "unlike in an earlier run"),
        ("problem,Value,value\np,1,2", "two columns 'value'"),
        ("problem,value\np,1", "no column algorithm"),
        ("problem,algorithm,f\np,a,1", "no header with a column value or error"),
        (HEAD, "no rows"),
        ("", "it is empty"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        ("value" + ",a" * 1000, "more than 1,000 columns"),
    ],
    ids=range(19),
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(written, content, message):
    with pytest.raises(ValueError, match=f"Cannot read .*runs.csv: .*({message})"):
        jh.load(written(content))


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_decimal_settles_a_number(written, decimal, value):
    assert from_table(written(HEAD + 'p,a,0,"1,234"'), decimal=decimal).table["value"][0] == value


def test_a_file_over_the_limit_is_not_read(written):
    with written("").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(ValueError, match="1,000 MB, and the limit is 500 MB"):
        from_table(file.name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"maximize": "yes"}, "maximize must be True or False"),
        ({"optimum": {"hil": 0}}, "Did you mean 'hill'"),
        ({"optimum": np.nan}, "optimum must be finite"),
        ({"evaluations": 30}, "evaluations in row 0 is '40', which is more than"),
        ({"grid": "rate"}, "Unknown grid column 'rate'"),
        ({"algorithm": 3}, "algorithm must be a name"),
        ({"decimal": ";"}, "decimal must be"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        from_table(theirs(), **arguments)


def test_a_dataframe_of_any_types_is_read_and_left_alone():
    table = theirs(["1.5", None, "2"], note=[[1], [2], [3]], feasible=[1, 1, 0])
    for given in (table, table.convert_dtypes(), table.set_index(["problem", "seed"])):
        before = given.copy()
        runs = from_table(given)
        assert list(map(str, runs.table["status"])) == ["budget", "failed", "infeasible"]
        assert runs.summary()["best"].tolist() == [1.5]
        assert_frame_equal(given, before)


def test_errors_under_a_numbered_functions_last_target_tie_in_every_statistic():
    rows = [("a", 1e-9)] * 20 + [("b", 8e-9)] * 20
    table = pd.DataFrame(rows, columns=["algorithm", "error"]).assign(function=1, dim=10)
    runs = jh.Runs.from_table(table, problem="cec2022_f01_10d", evaluations=100)
    assert runs.compare()["ties"].tolist() == [20]
    assert runs.paper_table().iloc[0, 1].mark == "="
