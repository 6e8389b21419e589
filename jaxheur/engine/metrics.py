"""Users' functions of a run's state, which the history records."""

import functools
from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp

from jaxheur.core.tracing import Function
from jaxheur.core.types import Numbers
from jaxheur.core.yardstick import INDICATORS
from jaxheur.engine.direct_call import NOT_TRACEABLE
from jaxheur.engine.outline import outline_of
from jaxheur.engine.setup import Setup
from jaxheur.engine.snapshots import Now
from jaxheur.engine.user_functions import is_data, storable

Metrics = Mapping[str, Callable[[Now], Numbers]]


def checked_metrics(
    metrics: Metrics | None, has_history: bool
) -> dict[str, Callable[[Now], Numbers]]:
    """A `metrics=` argument as a dict."""
    metrics = {} if metrics is None else metrics
    if not isinstance(metrics, Mapping) or not all(
        isinstance(name, str) and callable(metric) for name, metric in metrics.items()
    ):
        raise ValueError(
            'metrics must be functions by name, as in {"spread": lambda now: now.x.std()}.'
        )
    if metrics and not has_history:
        raise ValueError("metrics= are recorded with the history; leave out history=False.")
    return dict(metrics)


def with_metrics(setup: Setup, metrics: Metrics) -> Setup:
    """The setup with these metrics, traced as they are now."""
    if not metrics:
        return setup
    if setup.directions and (taken := metrics.keys() & INDICATORS):
        raise ValueError(f"The metric {min(taken)!r} is recorded already. Give yours another name.")
    setup = setup.replace(keeps_population=True)
    run = outline_of(setup).typed_run
    traced = {
        name: Function.trace(functools.partial(_measured, name, metric), Now.of(run))
        for name, metric in metrics.items()
    }
    return setup.replace(metrics=traced)


def _measured(name: str, metric: Callable[[Now], Numbers], now: Now) -> jax.Array:
    try:
        returned = metric(now)
    except NOT_TRACEABLE as error:
        raise ValueError(
            f"JAX cannot trace the metric {name!r}: it uses NumPy, `math` or `if` on its input. "
            f"Write it with jax.numpy and jnp.where. ({str(error).splitlines()[0]})"
        ) from None
    except Exception as error:
        error.add_note(f"In the metric {name!r}, where now.state is a {type(now.state).__name__}.")
        raise
    if not is_data(returned) or jnp.iscomplexobj(returned):
        kind = type(returned).__name__
        raise ValueError(f"The metric {name!r} must return a real number or array, not a {kind}.")
    return storable(jnp.asarray(returned))
