"""Arguments that other libraries take, and what stands in their place here."""

from collections.abc import Collection

from jaxheur.core.checks import unknown

_BUDGET = "evaluations= or generations="
_STOP = "stop=, as in stop=jh.Stall(50, tolerance=1e-8)"
_INSTEAD = {
    "constraints": (
        "inequality=g for g(x) <= 0, and equality=h for h(x) = 0. SciPy's 'ineq' functions are "
        ">= 0, so negate them"
    ),
    "integrality": 'a space in place of the bounds, as in {"n": jh.Int(1, 9), "x": jh.Real(0, 1)}',
    "popsize": "an algorithm's population, as in algorithm=jh.DE(population=50)",
    "workers": "jh.PythonObjective(function, n_jobs=...)",
    **dict.fromkeys(("method", "strategy"), "algorithm=, as in algorithm=jh.CMAES()"),
    **dict.fromkeys(("maxiter", "maxfev", "maxfun", "n_trials"), _BUDGET),
    **dict.fromkeys(("tol", "atol", "ftol", "xtol"), _STOP),
    **dict.fromkeys(("seed", "rng", "random_state"), "key="),
}


def check_options(given: Collection[str], known: Collection[str]) -> None:
    """Raise if `minimize` has no such argument."""
    for name in given:
        if name in _INSTEAD:
            raise ValueError(f"minimize has no {name}=. Use {_INSTEAD[name]}.")
        if name not in known:
            raise unknown("argument", name, known)


def check_tolerance(has_equality: bool) -> None:
    """Raise if `tolerance=` would do nothing, as where it is meant as a test of convergence."""
    if not has_equality:
        raise ValueError(
            f"tolerance= is how closely equality= must hold, and there is none. Use {_STOP}."
        )
