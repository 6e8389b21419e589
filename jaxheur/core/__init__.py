"""What every layer builds on: pytree dataclasses, the algorithm protocol, random draws."""

import time

import lazy_loader

IMPORTED_AT = time.time()
"""A source file that is newer than this may differ from the code that is running."""

# `jaxheur.draws` and `jaxheur.schedules` are looked up here, perhaps before anything imports them.
__getattr__, _, _ = lazy_loader.attach(__name__, submodules=["draws", "schedules"])
