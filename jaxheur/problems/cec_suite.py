"""The bound-constrained suites of CEC 2017 (Awad et al. 2016) and 2022 (Kumar et al. 2021)."""

import functools
import os
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxheur.core.checks import whole
from jaxheur.core.types import Numbers
from jaxheur.engine.problem import Origin, Problem
from jaxheur.problems import cec_basic, cec_forms
from jaxheur.problems.bbob_suite import TARGETS
from jaxheur.problems.cec_definitions import CEC2017, CEC2022, OPTIMA_2022, Definition
from jaxheur.problems.cec_forms import Form, Landscape
from jaxheur.problems.cec_reader import DataFolder
from jaxheur.problems.columns import in_columns
from jaxheur.spaces import Box

BOUND = 100.0

MOST_COMPONENTS = 6
SUITES = {2017: CEC2017, 2022: CEC2022}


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
    dims = [10, 30, 50, 100]
    if function == 20 or not CEC2017[function].is_hybrid:
        dims = sorted([*dims, 20] if function == 20 else [*dims, 2, 20])
    return _problem(2017, function, dim, dims, data, 100.0 * function)


def cec2022(function: int, dim: int = 10, *, data: str | os.PathLike[str]) -> Problem:
    """CEC 2022's function 1 to 12 on [-100, 100].

    It runs in float64; `args.centre` is its best point.

    Args:
        dim: 10 or 20. All but the hybrid functions, 6 to 8, also have data for 2.
        data: The organisers' `input_data` folder, or the folder above it.
    """
    function = whole("cec2022: function", function, most=12)
    dims = [10, 20] if CEC2022[function].is_hybrid else [2, 10, 20]
    return _problem(2022, function, dim, dims, data, float(OPTIMA_2022[function - 1]))


@functools.cache
def _objective(forms: tuple[Form, ...]) -> Callable[[Numbers, Landscape], jax.Array]:
    """One for all the functions that share these forms, so that it is traced once."""
    # A lambda and not a partial, which the engine would take for a user's code and trace again.
    many = jax.jit(in_columns(lambda x, landscape: cec_forms.evaluate(forms, x, landscape)))

    def objective(x: Numbers, landscape: Landscape) -> jax.Array:
        point, dim = jnp.asarray(x, float), landscape.shifts.shape[-1]
        if point.shape != (dim,):
            raise ValueError(f"x must be one point of {dim} numbers, got shape {point.shape}.")
        values: jax.Array = many(point[:, None], landscape)
        return values[0]

    return objective


def _problem(
    year: int, function: int, dim: int, dims: list[int], data: object, optimum: float
) -> Problem:
    suite, definitions = f"cec{year}", SUITES[year]
    dim = whole(f"{suite}: dim", dim)
    if dim not in dims:
        raise ValueError(f"{suite}: dim must be one of {dims} for function {function}, got {dim}.")
    definition = definitions[function]
    # A hybrid is slow to compile and of no use to other functions. The rest share their code.
    sharing = (
        [definition]
        if definition.is_hybrid
        else [other for other in definitions.values() if not other.is_hybrid]
    )
    forms = tuple(dict.fromkeys(form for other in sharing for form in other.forms))
    try:
        folder = DataFolder(data, year)
        landscape = _landscape(folder, function, dim, definition, forms, optimum)
    except ValueError as error:
        raise ValueError(f"{suite}: {error}") from None
    columns = {"function": function, "dim": dim}
    recipe = {"type": suite, **columns, "data": str(folder.path.resolve())}
    return Problem(
        _objective(forms),
        Box(-BOUND, BOUND, dim=dim),
        args=landscape,
        optimum=optimum,
        name=f"{suite}_f{function:02}_{dim}d",
        origin=Origin(recipe, columns, "float64", TARGETS, is_instance=True),
    )


def _landscape(
    folder: DataFolder,
    function: int,
    dim: int,
    definition: Definition,
    forms: tuple[Form, ...],
    optimum: float,
) -> Landscape:
    count = len(definition.forms)
    # A composition's files hold more than it uses. A file that lacks the rest is still cut.
    stored = 1 if count == 1 else 10
    shifts = folder.shifts(function, dim, 10 if definition is CEC2022[8] else stored)
    matrices = folder.matrices(function, dim, min(stored, 8) if dim == 2 else stored)
    centre = shifts[0].copy()
    if definition.unrotated is not None:
        matrices[definition.unrotated] = np.eye(dim)
    if definition.is_hybrid:
        shuffles = folder.shuffles(function, dim, stored)
        matrices = np.take_along_axis(matrices, shuffles[:, :, None], axis=1)
    elif definition.forms[0] is cec_basic.lunacek:
        matrices *= cec_forms.mirror(centre)
    elif definition.forms[0] is cec_basic.levy_off_centre:
        centre += np.linalg.solve(matrices[0], np.ones(dim))

    def padded(rows: Numbers, kind: type = float) -> np.ndarray:
        used: np.ndarray = np.asarray(rows, kind)[:count]
        return np.resize(used, (MOST_COMPONENTS, *used.shape[1:]))

    return Landscape(
        components=count,
        forms=padded([forms.index(form) for form in definition.forms], np.int32),
        shifts=padded(shifts),
        matrices=padded(matrices),
        heights=padded(definition.heights),
        reaches=padded(definition.reaches),
        biases=padded(definition.biases),
        optimum=optimum,
        centre=centre,
    )
