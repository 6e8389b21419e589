import base64
import csv
import itertools
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import jaxheur as jh
from jaxheur.analysis.report import write_folder
from jaxheur.api.sources.swept import Swept

NAMES = ["<script>alert(1)</script>", "a|b *c* [d](e) `f` _g_ $h$ &amp; \\", "=1+1"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_of_a_stored_sweep_is_whole_and_inert(tmp_path):
    jh.sweep(
        {NAMES[0]: jh.problems.sphere(shift=1.0)},
        {NAMES[1]: jh.PSO(population=4)},
        grid={"inertia": [0.3, 0.7], "social": [1.0, 2.0]},
        seeds=3,
        generations=5,
        targets=[1.0, 0.1],
        out=tmp_path / "runs",
    )
    report, *others = jh.load(tmp_path / "runs").export(tmp_path / "report")
    page = Page(report.read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert set(NAMES[:2]) <= set(page.texts)
    assert {"Summary", "Convergence", "Running times", "Grid", "Paired tests"} <= set(page.texts)
    assert any("PSO(population=4" in text for text in page.texts)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    picture = next(link for link in page.links if link.startswith("data:")).partition(",")[2]
    assert NAMES[0] in ElementTree.fromstring(base64.b64decode(picture)).itertext()
    assert {"runs.csv", "iohanalyzer.csv", "tests.md", "summary.tex"} <= {p.name for p in others}


@pytest.mark.parametrize("stored", [True, False])
def test_the_report_shows_the_settings_that_ran(tmp_path, stored):
    runs = jh.sweep(
        {"a on 'b'": jh.problems.sphere(shift=1.0)},
        {"p'so": jh.PSO(), "ga": jh.GA(mutation=jh.operators.Gaussian())},
        grid={
            "p'so.population": [4, 6],
            "p'so.inertia": [0.3, 0.7],
            "ga.mutation.rate": np.arange(1, 101) / 100,
        },
        generations=2,
        history=False,
        out=tmp_path / "runs" if stored else None,
    )
    texts = Page(runs.report(tmp_path / "a.html").read_text(encoding="utf-8")).texts
    ran = dict(itertools.pairwise(texts))
    for size in (4, 6):
        settings = ran[f"p'so, population={size} on a on 'b'"]
        assert re.match(rf"PSO\(population={size}, .*social=\w", settings)
        assert "inertia={0.3, 0.7}" in settings
    assert "rate={0.01, 0.02, 0.03, … 1.0 (100 in all)}" in ran["ga on a on 'b'"]
    assert "Tournament(size=" in ran["ga on a on 'b'"]


def test_a_partial_sweep_of_unequal_budgets_without_history_is_reported(made, tmp_path):
    runs = made({("p", "a"): [1], ("p", "b"): {"value": [np.nan], "population": 20}}, missing=4)
    text = runs.report(tmp_path / "a.html").read_text(encoding="utf-8")
    assert "This sweep is partial" in text
    assert "different numbers of evaluations" in text


def test_an_empty_sweep_is_exported(made, tmp_path):
    source = Swept([], None, made({("p", "a"): [1]})._source.catalogue, None, missing=1)
    empty = jh.Runs(source, source.table())
    assert "0 runs" in empty.export(tmp_path)[0].read_text(encoding="utf-8")


def test_a_suite_is_reported_by_function(suite, tmp_path):
    suite(2, 3, ["a", "b"]).export(tmp_path)
    assert pd.read_csv(tmp_path / "summary.csv")["runs"].tolist() == [3] * 4
    assert pd.read_csv(tmp_path / "ranks.csv")["algorithm"].tolist() == ["b", "a"]


def test_an_export_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    write_folder(tmp_path, {"a.md": b"1", "stale.md": b"1"})
    write_folder(tmp_path, {"a.md": b"2"})
    assert sorted(path.name for path in tmp_path.glob("*.md")) == ["a.md", "notes.md"]
    with pytest.raises(ValueError, match=r"notes\.md would be overwritten"):
        write_folder(tmp_path, {"a.md": b"3", "notes.md": b""})
    assert (tmp_path / "a.md").read_text() == "2"
    (tmp_path / "a.md").write_text("edited")
    with pytest.raises(ValueError, match=r"a\.md would be overwritten"):
        write_folder(tmp_path, {"a.md": b"3"})


def test_csv_disarms_formulas_and_keeps_numbers(made, tmp_path):
    names = ["=1+1", " @x", "-2+3", "\tx", 'a,"b"\nc']
    runs = made({("p", name): [-0.1 - 1e-15] for name in names}, grid={"+k": [-1]})
    with runs.to_csv(tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["algorithm"] for row in rows] == [f"'{name}" for name in names[:4]] + names[4:]
    assert (float(rows[0]["value"]), rows[0]["'+k"]) == (-0.1 - 1e-15, "-1")
    assert rows[0]["status"] == "budget"


def test_markdown_renders_names_as_they_are(made):
    table = made({("p", name): [1] for name in NAMES}).to_markdown()
    page = Page(MarkdownIt().enable(["table", "strikethrough"]).render(table))
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td"}
    assert set(NAMES) <= set(page.texts)


def test_latex(made):
    table = pd.DataFrame({"a_b": [r"[\input{x}] 5% & $<$"], "v": [-1.5e-7], "w": [np.inf]})
    assert made({("p", "a"): [1]}).to_latex(table).splitlines()[:5] == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"a\_b & v & w \\",
        r"\midrule",
        r"{[}\textbackslash{}input\{x\}{]} 5\% \& \$\textless{}\$"
        r" & $-1.5\times10^{-7}$ & $\infty$ \\",
    ]


def test_iohanalyzer_gets_a_full_rectangle_to_minimise(made, tmp_path):
    given = {"history": [[np.nan, 4, 9], [7, 7, 7]], "generations": [3, 1]}
    runs = made({("p", "a"): given}, maximize=True, optimum=10.0)
    table = pd.read_csv(runs.to_iohanalyzer(tmp_path / "a.csv"))
    assert list(table) == ["evaluations", "value", "function", "algorithm", "dim", "run"]
    wide = table.pivot(index="run", columns="evaluations", values="value")
    assert wide.columns.tolist() == [10, 20, 30]
    assert wide.to_numpy().tolist() == [[np.inf, 6, 1], [3, 3, 3]]
