"""The look that all plots share: colours, scales, legends, and names that stay text."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colors, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colorizer import ColorizingArtist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxheur.core.text import printable

COLOURS = (
    *("#0072b2", "#e1701a", "#009e73", "#c2388b", "#7a52c7", "#b59a00"),
    *("#3fb0e5", "#c62828", "#6d4c41", "#7cb342", "#37474f", "#ef8fb1"),
)
_DASHES = ("solid", (0, (3, 2)), (0, (1, 1.2)))
INK, FAINT = "#30363d", "#e4e7eb"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Makes matplotlib draw a text as it is."""
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def axes_or_new(
    ax: Axes | None, height: float = 4.2, width: float = 8.4, projection: str | None = None
) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise ValueError(f"ax must be matplotlib axes, got {ax!r}. Pass other arguments by name.")
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(width, height), layout="constrained")
    made: Axes = figure.add_subplot(projection=projection)
    return made


def figure_of(drawn: Axes | Figure) -> Figure:
    figure = drawn.get_figure(root=True)
    assert figure is not None
    return figure


def short(name: object, most: int = 48) -> str:
    """A name on one line, without its middle if it is long."""
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def distinct(names: Sequence[object], most: int = 48) -> list[str]:
    """Names shortened to about `most` characters, keeping the parts that tell them apart."""
    texts = [printable(name) for name in names]
    if len(set(shortened := [short(text, most) for text in texts])) == len(texts):
        return shortened
    for place, text in enumerate(texts):
        forks = {0} | {_first_difference(text, other) for other in texts}
        for reach in range(most, 1, -1):
            kept = {at + step for at in forks for step in range(-reach, reach)}
            marked = (c if at in kept else "\0" for at, c in enumerate(text))
            shortened[place] = re.sub("\0+", "…", "".join(marked))
            if len(shortened[place]) <= most:
                break
    return [
        f"{text} #{place + 1}" if shortened.count(text) > 1 else text
        for place, text in enumerate(shortened)
    ]


def _first_difference(one: str, other: str) -> int:
    pairs = enumerate(itertools.zip_longest(one, other))
    return next((at for at, (a, b) in pairs if a != b), 0)


def spread(count: int, most: int) -> np.ndarray:
    """Up to `most` indices below `count`, evenly spaced, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def stroke(place: int) -> dict[str, Any]:
    """The line of the `place`th curve. Dashes help where colours alone would not."""
    colour, dashes = COLOURS[place % len(COLOURS)], _DASHES[place // 2 % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 2}


def entitle(ax: Axes, title: str, most: int = 70) -> None:
    # With `y` given, matplotlib does not lay out every tick again to look for room.
    ax.set_title(short(title, most), loc="left", y=1, size=11, weight="bold", color=INK, **LITERAL)


def dress(ax: Axes, title: str, x: str, y: str, grid: Literal["both", "x"] | None = "both") -> Axes:
    """Give axes their texts, light spines and a faint grid."""
    entitle(ax, title)
    ax.set_xlabel(short(x, 80), color=INK, **LITERAL)
    ax.set_ylabel(short(y, 80), color=INK, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color("#9aa3ad")
    ax.tick_params(color="#9aa3ad", labelcolor=INK, labelsize=9)
    if grid:
        ax.grid(axis=grid, color=FAINT, linewidth=0.8)
        ax.set_axisbelow(True)
    return ax


def legend(
    holder: Axes | Figure,
    labels: Sequence[str],
    handles: Sequence[Artist] | None = None,
    **placing: Any,
) -> None:
    """A legend on axes or a figure; by default of the first strokes, and beside axes if long."""
    if len(labels) > 4 and isinstance(holder, Axes):
        placing = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)} | placing
    handles = handles or [Line2D([], [], **stroke(place)) for place in range(len(labels))]
    # The labels go in afterwards, since matplotlib hides those that start with an underscore.
    made = holder.legend(handles, [" "] * len(labels), frameon=False, fontsize=9, **placing)
    for text, label in zip(made.get_texts(), distinct(labels), strict=True):
        text.set(text=label, color=INK, **LITERAL)


def tick_text(number: float, _: object = None) -> str:
    """A tick of a logarithmic axis. Plain text draws far faster than matplotlib's formulas."""
    if number == 0 or 0.01 <= abs(number) < 1e4:
        return f"{number:g}".replace("-", "−")
    digits, power = f"{abs(number):.3e}".split("e")
    factor = "" if float(digits) == 1 else f"{float(digits):g}×"
    return f"{'−' * int(number < 0)}{factor}10{str(int(power)).translate(_RAISED)}"


def scale(
    ax: Axes, which: str, drawn: np.ndarray, logarithmic: bool, noise: float = 0
) -> tuple[float, float]:
    """Fit the "x" or "y" axis to the finite numbers drawn, and return its limits.

    It is logarithmic if asked to be, or if all numbers are positive, unless they lie within a
    factor of 30. To show zero or negative numbers it turns linear near zero, and in the `noise`.
    """
    axis = getattr(ax, f"{which}axis")
    finite = _finite(drawn)
    ends, sizes = np.array([finite.min(), finite.max()]), np.abs(finite[finite != 0]).clip(noise)
    logarithmic |= bool((drawn > 0).all())
    solved = 0 < ends[0] == ends[1] < 1e-4
    if logarithmic and len(sizes) and (solved or sizes.max() / 30 > sizes.min()):
        high = math.ceil(math.log10(sizes.max()))
        low = math.floor(math.log10(max(sizes.min(), sizes.max() * 1e-40, 1e-300)))
        step = math.ceil((high - low) / (4 if ends[0] < 0 < ends[1] else 7)) or 1
        low -= low % step
        ticks = 10.0 ** np.arange(low, high + 1, step)
        if ends[0] >= ticks[0]:
            getattr(ax, f"set_{which}scale")("log")
        else:
            getattr(ax, f"set_{which}scale")("symlog", linthresh=ticks[0], linscale=0.7 * step)
            ticks = np.concatenate([-ticks[::-1], [0], ticks])
        axis.set_major_locator(ticker.FixedLocator(ticks.tolist()))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(tick_text)
    on_page = axis.get_transform().transform(ends)
    margin = 0.05 * (on_page[1] - on_page[0]) or 0.15 * abs(on_page[0]) or 1.0
    limits = axis.get_transform().inverted().transform(on_page + np.array([-margin, margin]))
    return (ax.set_xlim if which == "x" else ax.set_ylim)(*limits)


def colour_scale(drawn: np.ndarray) -> colors.Normalize:
    """Colours for the finite numbers drawn; logarithmic if none is negative and they range far."""
    finite = _finite(drawn)
    least = max(finite[finite > 0].min(initial=np.inf), finite.max() * 1e-40)
    if finite.min() < 0 or finite.max() / 100 < least:
        return colors.Normalize(finite.min(), finite.max())
    if finite.min() >= least:
        return colors.LogNorm(least, finite.max())
    return colors.SymLogNorm(least, linscale=1.5, vmin=0, base=10, vmax=finite.max())


def colour_bar(ax: Axes, painted: ColorizingArtist, label: str, **options: Any) -> None:
    """A colour bar beside the axes."""
    bar = ax.figure.colorbar(painted, ax=ax, **options)
    bar.set_label(label, color=INK)
    bar.ax.spines["outline"].set_visible(False)
    bar.ax.minorticks_off()
    bar.ax.tick_params(labelsize=9, labelcolor=INK)


def _finite(drawn: np.ndarray) -> np.ndarray:
    return drawn[np.isfinite(drawn)].astype(float) if np.isfinite(drawn).any() else np.zeros(1)
