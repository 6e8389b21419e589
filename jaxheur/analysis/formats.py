"""Tables as CSV, Markdown and LaTeX. In each, a name stays text whatever it holds."""

import codecs
import re
import textwrap
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from jaxheur.analysis.captioned import caption_of
from jaxheur.analysis.study import Study
from jaxheur.analysis.text import Entry, cells, has_entries, is_numeric
from jaxheur.core.checks import whole
from jaxheur.core.text import printable

FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$:@{}]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE)
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
# pdfLaTeX stops at these, and names such as (μ+λ)-ES have them.
_SYMBOLS = {chr(ord("α") + place): rf"\{name}" for place, name in enumerate(_GREEK.split())} | {
    "\u03bf": "o",
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "∞": r"\infty",
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-`'"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {character: f"${symbol}$" for character, symbol in _SYMBOLS.items()}
)


def csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with numbers in full. Text that a spreadsheet would run gets an apostrophe first."""

    def inert(name: object) -> str:
        return f"'{name}" if FORMULA.match(str(name)) else str(name)

    def column(values: pd.Series) -> pa.Array:
        if is_numeric(values):
            return pa.array(values, from_pandas=True)
        if has_entries(values):  # A spreadsheet would take the counts 3/1/2 for a date.
            return pa.array([f"'{cell}" if "/" in str(cell) else inert(cell) for cell in values])
        codes, names = pd.factorize(values)
        return pa.array(map(inert, names), pa.string()).take(pa.array(codes, mask=codes < 0))

    sink, header = pa.BufferOutputStream(), [inert(name) for name in table.columns]
    pyarrow.csv.write_csv(pa.table([column(values) for _, values in table.items()], header), sink)
    # Without the byte order mark, Excel garbles ± and −.
    mark = codecs.BOM_UTF8 * any(has_entries(values) for _, values in table.items())
    return mark + bytes(sink.getvalue())


def markdown(table: pd.DataFrame, digits: int = 6) -> str:
    """A pipe table, and below it any caption."""

    def escape(text: str) -> str:
        text = _MARKDOWN.sub(r"\\\g<0>", text)
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    header, *body = _rows(table, digits, escape, str, lambda entry: entry.styled("**%s**"))
    rule = ["---:" if right else "---" for right in _flush_right(table)]
    text = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))
    return f"{text}\n{escape(caption)}\n" if (caption := caption_of(table)) else text


def latex(table: pd.DataFrame, digits: int = 6) -> str:
    """A `tabular` with the rules of the booktabs package, and any caption as a note below it."""

    def number(text: str) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text).replace("inf", r"\infty")
        return text and f"${text}$"

    def name(text: str) -> str:
        return text.translate(_LATEX)

    def signed(text: str) -> str:
        return re.sub("[+=]", r"$\g<0>$", name(text.replace("-", "−")))

    def entry(cell: Entry) -> str:
        return cell.styled(r"\textbf{\boldmath %s}", signed)

    header, *body = (" & ".join(row) + r" \\" for row in _rows(table, digits, name, number, entry))
    plain = [[printable(column) for column in table.columns], *cells(table)]
    totals = [any(isinstance(cell, Entry) and cell.is_total for cell in row) for row in plain[1:]]
    if any(totals[1:]) and not totals[0]:
        body.insert(totals.index(True), r"\midrule")
    sides = "".join("r" if right else "l" for right in _flush_right(table))
    # A `tabular` cannot wrap a note to its own width, so the lines are broken here.
    width = sum(max(map(len, column)) + 2 for column in zip(*plain, strict=True))
    note = [
        rf"\multicolumn{{{len(sides)}}}{{l}}{{\footnotesize {name(line)}}} \\"
        for line in textwrap.wrap(caption_of(table), max(width, 40), break_on_hyphens=False)
    ]
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", *note, r"\end{tabular}", ""])


def _flush_right(table: pd.DataFrame) -> list[bool]:
    return [is_numeric(values) or has_entries(values) for _, values in table.items()]


def _rows(
    table: pd.DataFrame,
    digits: int,
    name: Callable[[str], str],
    number: Callable[[str], str],
    entry: Callable[[Entry], str],
) -> list[list[str]]:
    styles = [number if is_numeric(values) else name for _, values in table.items()]
    body = (
        [
            entry(cell) if isinstance(cell, Entry) else style(cell)
            for style, cell in zip(styles, row, strict=True)
        ]
        for row in cells(table, whole("digits", digits, most=17))
    )
    return [[name(printable(column)) for column in table.columns], *body]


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
