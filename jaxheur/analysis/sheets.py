"""Figures with a panel for each problem, made without pyplot or a display."""

import io
import math
import warnings
from collections.abc import Callable, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxheur.analysis import charts, drawing, panels
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import Study

MOST_PANELS = 72


def sheet(study: Study, draw: Callable[[Axes, Panel, Sequence[int]], None], key: str) -> Figure:
    """`draw` for each problem, above one legend and the line `key`, which says how to read it."""
    subjects, chosen = list(study.subjects.items())[:MOST_PANELS], panels.leading(study)
    if not subjects:
        raise ValueError("This sweep has no finished runs to plot.")
    across = len(subjects) if len(subjects) < 4 else min(math.isqrt(len(subjects) - 1) + 1, 6)
    across = 4 if 12 < len(subjects) <= 24 else across
    down = math.ceil(len(subjects) / across)
    width, height = {1: (8, 4.2), 2: (10, 3.6 * down)}.get(across, (3.4 * across, 2.5 * down))
    labels = [study.labels[configuration] for configuration in chosen]
    columns = max(1, int(width / (0.8 + 0.075 * max(len(drawing.short(x)) for x in labels))))
    if draw is panels.distribution:
        height = down * (1.1 + 0.28 * len(labels))
    figure = Figure((width, height + 0.4 + 0.22 * len(labels) / columns), layout="constrained")
    for place, (title, rows) in enumerate(subjects):
        ax, panel = figure.add_subplot(down, across, place + 1), Panel(study, title, rows)
        draw(ax, panel, chosen)
        drawing.entitle(ax, title, int(8 * width / across))
        if place % across and draw is panels.distribution:
            ax.tick_params(labelleft=False)
    drawing.legend(figure, labels, loc="outside upper center", ncols=columns)
    key += panels.omitted(study, chosen)
    if len(subjects) < len(study.subjects):
        key += f"; the first {len(subjects)} of {len(study.subjects):,} problems"
    figure.supxlabel(key, fontsize=9, color="#6a737d")
    return figure


def convergence(study: Study) -> Figure:
    outer = " and 10% to 90% of runs" if len(study.labels) <= 4 else ""
    return sheet(study, panels.convergence, f"Line: median. Shaded: quartiles{outer}")


def distribution(study: Study) -> Figure:
    return sheet(study, panels.distribution, "Bar: median. Box: quartiles. Dots: up to 150 runs")


def ecdf(study: Study) -> Figure:
    return sheet(study, charts.ecdf, "The share of (run, target) pairs reached")


def single(height: float = 4.2) -> Axes:
    """The axes of a figure of their own."""
    return Figure((9, height), layout="constrained").add_subplot()


def rendered(figure: Figure, kind: str) -> bytes:
    """A figure as a file of this `kind`, such as "png". An SVG keeps its text as text."""
    file = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "jaxheur"}
    with warnings.catch_warnings(), matplotlib.rc_context(settings):  # type: ignore[arg-type]
        # A name in a script that the font lacks is no reason to alarm whoever ran a sweep.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        dots = 150 if figure.get_figwidth() <= 10 else 100
        undated = {"Date": None} if kind == "svg" else None
        figure.savefig(file, format=kind, dpi=dots, facecolor="white", metadata=undated)
    return file.getvalue()
