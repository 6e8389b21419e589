"""A two-bar truss: 100 kN hangs between two supports, 4 m and 1 m away."""

import jax.numpy as jnp

import jaxheur as jh

YIELD_KPA = 100_000


def analyse(design):
    """The volume in m³ and the larger stress in kPa, from two areas in m² and a depth in m."""
    areas, depth = jnp.array([design["long_area"], design["short_area"]]), design["depth"]
    lengths = jnp.hypot(jnp.array([4.0, 1.0]), depth)
    stresses = jnp.array([20.0, 80.0]) * lengths / (depth * areas)
    return jh.Evaluation(
        (areas @ lengths, stresses.max()),
        inequality=stresses / YIELD_KPA - 1,
        info={"long_stress": stresses[0], "short_stress": stresses[1]},
    )
