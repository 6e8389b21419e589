"""Seed sweeps for jaxheur and for evosax. It imports neither, so each can be timed alone."""

import jax
import jax.numpy as jnp
import numpy as np

GENERATIONS = 100
BOUND = 5.0


def rosenbrock(x):
    return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def ackley(x):
    funnel = -20 * jnp.exp(-0.2 * jnp.sqrt(jnp.mean(x**2)))
    return funnel - jnp.exp(jnp.mean(jnp.cos(2 * jnp.pi * x))) + 20 + jnp.e


# The objective, then runs, population and dimension, and the generations if not 100.
HEADLINE = [(rosenbrock, 4096, 50, 2), (rosenbrock, 1024, 128, 10), (rosenbrock, 512, 50, 30)]


def peer_sweep(kind, objective, runs, population, dim, generations=GENERATIONS):
    strategy = kind(population, jnp.zeros(dim))
    params, evaluate = strategy.default_params, jax.vmap(objective)

    def one_run(key):
        placing, starting, looping = jax.random.split(key, 3)
        first = jax.random.uniform(placing, (population, dim), minval=-BOUND, maxval=BOUND)

        def step(state, key):
            ask_key, telling = jax.random.split(key)
            x, state = strategy.ask(ask_key, state, params)
            x = jnp.clip(x, -BOUND, BOUND)
            state, _ = strategy.tell(telling, x, evaluate(x), state, params)
            return state, None

        state = strategy.init(starting, first, evaluate(first), params)
        state, _ = jax.lax.scan(step, state, jax.random.split(looping, generations - 1))
        return state.best_fitness

    batched, keys = jax.jit(jax.vmap(one_run)), jax.random.split(jax.random.key(0), runs)
    return lambda: np.asarray(batched(keys))


def our_sweep(kind, objective, runs, population, dim, generations=GENERATIONS):
    import jaxheur as jh

    sweep = jh.sweep  # Loaded now, as evosax is, so that neither first call includes imports.

    def call():
        problem = jh.Problem(objective, jh.Box(-BOUND, BOUND, dim=dim))
        options = {"seeds": runs, "generations": generations, "precision": precision()}
        found = sweep(problem, kind(population=population), **options)
        return found.table["value"].to_numpy()

    return call


def precision():
    """The precision that the peers written in JAX have, and that jaxheur is to be given."""
    return "float64" if jax.config.jax_enable_x64 else "float32"
