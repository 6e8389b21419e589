"""Train a network to swing a pendulum up and hold it there. All seeds train in one call."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jaxheur as jh

STEPS, SECONDS_A_STEP = 80, 0.08
GRAVITY, MOST_TORQUE = 10.0, 6.0  # Too weak to lift the pendulum without a swing.
START_ANGLES = np.array([-2.8, -2.2, 2.2, 2.8])  # 0 is upright.


def first_weights(sizes=(4, 16, 1)):
    """A list of (weights, biases), one pair for each layer."""
    random = np.random.default_rng(0)
    return [
        (random.normal(size=(outputs, inputs)) / np.sqrt(inputs), np.zeros(outputs))
        for inputs, outputs in itertools.pairwise(sizes)
    ]


def torque(layers, angle, speed):
    signal = jnp.stack([jnp.cos(angle), jnp.sin(angle), speed / 4, speed * jnp.cos(angle)])
    for weights, biases in layers:
        signal = jnp.tanh(weights @ signal + biases)
    return MOST_TORQUE * signal[0]


def episode(layers, angle):
    """The speed at each step, and the height of the tip: -1 hanging, and 1 upright."""

    def step(state, _):
        angle, speed = state
        speed += SECONDS_A_STEP * (GRAVITY * jnp.sin(angle) + torque(layers, angle, speed))
        angle += SECONDS_A_STEP * speed
        return (angle, speed), (speed, jnp.cos(angle))

    return jax.lax.scan(step, (angle, 0 * angle), length=STEPS)[1]


def reward(layers):
    """Plain JAX, written for one network. Nothing differentiates it."""
    speed, height = jax.vmap(episode, (None, 0))(layers, START_ANGLES)
    score = jnp.mean((1 + height) ** 2 / (4 + speed**2))  # High and slow, so spinning earns little.
    return jh.Evaluation(score, info={"final_height": height[:, -1].min()})


PROBLEM = jh.Problem(reward, jh.Unbounded(first_weights(), scale=0.5), maximize=True)


def main(seeds=16, generations=100):
    algorithm = jh.ES(population=33, optimizer=optax.adam(0.1))
    runs = jh.sweep(PROBLEM, algorithm, seeds=seeds, generations=generations, precision="float32")
    print(runs.table[["seed", "value", "final_height"]])
    return runs


if __name__ == "__main__":
    main()
