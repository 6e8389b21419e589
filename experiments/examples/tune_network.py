"""Tune how a small network is trained. A whole generation trains in one vmapped call."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jaxheur as jh

HIDDEN, STEPS, BATCH = 16, 400, 32
SPACE = jh.Space(
    {
        "learning_rate": jh.Real(1e-4, 1, log=True),
        "weight_decay": jh.Real(1e-6, 1, log=True),
        "momentum": jh.Real(0, 0.99),
        "start_scale": jh.Real(1e-2, 10, log=True),
        "width": jh.Int(2, HIDDEN),
    }
)


def spirals(seed, count=256):
    """Two noisy, interleaved spirals, and which one each point is on."""
    random = np.random.default_rng(seed)
    angle, label = random.uniform(1, 8, count), random.integers(2, size=count)
    turned = angle + np.pi * label
    points = angle * np.stack([np.cos(turned), np.sin(turned)])
    return np.float32(points + random.normal(0, 0.5, points.shape)) / 4, np.float32(label)


TRAINING, VALIDATION = spirals(0), spirals(1)


def validation_loss(settings):
    """Train from scratch with these settings. Plain JAX, written for one network."""
    used = jnp.arange(HIDDEN) < settings["width"]  # Shapes are fixed, so the width is a mask.

    def loss(weights, points, labels):
        hidden = jnp.tanh(weights[:, :2] @ points + weights[:, 2:3])
        logits = (weights[:, 3] * used) @ hidden
        return optax.sigmoid_binary_cross_entropy(logits, labels).mean()

    rate = optax.cosine_decay_schedule(settings["learning_rate"], STEPS)
    optimiser = optax.adamw(rate, b1=settings["momentum"], weight_decay=settings["weight_decay"])

    def train(carry, rows):
        weights, state = carry
        gradient = jax.grad(loss)(weights, *(jnp.asarray(data)[..., rows] for data in TRAINING))
        updates, state = optimiser.update(gradient, state, weights)
        return (optax.apply_updates(weights, updates), state), None

    random = np.random.default_rng(0)
    weights = settings["start_scale"] * random.normal(size=(HIDDEN, 4)).astype(np.float32)
    batches = random.integers(len(TRAINING[1]), size=(STEPS, BATCH), dtype=np.int32)
    (weights, _), _ = jax.lax.scan(train, (weights, optimiser.init(weights)), batches)
    return loss(weights, *VALIDATION)


PROBLEM = jh.Problem(validation_loss, SPACE)


def main(evaluations=128, algorithm=None):
    algorithm = algorithm or jh.SurrogateSearch(population=8)
    result = jh.solve(PROBLEM, algorithm, key=0, evaluations=evaluations)
    print(result)
    return result


if __name__ == "__main__":
    main()
