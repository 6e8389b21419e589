"""The settings of a sweep as text, for the report."""

import collections
import json
from collections.abc import Iterator, Mapping

from jaxheur.store import codec, groups
from jaxheur.store.manifest import AlgorithmEntry, Manifest, ProblemEntry

MOST_LISTED = 12


def described(
    manifest: Manifest, selected: groups.Selected, names: Mapping[str, str]
) -> dict[str, list[tuple[str, object]]]:
    """A manifest as lists of names and descriptions, by heading. `names` renames algorithms."""
    shared, asked = manifest.settings, manifest.requests[-1]
    digits = 7 if shared.precision == "float32" else 15

    def label(data: object) -> object:
        rounded = json.loads(json.dumps(data), parse_float=lambda x: float(f"{float(x):.{digits}}"))
        return codec.label(rounded)

    def problem(entry: ProblemEntry) -> str:
        facts = {"space": entry.space, "maximize": entry.maximize or None, "optimum": entry.optimum}
        return ", ".join(
            f"{key}={label(v)}" for key, v in (entry.budget | facts).items() if v is not None
        )

    def algorithm(entry: AlgorithmEntry) -> str:
        grid = entry.configurations
        keys = ", ".join(dict.fromkeys(key for values in grid for key in values))
        return f"{label(entry.settings)}" + (keys and f"; {len(grid):,} grid points of {keys}")

    ran = collections.defaultdict(list)
    for name, on, settings in _as_run(manifest, selected, names):
        ran[name, label(settings)].append(on)
    problems, algorithms = (
        map(set, zip(*selected, strict=True))
        if selected
        else (set(manifest.problems), set(manifest.algorithms))
    )
    general = {
        "seeds": label(asked.seeds),
        "cases": shared.has_cases and asked.cases,
        "stop": " | ".join(str(label(rule)) for rule in shared.stop),
        "x0": label(shared.x0),
        "precision": shared.precision,
        "versions": f"jaxheur {asked.jaxheur}, JAX {shared.jax}",
        "device": f"{asked.device}, {asked.cores} cores",
    }
    return {
        "Sweep": [(name, value) for name, value in general.items() if value],
        "Algorithms as they ran, with defaults filled in": [
            (f"{name} on {_listed(on)}", text) for (name, text), on in ran.items()
        ],
        "Algorithms as given": [
            (names.get(n, n), algorithm(e))
            for n, e in manifest.algorithms.items()
            if n in algorithms
        ],
        "Problems": [(n, problem(e)) for n, e in manifest.problems.items() if n in problems],
    }


def _as_run(
    manifest: Manifest, selected: groups.Selected, names: Mapping[str, str]
) -> Iterator[tuple[str, str, object]]:
    """For each group: its algorithm and grid values, its problem, and all of its settings.

    A number that the grid sweeps is given as the list of its values.
    """
    for name, settings, numbers in groups.members(manifest, selected):
        grid = manifest.algorithms[name.algorithm].configurations
        swept: dict[str, dict[str, None]] = collections.defaultdict(dict)
        for number in numbers:
            for key, value in grid[number].items():
                swept[key][str(value)] = None
        texts = {key: f"{{{_listed(list(values))}}}" for key, values in swept.items()}
        fixed = [
            f"{key.removeprefix(f'{name.algorithm}.')}={codec.label(value)}"
            for key, value in name.shape.items()
        ]
        shown = names.get(name.algorithm, name.algorithm)
        yield ", ".join([shown, *fixed]), name.problem, name.filled(settings, texts)


def _listed(names: list[str]) -> str:
    if len(names) <= MOST_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:3])}, … {names[-1]} ({len(names):,} in all)"
