"""The bound-constrained suites of CEC 2017 (Awad et al. 2016) and 2022 (Kumar et al. 2021)."""

import dataclasses
import os

import jax
import numpy as np

from jaxheur.core.checks import is_traced, whole
from jaxheur.core.types import Array
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems import cec_basic, cec_forms
from jaxheur.problems.bbob_suite import TARGETS
from jaxheur.problems.cec_definitions import CEC2017, CEC2022, OPTIMA_2022, Definition
from jaxheur.problems.cec_forms import Hybrid, Landscape, Simple
from jaxheur.problems.cec_reader import DataFolder
from jaxheur.spaces import Box

BOUND = 100.0

_compiled = jax.jit(cec_forms.evaluate, static_argnums=0)


def cec2017(function: int, dim: int = 10, *, data: str | os.PathLike[str]) -> Problem:
    """CEC 2017's function 1 or 3 to 30 on [-100, 100], numbered as in the organisers' code.

    It runs in float64; `args.centre` is its best point.

    Args:
        dim: 10, 30, 50 or 100. Most functions also have data for 2 and 20.
        data: The organisers' `input_data` folder, or the folder above it.
    """
    function = whole("cec2017: function", function, most=30)
    if function == 2:
        raise ValueError(
            "cec2017: the organisers withdrew function 2, so the functions are 1 and 3 to 30. If "
            "a paper numbers them 1 to 29, add 1 to each but the first."
        )
    definition = CEC2017[function]
    dims = (10, 30, 50, 100) if _is_hybrid(definition) else (2, 10, 20, 30, 50, 100)
    dims = (10, 20, 30, 50, 100) if function == 20 else dims
    return _problem(2017, function, dim, dims, data, definition, 100.0 * function)


def cec2022(function: int, dim: int = 10, *, data: str | os.PathLike[str]) -> Problem:
    """CEC 2022's function 1 to 12 on [-100, 100].

    It runs in float64; `args.centre` is its best point.

    Args:
        dim: 10 or 20. All but the hybrid functions, 6 to 8, also have data for 2.
        data: The organisers' `input_data` folder, or the folder above it.
    """
    function = whole("cec2022: function", function, most=12)
    definition = CEC2022[function]
    dims = (10, 20) if _is_hybrid(definition) else (2, 10, 20)
    return _problem(2022, function, dim, dims, data, definition, float(OPTIMA_2022[function - 1]))


@dataclasses.dataclass(frozen=True)
class _Objective:
    definition: Definition

    def __call__(self, x: jax.Array, landscape: Landscape) -> Array:
        # Inlined in a run, where the engine arranges its sums for the whole population.
        evaluate = cec_forms.evaluate if is_traced((x, landscape)) else _compiled
        return evaluate(self.definition, x, landscape)


def _is_hybrid(definition: Definition) -> bool:
    return isinstance(definition[0].form, Hybrid)


def _problem(
    year: int,
    function: int,
    dim: int,
    dims: tuple[int, ...],
    data: object,
    definition: Definition,
    optimum: float,
) -> Problem:
    suite = f"cec{year}"
    dim = whole(f"{suite}: dim", dim)
    if dim not in dims:
        raise ValueError(f"{suite}: dim must be one of {dims} for function {function}, got {dim}.")
    try:
        folder = DataFolder(data, year)
        landscape = _landscape(folder, function, dim, definition, optimum)
    except ValueError as error:
        raise ValueError(f"{suite}: {error}") from None
    columns = {"function": function, "dim": dim}
    recipe = {"type": suite, **columns, "data": str(folder.path.resolve())}
    return Problem(
        _Objective(definition),
        Box(-BOUND, BOUND, dim=dim),
        args=landscape,
        optimum=optimum,
        name=f"{suite}_f{function:02}_{dim}d",
        origin=Origin(recipe, columns, "float64", TARGETS, is_instance=True),
    )


def _landscape(
    folder: DataFolder, function: int, dim: int, definition: Definition, optimum: float
) -> Landscape:
    count = len(definition)
    # A composition's files hold more than it uses. A file that lacks the rest is still cut.
    stored = 1 if count == 1 else 10
    rows = 10 if definition is CEC2022[8] else stored
    shifts = folder.shifts(function, dim, rows)[:count]
    matrices = folder.matrices(function, dim, min(stored, 8) if dim == 2 else stored)[:count]
    if _is_hybrid(definition):
        shuffles = folder.shuffles(function, dim, stored)[:count]
        matrices = np.take_along_axis(matrices, shuffles[:, :, None], axis=1)
    centre = shifts[0]
    if definition[0].form == Simple(cec_basic.levy_off_centre):
        centre = centre + np.linalg.solve(matrices[0], np.ones(dim))
    return Landscape(shifts.copy(), matrices.copy(), optimum, centre.copy())
