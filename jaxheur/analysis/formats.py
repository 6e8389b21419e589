"""Tables as CSV, Markdown and LaTeX. In each, a name stays text whatever it holds."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from jaxheur.analysis.study import Study
from jaxheur.analysis.text import cells, is_numeric
from jaxheur.core.checks import whole
from jaxheur.core.text import printable

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$:@{}]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE)
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-`'"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with numbers in full. Text that a spreadsheet would run gets an apostrophe first."""

    def inert(name: object) -> str:
        return f"'{name}" if _FORMULA.match(str(name)) else str(name)

    def column(values: pd.Series) -> pa.Array:
        if is_numeric(values):
            return pa.array(values, from_pandas=True)
        codes, names = pd.factorize(values)
        return pa.array(map(inert, names), pa.string()).take(pa.array(codes, mask=codes < 0))

    sink, header = pa.BufferOutputStream(), [inert(name) for name in table.columns]
    pyarrow.csv.write_csv(pa.table([column(values) for _, values in table.items()], header), sink)
    return bytes(sink.getvalue())


def markdown(table: pd.DataFrame, digits: int = 6) -> str:
    """A pipe table."""

    def escape(text: str) -> str:
        text = _MARKDOWN.sub(r"\\\g<0>", text)
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    header, *body = _rows(table, digits, escape, str)
    rule = ["---:" if is_numeric(values) else "---" for _, values in table.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


def latex(table: pd.DataFrame, digits: int = 6) -> str:
    """A `tabular` with the rules of the booktabs package."""

    def number(text: str) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text).replace("inf", r"\infty")
        return text and f"${text}$"

    rows = _rows(table, digits, lambda text: text.translate(_LATEX), number)
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    sides = "".join("r" if is_numeric(values) else "l" for _, values in table.items())
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _rows(
    table: pd.DataFrame, digits: int, name: Callable[[str], str], number: Callable[[str], str]
) -> list[list[str]]:
    styles = [number if is_numeric(values) else name for _, values in table.items()]
    body = (zip(styles, row, strict=True) for row in cells(table, whole("digits", digits, most=17)))
    header = [name(printable(column)) for column in table.columns]
    return [header, *([style(cell) for style, cell in row] for row in body)]


def iohanalyzer(study: Study) -> pd.DataFrame:
    """Histories in the long form of IOHanalyzer's "custom csv", to be minimised.

    Its reader lines runs up by evaluation and takes a gap for the end of a run. So all runs of a
    configuration on a function get the same evaluations, and "nothing usable yet" is infinity.
    """
    table, groups = study.table, study.groups(None)
    rows, evaluations, values = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0)]
    for members in groups.rows():
        if study.history is None:
            spent = table["evaluations"].to_numpy()[members, None]
            cost = study.cost[members, None]
        else:
            spent, cost = study.course(members)
        marks, kept = np.unique(spent.max(axis=0), return_index=True)
        if study.noisy[members].any():  # Before the first re-evaluation nothing is known.
            first = (cost[:, kept] < np.inf).any(axis=0).argmax()
            marks, kept = marks[first:], kept[first:]
        rows.append(np.repeat(members, len(marks)))
        evaluations.append(np.tile(marks, len(members)))
        values.append((cost[:, kept] - np.nan_to_num(study.best_cost[members, None])).ravel())
    run = np.concatenate(rows)
    dim = study.fact(lambda problem: problem.space.dim).astype(int)
    return pd.DataFrame(
        {
            "evaluations": np.concatenate(evaluations),
            "value": np.concatenate(values),
            "function": table["function" if study.is_suite else "problem"].array.take(run),
            "algorithm": pd.Categorical(study.labels).take(study.configurations.number[run]),
            "dim": dim[run],
            "run": run,
        }
    )
