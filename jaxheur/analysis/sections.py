"""What a report holds: the tables and figures that suit a sweep."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from jaxheur.analysis import charts, comparisons, drawing, front_plots, panels, paper, runtimes
from jaxheur.analysis.captioned import caption_of
from jaxheur.analysis.figures import rendered, sheet, single
from jaxheur.analysis.groups import Groups
from jaxheur.analysis.importance import Effects, varied_settings
from jaxheur.analysis.intervals import intervals
from jaxheur.analysis.overview import references
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import Study
from jaxheur.analysis.summary import summary
from jaxheur.core.text import printable
from jaxheur.store.races import Outcome

MOST_HEATMAPS = 6
MOST_FRONTS = 24
MOST_TESTS = 5000
MOST_MARKS = 600
MOST_IMPORTANCES = 4


@dataclasses.dataclass(frozen=True)
class Section:
    name: str
    """Its anchor, and the stem of its files."""
    title: str
    note: str
    table: pd.DataFrame | None = None
    figures: Sequence[bytes] = ()
    """SVG files."""
    digits: int = 6


def sections(study: Study, baseline: str | None = None) -> Iterator[Section]:
    """The sections in order. What a sweep did not record is left out.

    The paper's table has its marks against `baseline`, or else against the first configuration.
    """
    if not len(study.table):
        return
    of = "value" if np.isnan(study.best_cost).any() else "error"
    digits = 3 if of == "error" else 6
    pooled = " A function's instances are pooled." if study.is_suite else ""
    name = of if of == "error" else study.value_name
    pooled += f" They are measured {references(study, 100)}." if study.reference else ""
    note = f"Final {name}s. Failed and infeasible runs count as infinitely bad.{pooled}"
    yield Section("summary", "Summary", note, summary(study, None, of), digits=digits)
    if study.reference:
        yield from _fronts(study)
    if study.history is not None:
        note = "The front's hypervolume." if study.reference else "The best result so far."
        if study.noisy.any():
            note += " Under noise it is a mean of fresh readings, so it starts late and can rise."
        drawn = [rendered(sheet(study, panels.convergence))]
        yield Section("convergence", "Convergence", note, figures=drawn)
    if study.targets is not None:
        yield from _runtimes(study)
    try:
        study.fair_cost  # noqa: B018
    except ValueError as error:
        yield Section("comparisons", "Comparisons", str(error))
        return
    note = (
        f"The median and the interquartile mean (iqm) of the {name}s, with 95% bootstrap intervals."
    )
    if len(study.over_budget):
        note += (
            " Budgets differed, so from here on a longer run is read at its last record within "
            "the smallest budget on its problem."
        )
    table = intervals(study, None, of, 0.95, 0)
    table = table.drop(columns=[q + end for q in ("q1", "q3") for end in ("", "_low", "_high")])
    drawn = [rendered(sheet(study, panels.distribution))]
    yield Section("intervals", "Distributions", note, table, drawn, digits)
    if drawn := list(itertools.islice(_heatmaps(study), MOST_HEATMAPS)):
        note = "Brighter is better. A cross marks where most runs failed or were infeasible."
        yield Section("grid", "Grid", note, figures=drawn)
    if len(study.labels) > 1:
        yield from _importances(study)
        yield from _comparisons(study)
        yield _paper(study, baseline, of)


def of_race(race: Outcome) -> Section:
    """What comes before the sections on a race's last test."""
    note = f"{race.verdict} These are the candidates, best first; 0 is the start."
    return Section("race", "Race", note, pd.DataFrame(race.candidates), digits=4)


def _importances(study: Study) -> Iterator[Section]:
    """For each algorithm with several settings in its grid."""
    counts = varied_settings(study)
    swept = [algorithm for algorithm, count in counts.items() if count > 1]
    for number, algorithm in enumerate(swept[:MOST_IMPORTANCES], 1):
        name = f"importance{f'-{number}' if number > 1 else ''}"
        title = "Importance" + f" for {printable(algorithm)}" * (len(counts) > 1)
        try:
            found = Effects.of(study, algorithm, "rank")
        except ValueError as error:
            yield Section(name, title, str(error))
            continue
        table, drawn = found.table(), [rendered(charts.effects(single(), found))]
        yield Section(name, title, caption_of(table), table.round(3).reset_index(), drawn)


def _paper(study: Study, baseline: str | None, of: str) -> Section:
    chosen, title = study.leading(), "Table for a paper"
    rows = len(Groups(study.table, paper.row_keys(study, None, of)))
    if rows * (len(chosen) - 1) > MOST_MARKS:
        return Section("paper", title, "There are too many rows to list; use runs.paper_table().")
    table = paper.paper_table(study, baseline, of=of, among=chosen)
    table.attrs["caption"] += study.omitted(table.columns)
    # Under the name "problem", the rows' titles would be dropped where there is only one.
    flat = table.rename_axis("Problem").reset_index(allow_duplicates=True)
    return Section("paper", title, caption_of(table), flat)


def _fronts(study: Study) -> Iterator[Section]:
    note = (
        "The mean distance by which a front is behind the optimal one, or else behind the best "
        "points of all runs. Each objective is measured in that one's span. Lower is better."
    )
    by_igd, _ = study.reading("igd_plus")
    yield Section("igd_plus", "IGD+", note, summary(by_igd, None, "value"), digits=3)
    medians, attained = [], []
    for title, rows in itertools.islice(study.subjects.items(), MOST_FRONTS):
        panel, objectives = Panel(study, title, rows), len(study.reference[title])
        medians.append(
            rendered(front_plots.median_fronts(single(5, "3d" if objectives == 3 else None), panel))
        )
        if objectives == 2:
            attained.append(rendered(front_plots.attainment(single(5), panel)))
    note = "For each configuration, the front of its run of median hypervolume."
    note += f" These are the first {MOST_FRONTS} problems." * (len(study.subjects) > MOST_FRONTS)
    yield Section("fronts", "Fronts", note, figures=medians)
    if attained:
        note = "Half of the runs reach the line. The band spans a quarter to three quarters."
        yield Section("attainment", "Attainment", note, figures=attained)


def _runtimes(study: Study) -> Iterator[Section]:
    targets, whole = np.sort(np.asarray(study.targets))[::-1], Panel.pooled(study)
    drawn = [rendered(sheet(study, panels.ecdf))]
    if len(study.subjects) > 1:
        drawn.insert(0, rendered(whole.with_legend(panels.ecdf(single(), whole))))
    _, curves = runtimes.reached_shares(study, whole.rows)
    ends = study.configurations.keys.iloc[list(curves)].assign(
        share=[c[-1] for c in curves.values()]
    )
    note = f"The share of the {len(targets)} targets, {targets[0]:g} to {targets[-1]:g}, reached."
    yield Section("targets", "Targets reached", note, ends, drawn)
    some = targets[drawing.spread(len(targets), 6)]
    times = runtimes.ert(study, some, None)
    columns = {
        f"ert {target:g}": times["ert"].to_numpy()[place :: len(some)].round()
        for place, target in enumerate(some)
    }
    table = runtimes.success_rate(study, None, None, None, 0.95).drop(columns="successes")
    note = (
        f"A success reaches an error of {targets[-1]:g}; the interval is 95%. The expected running "
        "time (ert) of an error is all evaluations spent on it, over the runs that reached it."
    )
    yield Section("runtimes", "Running times", note, table.assign(**columns))


def _comparisons(study: Study) -> Iterator[Section]:
    chosen, ranked = study.leading(), comparisons.ranks(study, None, 0.05)
    if ranked["problems"].iloc[0] > 1:
        ax = charts.ranks(single(charts.height_of(ranked)), study, ranked)
        note = "Ranks of the medians, with Friedman's test and Nemenyi's critical difference at 5%."
        yield Section("ranks", "Ranks", note, ranked, [rendered(ax)])
    note = (
        f"Wilcoxon's signed-rank test{study.omitted(chosen)}, paired by seed and case. "
        "One is called better if Holm's p-value over the whole table is at most 0.05. a12 is the "
        "chance that a run of the first beats a run of the second."
        " Results that differ by rounding alone are tied."
    )
    if len(study.subjects) * len(chosen) * (len(chosen) - 1) > 2 * MOST_TESTS:
        yield Section("tests", "Paired tests", "There are too many to list; use runs.compare().")
        return
    tests = comparisons.compare(study, None, chosen, None, 0.05)
    if len(tests) and tests["note"].notna().all():
        note += " No test can reach significance with so few pairs of runs; sweep more seeds."
    yield Section("tests", "Paired tests", note, tests)


def _heatmaps(study: Study) -> Iterator[bytes]:
    """For each problem, each algorithm over the first two of its grid keys."""
    for title, rows in study.subjects.items() if len(study.grid_keys) > 1 else ():
        algorithms = Groups(study.table.iloc[rows], ["algorithm"])
        for name, own in zip(algorithms.keys["algorithm"], algorithms.rows(), strict=True):
            if len(keys := charts.varied_keys(study, rows[own])) > 1:
                panel = Panel(study, f"{name} on {title}", rows[own])
                yield rendered(charts.heatmap(single(), panel, *keys[:2]))
