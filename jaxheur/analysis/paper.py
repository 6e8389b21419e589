"""The table of a paper: mean ± sd, the best in bold, and rank-sum marks against a baseline."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from jaxheur.analysis.captioned import Captioned
from jaxheur.analysis.comparisons import MOST_TESTS
from jaxheur.analysis.groups import Groups
from jaxheur.analysis.rounding import Rounded
from jaxheur.analysis.study import By, Study, level
from jaxheur.analysis.text import Entry, shown
from jaxheur.core.checks import whole, within

MARKS = ("+", "=", "−")
MOST_EXACT_PAIRS = 50_000
"""Beyond this SciPy's exact test, which it picks if either sample is small, takes minutes."""


def paper_table(
    study: Study,
    baseline: str | None = None,
    by: By = None,
    of: str | None = None,
    alpha: float = 0.05,
    digits: int = 3,
    zero_below: float | None = None,
    among: Sequence[int] | None = None,
) -> pd.DataFrame:
    """A row for each group of `by`, and a column for the baseline and each of `among`, or all."""
    alpha, digits = level("alpha", alpha), whole("digits", digits, most=17)
    if not len(study.table):
        raise ValueError("This sweep has no finished runs to make a table of.")
    if of is None:
        of = "value" if np.isnan(study.best_cost).any() else "error"
    quantity = {"igd_plus": "IGD+", "value": study.value_name}.get(of, of)
    study, of = study.reading(of)
    rows, (columns, base) = (
        Groups(study.table, row_keys(study, by, of)),
        _columns(study, baseline, among),
    )
    if (tests := len(rows) * (len(columns) - 1)) > MOST_TESTS:
        raise ValueError(f"That is {tests:,} tests; pool rows with by=, or take fewer algorithms.")
    cost, tied, signs, zeroed = _results(study, of, zero_below)
    samples = _samples(study, rows, columns)

    mean, sd, tied_mean, slack = np.full((4, len(rows), len(columns)), np.nan)
    for cell, runs in samples.items():
        mean[cell], sd[cell] = _moments(cost[runs])
        tied_mean[cell], slack[cell] = _moments(tied.cost[runs])[0], tied.slack[runs].mean()
    ranks = np.full(mean.shape, np.nan)
    ran = ~np.isnan(mean)
    ranks[ran] = Rounded(tied_mean, slack).select(ran).ranks(np.nonzero(ran)[0])
    best = (ranks == np.fmin.reduce(ranks, axis=1, keepdims=True)) & (mean < np.inf)

    marks, p_values = np.full(mean.shape, ""), np.full(mean.shape, np.nan)
    least_p = []
    for (row, column), runs in samples.items():
        if column != base and (others := samples.get((row, base))) is not None:
            p_values[row, column], ahead = rank_sum(tied.select(runs), tied.select(others))
            marks[row, column] = "=" if p_values[row, column] > alpha else "+" if ahead else "−"
            least_p.append(2 / scipy.special.comb(len(runs) + len(others), len(runs)))

    mean *= signs[rows.first, None]
    body, sizes = np.empty(mean.shape, object), np.abs([mean, sd])
    # One notation for the whole table, so that its columns line up.
    plain = not ((sizes > 0) & (sizes < 1e-4) | (sizes >= 1e6) & (sizes < np.inf)).any()
    for row, column in np.ndindex(body.shape):
        cell = row, column
        figures = _figures(mean[cell], sd[cell], digits, plain) if ran[cell] else ""
        if ran[cell] and (failed := (cost[samples[cell]] == np.inf).sum()):
            figures += f" ({failed} of {len(samples[cell])} failed)"
        body[cell] = entry = Entry(figures, str(marks[cell]), bool(best[cell]))
        entry.mean, entry.sd, entry.p_value = (float(a[cell]) for a in (mean, sd, p_values))

    totals = _totals(marks, ranks, base) if len(columns) > 1 else {}
    name = "problem" if by is None else ", ".join(rows.keys) or "problem"
    table = Captioned(
        [*map(list, body), *totals.values()],
        pd.Index([*_titles(rows), *totals], name=name),
        [study.labels[configuration] for configuration in columns],
        dtype=object,
    )
    counts = sorted({len(runs) for runs in samples.values()})
    count = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
    caption = f"Mean ± standard deviation of the {quantity} in {count} run{'s' * (counts[-1] > 1)}."
    caption += " Bold: the best mean."
    if totals:
        caption += (
            f" +, = and −: significantly better than, not significantly different from, and "
            f"significantly worse than {table.columns[base]}, by a two-sided Wilcoxon rank-sum "
            f"test at {alpha:g}."
        )
    if least_p and min(least_p) > alpha and not (p_values <= alpha).any():
        caption += " There are too few runs to reach significance."
    table.attrs["caption"] = " ".join([caption, *_notes(study, zeroed, mean, ran)])
    return table


def row_keys(study: Study, by: By, of: str) -> list[str]:
    """The columns of the runs that make the table's rows. By default, cases are kept apart."""
    keys = study.columns(by, of) + (["case"] if by is None and "case" in study.table else [])
    if taken := [key for key in keys if key in ("algorithm", "configuration", *study.grid_keys)]:
        raise ValueError(f"by cannot name {taken[0]!r}: configurations make the table's columns.")
    return keys


def rank_sum(first: Rounded, second: Rounded) -> tuple[float, bool]:
    """The two-sided p-value of Wilcoxon's rank-sum test, and whether `first` ranks lower."""
    both = Rounded(*map(np.concatenate, zip(first, second, strict=True)))
    order = np.argsort(both.cost)  # Sorted values are ranked many times faster.
    ranks, is_first = both.select(order).ranks(np.zeros(len(order))), order < len(first.cost)
    if not np.ptp(ranks):
        return 1.0, False
    pairs = len(first.cost) * len(second.cost)
    method = "asymptotic" if pairs > MOST_EXACT_PAIRS else "auto"
    found = scipy.stats.mannwhitneyu(ranks[is_first], ranks[~is_first], method=method)
    return float(found.pvalue), bool(found.statistic < pairs / 2)


def _columns(
    study: Study, baseline: str | None, among: Sequence[int] | None
) -> tuple[list[int], int]:
    """The configurations in the order in which they were given, and the baseline's place."""
    keys = study.configurations.keys
    # In a partial sweep, the first to appear need not be the first that was given.
    given = keys["algorithm"].cat.codes if keys["algorithm"].dtype == "category" else None
    order = np.arange(len(keys)) if given is None else np.argsort(given.to_numpy(), kind="stable")
    base, *others = [int(order[0])] if baseline is None else study.named(baseline)
    if others:
        raise ValueError(f"baseline must be one configuration, as in {study.labels[base]!r}.")
    columns = (order if among is None else order[np.isin(order, [base, *among])]).tolist()
    return columns, columns.index(base)


def _results(
    study: Study, of: str, zero_below: float | None
) -> tuple[np.ndarray, Rounded, np.ndarray, float]:
    """Each run's cost; the same with rounding tied; its sign; and the error that counts as 0."""
    cost, optimum, limit = study.fair_cost, study.best_cost, study.solved
    if zero_below is not None:
        within("zero_below", zero_below, 0)
        if np.isnan(optimum).all():
            raise ValueError("zero_below is an error, and no problem has an optimum to measure it.")
        limit = np.full(len(cost), zero_below)
    cost = np.where(cost - optimum < limit, optimum, cost)
    tied = Rounded.of(np.maximum(cost, study.rounded_optimum), study.eps)
    cost, signs = study.measured(cost, of)
    return cost, tied._replace(cost=study.measured(tied.cost, of)[0]), signs, max(limit.max(), 0)


def _samples(study: Study, rows: Groups, columns: list[int]) -> dict[tuple[int, int], np.ndarray]:
    """The runs in each cell of the table that has any."""
    place = np.full(len(study.configurations), -1)
    place[columns] = np.arange(len(columns))
    cells = pd.DataFrame({"row": rows.number, "column": place[study.configurations.number]})
    runs = np.flatnonzero(cells["column"] >= 0)
    groups = Groups(cells.iloc[runs], ["row", "column"])
    keys = groups.keys.itertuples(False, None)
    return {cell: runs[own] for cell, own in zip(keys, groups.rows(), strict=True)}


def _moments(cost: np.ndarray) -> tuple[float, float]:
    """The mean and the sample's standard deviation. One failure makes the mean infinite."""
    if np.isinf(size := np.abs(cost).max()):
        return math.inf if cost.max() == math.inf else -math.inf, math.nan
    # Scaled so that no square overflows or vanishes, and shifted so that equal costs give 0.
    power = np.frexp(size)[1] - 1
    scaled = np.ldexp(cost, -power)
    apart, unit = scaled - scaled[0], 2.0 ** int(power)
    sd = float(apart.std(ddof=1)) if len(cost) > 1 else math.nan
    return float(scaled[0] + apart.mean()) * unit, sd * unit


def _figures(mean: float, sd: float, digits: int, plain: bool) -> str:
    def number(size: float) -> str:
        if size == math.inf:
            return "∞"
        text = f"{size:.{digits - 1}e}"
        decimals = max(digits - 1 - int(text.partition("e")[2]), 0) if size else 0
        return f"{size:.{decimals}f}" if plain else text

    # A spreadsheet would take a hyphen for the start of a formula.
    return "−" * int(mean < 0) + number(abs(mean)) + ("" if math.isnan(sd) else f" ± {number(sd)}")


def _totals(marks: np.ndarray, ranks: np.ndarray, base: int) -> dict[str, list[Entry]]:
    """The counts of the marks, and the mean ranks over the rows that every column has."""
    counts = ["/".join(str((own == mark).sum()) for mark in MARKS) for own in marks.T]
    counts[base] = ""
    complete = ranks[~np.isnan(ranks).any(axis=1)]
    means = complete.mean(axis=0) if len(complete) else np.full(len(counts), np.nan)
    places = []
    for mean in means.tolist():
        figures = "" if math.isnan(mean) else f"{mean:.2f}"
        places.append(Entry(figures, best=bool(mean == means.min()), is_total=True))
        places[-1].mean = mean
    return {"/".join(MARKS): [Entry(text, is_total=True) for text in counts], "mean rank": places}


def _titles(rows: Groups) -> list[str]:
    patterns = {"problem": "{}", "function": "f{}", "dim": "{}-D"}

    def part(key: str, value: object) -> str:
        text = value if isinstance(value, str) else shown(value, 12)
        return patterns[key].format(text) if key in patterns else f"{key} {text}"

    keys = rows.keys.astype(object).to_numpy()
    return [", ".join(map(part, rows.keys, values)) or "all" for values in keys]


def _notes(study: Study, zero_below: float | None, mean: np.ndarray, ran: np.ndarray) -> list[str]:
    """What else a reader must know."""
    notes = [f"Errors under {zero_below:g} count as 0."] if zero_below else []
    if np.isinf(mean).any():
        notes.append("Failed and infeasible runs count as infinitely bad.")
    if len(study.over_budget):
        notes.append("Longer runs are read within the smallest budget on their problem.")
    if not ran.all():
        notes.append("Mean ranks leave out the rows with an empty cell.")
    return notes
