"""NIST's Statistical Reference Datasets for nonlinear regression, as problems for `minimize`."""

import re
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np


def _rational(degree):
    def model(xp, b, x):
        above = sum(b[i] * x**i for i in range(degree + 1))
        return above / (1 + sum(b[degree + i] * x**i for i in range(1, degree + 1)))

    return model


def _peaks(xp, b, x):
    peaks = (b[i] * xp.exp(-((x - b[i + 1]) ** 2) / b[i + 2] ** 2) for i in (2, 5))
    return b[0] * xp.exp(-b[1] * x) + sum(peaks)


def _cycles(xp, b, x):
    cycles = ((12, b[1], b[2]), b[3:6], b[6:9])
    turn = 2 * np.pi * x
    return b[0] + sum(c * xp.cos(turn / p) + s * xp.sin(turn / p) for p, c, s in cycles)


MODELS = {
    "Bennett5": lambda xp, b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": lambda xp, b, x: b[0] * (1 - xp.exp(-b[1] * x)),
    "Chwirut": lambda xp, b, x: xp.exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda xp, b, x: b[0] * x ** b[1],
    "ENSO": _cycles,
    "Eckerle4": lambda xp, b, x: b[0] / b[1] * xp.exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss": _peaks,
    "Hahn1": _rational(3),
    "Kirby2": _rational(2),
    "Lanczos": lambda xp, b, x: sum(b[i] * xp.exp(-b[i + 1] * x) for i in (0, 2, 4)),
    "MGH09": lambda xp, b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda xp, b, x: b[0] * xp.exp(b[1] / (x + b[2])),
    "MGH17": lambda xp, b, x: b[0] + b[1] * xp.exp(-x * b[3]) + b[2] * xp.exp(-x * b[4]),
    "Misra1a": lambda xp, b, x: b[0] * (1 - xp.exp(-b[1] * x)),
    "Misra1b": lambda xp, b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda xp, b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda xp, b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda xp, b, x, heat: b[0] - b[1] * x * xp.exp(-b[2] * heat),
    "Rat42": lambda xp, b, x: b[0] / (1 + xp.exp(b[1] - b[2] * x)),
    "Rat43": lambda xp, b, x: b[0] / (1 + xp.exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda xp, b, x: b[0] - b[1] * x - xp.arctan(b[2] / (x - b[3])) / np.pi,
    "Thurber": _rational(3),
}


class Fit(NamedTuple):
    """A data set, bounds around its two starts and its solution, and the sum that solves it."""

    name: str
    data: np.ndarray
    bounds: np.ndarray
    enough: float

    @classmethod
    def read(cls, path: Path):
        text = path.read_text()
        known = np.array(re.findall(r"^ *b\d += +(\S+) +(\S+) +(\S+) +\S+ *$", text, re.M), float)
        low, high = known.min(axis=1), known.max(axis=1)
        margin = np.maximum(high - low, np.abs(known).max(axis=1) / 2)
        data = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:]).T
        if path.stem == "Nelson":  # Its model is for the logarithm.
            data[0] = np.log(data[0])
        certified = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
        enough = max(certified * (1 + 1e-6), 1e-20)
        return cls(path.stem, data, np.stack([low - margin, high + margin], axis=1), enough)

    def squares(self, b, xp=jnp):
        """The residual sum of squares."""
        model = next(MODELS[name] for name in MODELS if self.name.startswith(name))
        return xp.sum((model(xp, b, *self.data[1:]) - self.data[0]) ** 2)

    def is_solved(self, b):
        return bool(self.squares(np.asarray(b, float), np) <= self.enough)
