import copy
import csv
import dataclasses
import pickle
import re
import statistics

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import jaxheur as jh
from jaxheur.analysis.paper import paper_table
from jaxheur.analysis.sections import sections

LOW, HIGH = np.arange(1.0, 11), np.arange(21.0, 31)


def marks(table, column):
    return [cell.mark for cell in table[column].iloc[:-2]]


def test_a_small_table_in_full(made):
    runs = made(
        {("p", "z"): LOW, ("p", "a"): HIGH, ("p", "m"): LOW + 1}
        | {("q", "z"): HIGH, ("q", "a"): LOW, ("q", "m"): -LOW}
    )
    table = runs.paper_table()
    assert list(table) == ["z", "a", "m"]
    assert table.reset_index().to_numpy().tolist() == [
        ["p", "*5.50 ± 3.03", "25.5 ± 3.03 −", "6.50 ± 3.03 ="],
        ["q", "25.5 ± 3.03", "5.50 ± 3.03 +", "*−5.50 ± 3.03 +"],
        ["+/=/−", "", "1/0/1", "1/1/0"],
        ["mean rank", "2.00", "2.50", "*1.50"],
    ]
    assert marks(runs.paper_table("a"), "z") == ["+", "−"]
    printed = " ".join(repr(table).split())
    assert "q 25.5 ± 3.03 5.50 ± 3.03 + *−5.50 ± 3.03 +" in printed
    assert "*: the best mean. +, = and −: significantly better than" in printed
    assert "worse than z," in printed
    for again in (pickle.loads(pickle.dumps(table)), copy.deepcopy(table), table.T.T):
        assert runs.to_latex(again) == runs.to_latex(table)


@pytest.mark.parametrize("maximize", [False, True])
def test_marks_and_ranks_are_scipys(made, maximize):
    random, results = np.random.default_rng(0), {}
    for problem in range(90):
        for name in "abc":
            sample = random.normal(random.normal(), 1, random.choice([2, 5, 8, 9, 30]))
            # A third are without ties, a third have many, and a third have little else.
            results[f"p{problem}", name] = [sample, sample.round(), sample > 1][problem % 3] * 1.0
    table, sign = made(results, maximize=maximize).paper_table("b", alpha=0.1), 1 - 2 * maximize
    for name in "ac":
        expected = []
        for problem in table.index[:-2]:
            own, base = results[problem, name], results[problem, "b"]
            p = stats.mannwhitneyu(own, base).pvalue if np.ptp([*own, *base]) else 1
            lower = stats.mannwhitneyu(sign * own, sign * base).statistic < own.size * base.size / 2
            expected.append("=" if p > 0.1 else "+" if lower else "−")
            cell = table.loc[problem, name]
            assert (cell.p_value, cell.mean, cell.sd) == pytest.approx(
                (p, statistics.mean(own), statistics.stdev(own))
            )
        assert marks(table, name) == expected
        assert table.loc["+/=/−", name] == "/".join(str(expected.count(m)) for m in "+=−")
        assert min(map(expected.count, "+=−")) > 5
    means = [[statistics.mean(results[p, name]) for name in "abc"] for p in table.index[:-2]]
    ranks = stats.rankdata(sign * np.array(means), axis=1)
    assert [cell.mean for cell in table.iloc[-1]] == pytest.approx(ranks.mean(axis=0))
    bold = table.iloc[:-2].map(lambda cell: cell.best).to_numpy()
    assert (bold == (ranks == ranks.min(axis=1, keepdims=True))).all()


def test_a_mark_follows_the_ranks_and_bold_the_mean(made):
    table = made({("p", "a"): HIGH, ("p", "b"): [*LOW, 1000]}).paper_table()
    assert (table.iloc[0, 0].best, table.iloc[0, 1].mark) == (True, "+")


@pytest.mark.parametrize("size", [1e-300, 1e-170, 1e170, 5e306])
def test_huge_and_tiny_results(made, size):
    cell = made({("p", "a"): HIGH * size, ("p", "b"): LOW * size}).paper_table().loc["p", "b"]
    assert cell == f"*{5.5 * size:.2e} ± {statistics.stdev(LOW) * size:.2e} +"


def test_equal_results_have_no_spread_and_one_run_has_none(made):
    table = made({("p", "a"): [0.1] * 7, ("p", "b"): [0.1] * 3, ("p", "c"): [7542]}).paper_table()
    assert table.iloc[0].tolist() == ["*0.100 ± 0", "*0.100 ± 0 =", "7542 −"]


def test_rounding_is_a_tie(made):
    table = made({("p", "a"): [0.3] * 9, ("p", "b"): [0.1 + 0.2] * 9}).paper_table()
    assert [(cell.best, cell.mark) for cell in table.iloc[0]] == [(True, ""), (True, "=")]
    near = {"value": LOW * 1e-32, "x": 0.5 + LOW[:, None] * [1e-16, 0]}
    nearly = {"value": HIGH * 1e-32, "x": 0.5 + HIGH[:, None] * [1e-16, 0]}
    assert marks(made({("p", "a"): near, ("p", "b"): nearly}).paper_table(), "b") == ["="]


@pytest.mark.parametrize("maximize", [False, True])
def test_failed_and_infeasible_runs_are_infinitely_bad(made, maximize):
    sign, infinity = (-1, "−∞") if maximize else (1, "∞")
    infeasible = {"value": sign * LOW, "violation": [0] + [1.0] * 9}
    results = {"a": sign * HIGH, "b": sign * np.append(LOW, np.nan), "c": infeasible}
    results = {("p", name): own for name, own in results.items()}
    table = made(results | {("q", name): [np.nan] for name in "abc"}, maximize=maximize)
    table = table.paper_table()
    assert table.iloc[0, 0].best
    assert table.iloc[0, 1:].tolist() == [
        f"{infinity} (1 of 11 failed) +",
        f"{infinity} (9 of 10 failed) −",
    ]
    assert not any(cell.best for cell in table.loc["q"])


def test_errors_of_a_maximised_problem(made):
    runs = made({("p", "a"): LOW, ("p", "b"): HIGH}, maximize=True, optimum=30.0)
    assert runs.paper_table().loc["p", "b"] == "*4.50 ± 3.03 +"
    assert runs.paper_table(of="value").loc["p", "b"] == "*25.5 ± 3.03 +"


def test_budgets_are_equal(made):
    longer = {"history": np.c_[HIGH, LOW - 1], "population": 20}
    table = made({("p", "a"): {"history": np.c_[HIGH, LOW]}, ("p", "b"): longer}).paper_table()
    assert table.loc["p", "b"] == "25.5 ± 3.03 −"
    assert "smallest budget" in table.attrs["caption"]


@pytest.mark.parametrize("more", [{}, {"instance": 1}], ids=["cec", "bbob"])
def test_a_suites_small_errors_count_as_zero(made, more):
    def results(errors):
        return {"value": 300 + errors, "hits": np.zeros((10, 2), int), "x": np.c_[LOW, LOW] / 10}

    given = {("f", "a"): results(LOW * 1e-10), ("f", "b"): results(HIGH * 1e-10)}
    facts = {"optimum": 300.0, "targets": [1, 1e-8]}
    runs = made(given, columns={"f": {"function": 1, "dim": 10} | more}, **facts)
    assert runs.paper_table().iloc[0].tolist() == ["*0 ± 0", "*0 ± 0 ="]
    assert runs.paper_table(of="value").iloc[0].tolist() == ["*300 ± 0", "*300 ± 0 ="]
    assert "under 1e-08 count as 0" in runs.paper_table().attrs["caption"]
    for table in (runs.paper_table(zero_below=0), made(given, **facts).paper_table()):
        assert table.iloc[0, 1] == "2.55e-09 ± 3.03e-10 −"
    partly = runs.paper_table(zero_below=2.55e-9).iloc[0, 1]
    assert partly.mean == pytest.approx(HIGH[5:].sum() * 1e-11, rel=1e-3, abs=0)


def test_a_suite_has_a_row_for_each_function(suite):
    runs = suite(3, 4, ["a", "b"], seeds=2)
    table = runs.paper_table()
    assert list(table.index[:-2]) == ["f1, 2-D", "f2, 2-D", "f3, 2-D"]
    errors = runs.table.query("function == 3 and algorithm == 'a'")["error"]
    assert table.iloc[2, 0].sd == pytest.approx(errors.std())


def test_cases_are_kept_apart_unless_pooled(made):
    runs = made({("p", "a"): [*LOW, *HIGH], ("p", "b"): [*HIGH, *LOW]}, cases=2)
    assert list(runs.paper_table().index[:-2]) == ["p, case 0", "p, case 1"]
    assert marks(runs.paper_table(), "b") == ["−", "+"]
    assert marks(runs.paper_table(by="problem"), "b") == ["="]


def test_a_partial_sweep_ranks_only_whole_rows(made):
    runs = made({("p", "a"): HIGH, ("q", "b"): LOW, ("r", "a"): HIGH, ("r", "b"): LOW})
    rest = runs.table.iloc[10:].reset_index(drop=True)  # So that b appears first.
    assert paper_table(dataclasses.replace(runs._study, table=rest)).to_numpy().tolist() == [
        ["", "*5.50 ± 3.03"],
        ["25.5 ± 3.03", "*5.50 ± 3.03 +"],
        ["", "1/0/0"],
        ["2.00", "*1.00"],
    ]


def test_too_few_runs_are_pointed_out(made):
    for count, hopeless in ((3, True), (4, False)):
        table = made({("p", "a"): LOW[:count], ("p", "b"): LOW[:count] + 0.5}).paper_table()
        assert ("too few runs" in table.attrs["caption"]) == hopeless


def test_fronts_of_a_stored_sweep(tmp_path):
    algorithms = {"z": jh.NSGA2(population=8)}
    grid = {"crossover.eta": [15.0, 2.0]}
    problem = jh.problems.zdt(1, dim=2)
    jh.sweep(problem, algorithms, grid=grid, seeds=4, generations=4, out=tmp_path)
    runs = jh.load(tmp_path)
    for of, best in ((None, max), ("igd_plus", min)):
        cells = runs.paper_table(of=of).iloc[0]
        means = runs.table.groupby("crossover.eta", sort=False)[of or "hypervolume"].mean()
        assert [cell.mean for cell in cells] == pytest.approx(means.tolist())
        assert [cell.best for cell in cells] == (means == best(means)).tolist()
        share = runs.importance(of=of or "hypervolume")
        assert (of or "hypervolume") in share.attrs["caption"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"baseline": "c"}, "Unknown algorithm 'c'"),
        ({"baseline": "a"}, "one configuration, as in 'a, k=1'"),
        ({"by": "k"}, "by cannot name 'k'"),
        ({"of": "error"}, "'p' has none"),
        ({"zero_below": 1e-8}, "no problem has an optimum"),
        ({"zero_below": -1}, "zero_below must be"),
        ({"alpha": 5}, "alpha must be"),
        ({"digits": 0}, "digits must be"),
    ],
)
def test_mistakes_are_named(made, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        made({("p", "a"): LOW}, grid={"k": [1, 2]}).paper_table(**arguments)


NAME = "=<b>**(μ+λ)_1** & 5%|"


@pytest.fixture
def runs(made):
    return made({("p", NAME): -LOW, ("p", "b"): -HIGH})


def test_latex_has_bold_and_the_caption(runs):
    name = r"=\textless{}b\textgreater{}{*}{*}($\mu$+$\lambda$)\_1{*}{*} \& 5\%\textbar{}"
    text = runs.to_latex(runs.paper_table())
    assert text.splitlines()[2:9] == [
        rf"problem & {name} & b \\",
        r"\midrule",
        r"p & $-$5.50 $\pm$ 3.03 & \textbf{\boldmath $-$25.5 $\pm$ 3.03} $+$ \\",
        r"\midrule",
        r"+/=/$-$ &  & 1/0/0 \\",
        r"mean rank & 2.00 & \textbf{\boldmath 1.00} \\",
        r"\bottomrule",
    ]
    assert text.isascii()
    assert re.search(r"\\multicolumn\{3\}.*significantly", text)


def test_only_the_best_is_bold_in_markdown_and_html(runs, tmp_path):
    table = runs.paper_table()
    markdown = MarkdownIt().enable("table").render(runs.to_markdown(table))
    report = runs.report(tmp_path / "a.html").read_text(encoding="utf-8")
    for page in (markdown, report.partition('id="paper"')[2], table._repr_html_()):
        assert re.findall(r"<(?:b|strong)>(.*?)<", page) == ["−25.5 ± 3.03", "1.00"]
        assert page.count("=&lt;b&gt;**(μ+λ)_1** &amp; 5%|") == 2  # A heading, and the caption.
        assert ">mean rank<" in page


def test_a_spreadsheet_finds_no_formula_or_date(runs, tmp_path):
    path = runs.to_csv(tmp_path / "a.csv", runs.paper_table())
    assert list(csv.reader(path.read_text(encoding="utf-8").splitlines()))[1:] == [
        ["p", "−5.50 ± 3.03", "*−25.5 ± 3.03 +"],
        ["'+/=/−", "", "'1/0/0"],
        ["mean rank", "2.00", "*1.00"],
    ]
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert list(pd.read_csv(path)) == ["problem", f"'{NAME}", "b"]


def test_the_report_keeps_the_baseline_among_the_best(made):
    runs = made({("p", "a"): np.arange(20.0)[::-1]}, grid={"k": range(20)})
    for baseline, first in ((None, "a, k=0"), ("a, k=3", "a, k=3")):
        *_, paper = sections(runs._study, baseline)
        assert list(paper.table)[1:] == [first, *(f"a, k={k}" for k in range(8, 20))]
        assert f"worse than {first}," in paper.note
        assert "13 of 20 configurations" in paper.note
