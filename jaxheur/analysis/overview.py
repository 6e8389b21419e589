"""A sweep at a glance, for a terminal or a notebook."""

import html

import pandas as pd

from jaxheur.analysis.study import Study
from jaxheur.analysis.summary import summary
from jaxheur.analysis.text import cells
from jaxheur.core.text import printable

MOST_ROWS = 30


def headline(study: Study) -> str:
    """How many runs there are, on what, and whether any are missing."""
    table, missing = study.table, study.missing
    text = f"{len(table):,} run{'s' * (len(table) != 1)}"
    if len(problems := table["problem"].unique()):
        text += (
            f" on {printable(problems[0]) if len(problems) == 1 else f'{len(problems):,} problems'}"
        )
    if len(spent := table["evaluations"].unique()) == 1 and pd.notna(spent[0]):
        text += f", {spent[0]:,} evaluations each"
    return text + (f" (partial: {missing:,} are missing)" if missing else "")


def references(study: Study, most: int) -> str:
    """The points that hypervolumes are measured from, for at most so many problems."""
    texts = [
        (f"({', '.join(f'{n:.6g}' for n in point)})" if pd.notna(point[0]) else "no feasible point")
        + f" on {printable(name)}" * (len(study.reference) > 1)
        for name, point in list(study.reference.items())[:most]
    ]
    text = f"from {', '.join(texts)}{' and others' * (len(study.reference) > most)}"
    short = int((study.table["hypervolume"] == 0).sum())
    return f"{text}, which {short:,} of the runs do not reach" if short else text


def informative(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """A table without the columns that say nothing, or only what the headline does."""
    silent = [
        name for name in ("problem", "evaluations") if study.table[name].nunique(dropna=False) == 1
    ]
    usual = {"feasible": 1, "failed": 0}
    silent += [name for name in usual if name in table and (table[name] == usual[name]).all()]
    silent += ["note"] if "note" in table and table["note"].isna().all() else []
    return table.drop(columns=silent, errors="ignore")


def as_text(study: Study) -> str:
    title, table = _glance(study)
    return title if table.empty else f"{title}\n{table.to_string(index=False)}"


def as_html(study: Study) -> str:
    title, table = _glance(study)
    # The classes stop notebooks from reading dollar signs in names as formulas.
    page = f"<p>{html.escape(title)}</p>{'' if table.empty else table.to_html(index=False)}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'


def _glance(study: Study) -> tuple[str, pd.DataFrame]:
    title, of = headline(study), "error" if study.is_suite else "value"
    table = informative(study, summary(study, None, of))
    if of == "value" and len(table) and (table["runs"] == 1).all():
        table = table.drop(columns=["runs", "best", "q1", "q3", "worst"])
        table = table.rename(columns={"median": study.value_name})
    title += "; errors by function" if study.is_suite else ""
    title += f"; hypervolumes {references(study, 3)}" if study.reference else ""
    title += f"; the first {MOST_ROWS} of {len(table):,} rows" if len(table) > MOST_ROWS else ""
    rows = cells(table.head(MOST_ROWS), 4 if study.is_suite else 7)
    return title, pd.DataFrame(rows, columns=[printable(name) for name in table.columns])
