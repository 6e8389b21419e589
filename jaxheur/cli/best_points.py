"""The best points of a sweep, as lines for a terminal."""

from collections.abc import Iterator

import jax
import numpy as np

from jaxheur.analysis.text import shown
from jaxheur.api.runs import Runs
from jaxheur.core.status import Status
from jaxheur.core.text import printable
from jaxheur.core.types import PyTree
from jaxheur.spaces import Box, Space

MOST_POINTS = 10
MOST_PARAMETERS = 30
MOST_REALS = 30
MOST_INTEGERS = 100


def best_points(runs: Runs) -> Iterator[str]:
    """The best run of each problem and case, with a line for each of its parameters."""
    study, has_cases = runs._study, "case" in runs.table
    best = runs.best("case" if has_cases else "problem")
    for row, run in best.head(MOST_POINTS).iterrows():
        where = printable(run["problem"]) + (f", case {run['case']}" if has_cases else "")
        if run["status"] == Status.FAILED:
            yield f"Every run failed on {where}."
            continue
        label = printable(study.labels[study.configurations.number[row]])
        verdict = "Best" if run["feasible"] else "None is feasible. Closest"
        if study.reference:
            front = runs.front(row)
            yield f"{verdict} on {where}: {front!r} ({label}, row {row})"
            yield f"A compromise on it has the values {front.values[front.pick()].tolist()}:"
        else:
            yield f"{verdict} on {where}: {shown(run['value'], 7)} ({label}, row {row})"
        space = study.problems[run["problem"]].space
        point = runs.x[row]
        parameters = _parts(space, point) if isinstance(space, Space) else _leaves(point)
        for name, value in list(parameters.items())[:MOST_PARAMETERS]:
            yield f"  {printable(name)} = {printable(_text(value, runs.table['value'].dtype))}"
        if len(parameters) > MOST_PARAMETERS:
            yield f"  and {len(parameters) - MOST_PARAMETERS:,} more parameters"
    if len(best) > MOST_POINTS:
        yield f"Those are the first {MOST_POINTS} of {len(best):,} best points."


def _parts(space: Space, point: PyTree) -> dict[str, object]:
    """The active parts by their dotted names. An option stays whole, even if it is a dict."""
    boxes = {part.name for part in space.genome.parts if part.kind is Box}
    parts: dict[str, object] = {}
    for name, entry in space.genome.flattened(point).items():
        parts |= _leaves({name: entry}) if name in boxes else {name: entry}
    return parts


def _leaves(point: PyTree) -> dict[str, object]:
    """The arrays of a pytree by their paths, such as `layer.weights`. A plain array is `x`."""
    named = jax.tree.leaves_with_path(point if isinstance(point, dict) else {"x": point})
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in named}


def _text(value: object, real: np.dtype) -> str:
    """A value with the digits that give it back exactly. A long array is shown by its ends."""
    if isinstance(value, float) and abs(value) <= np.finfo(real).max.item():
        return str(narrow if (narrow := real.type(value)).item() == value else value)
    if not isinstance(value, np.ndarray | np.generic):
        return repr(value)
    flat = np.ravel(value)
    if flat.size > (MOST_REALS if flat.dtype.kind == "f" else MOST_INTEGERS):
        ends = [*flat[:3], "...", *flat[-3:]]
        return f"[{', '.join(map(str, ends))}] ({flat.size:,} numbers)"
    numbers = ", ".join(map(str, flat))
    shape = f" in shape {value.shape}" if value.ndim > 1 else ""
    return f"[{numbers}]{shape}" if value.ndim else numbers
