"""Figures with a panel for each problem, made without pyplot or a display."""

import io
import math
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxheur.analysis import drawing, panels
from jaxheur.analysis.panels import Panel
from jaxheur.analysis.study import Study

MOST_PANELS = 72
ROW_GAP = 0.85
_KEYS: dict[object, str] = {
    panels.convergence: "Line: median. Shaded: quartiles{}",
    panels.distribution: "Bar: median. Box: quartiles. Dots: up to 150 runs",
    panels.ecdf: "The share of (run, target) pairs reached",
}


def sheet(study: Study, draw: Callable[[Axes, Panel], Axes]) -> Figure:
    """`draw` for each problem, between one legend and a line that says how to read it."""
    subjects, labels = list(study.subjects.items())[:MOST_PANELS], Panel.pooled(study).labels
    across = len(subjects) if len(subjects) < 4 else min(math.isqrt(len(subjects) - 1) + 1, 6)
    across = 4 if 12 < len(subjects) <= 24 else across
    down = math.ceil(len(subjects) / across)
    width, height = {1: (8, 4.2), 2: (5, 3.6)}.get(across, (3.4, 2.5))
    longest = 0.075 * max(map(len, drawing.distinct(labels)))
    columns = max(1, int(width * across / (0.8 + longest)))
    left, between = 0.95, 0.95
    if draw is panels.distribution:
        height, left, between = 1.1 + 0.28 * len(labels), 0.4 + 1.1 * longest, 0.45
    above, below = 0.5 + 0.22 * math.ceil(len(labels) / columns), 0.85
    size = across * width + left - between + 0.35, down * height + above + below - ROW_GAP
    # Placed by these measures, in inches: a layout engine would double the time to draw.
    figure = Figure(size)
    figure.set_layout_engine("none")
    titles = drawing.distinct([title for title, _ in subjects], int(8 * width))
    for place, (title, rows) in enumerate(subjects):
        row, column = divmod(place, across)
        corner = left + column * width, below + (down - 1 - row) * height
        (x, y), (dx, dy) = np.divide([corner, (width - between, height - ROW_GAP)], size)
        ax = draw(figure.add_axes((x, y, dx, dy)), Panel(study, title, rows))
        drawing.entitle(ax, titles[place])
        ax.xaxis.set_label_coords(0.5, -0.28 / (height - ROW_GAP))
        if column and draw is panels.distribution:
            ax.tick_params(labelleft=False)
    drawing.legend(figure, labels, loc="upper center", ncols=columns)
    key = _KEYS[draw].format(" and 10% to 90% of runs" if len(labels) <= 4 else "")
    if draw is panels.convergence and any(
        line.get_marker() == "o" for ax in figure.axes for line in ax.lines
    ):
        key += ". Dot: the median of runs with one record"
    key += study.omitted(labels)
    if len(subjects) < len(study.subjects):
        key += f"; the first {len(subjects)} of {len(study.subjects):,} problems"
    figure.supxlabel(key, y=0.08 / size[1], fontsize=9, color="#6a737d")
    return figure


def single(height: float = 4.2, projection: str | None = None) -> Axes:
    """The axes of a figure of their own."""
    return Figure((9, height), layout="constrained").add_subplot(projection=projection)


def rendered(drawn: Figure | Axes, kind: str = "svg") -> bytes:
    """A figure as a file of this `kind`, such as "png". An SVG keeps its text as text."""
    file, figure = io.BytesIO(), drawing.figure_of(drawn)
    settings = {"svg.fonttype": "none", "svg.hashsalt": "jaxheur"}
    with warnings.catch_warnings(), matplotlib.rc_context(settings):  # type: ignore[arg-type]
        # Do not warn about names with characters that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        dots = 150 if figure.get_figwidth() <= 10 else 100
        undated = {"Date": None} if kind == "svg" else None
        figure.savefig(file, format=kind, dpi=dots, facecolor="white", metadata=undated)
    return file.getvalue()
