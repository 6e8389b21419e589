"""Keeps a sweep from hanging where the user's code factors matrices.

jaxlib shares a batch of matrices out to XLA's threads, one a core, and waits for them on one of
those same threads. So one thread must always be left free of such programs.
"""

import contextlib
import threading

from jaxheur.core import backend
from jaxheur.engine.compiling import users_primitives
from jaxheur.engine.setup import Setup
from jaxheur.sweeps.cores import cores

PRIMITIVES = frozenset(
    {"cholesky", "eig", "eigh", "geqp3", "geqrf", "hessenberg", "householder_product", "lu", "qr"}
    | {"schur", "svd", "triangular_solve", "tridiagonal", "tridiagonal_solve"}
)

_turns = threading.Semaphore(max(cores() - 1, 1))


def turn_of(setup: Setup) -> contextlib.AbstractContextManager[object]:
    """What a block of these runs holds while it advances."""
    calls_lapack = backend.on_cpu() and PRIMITIVES & users_primitives(setup)
    return _turns if calls_lapack else contextlib.nullcontext()
