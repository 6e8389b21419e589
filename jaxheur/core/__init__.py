"""What every layer builds on: pytree dataclasses, the algorithm protocol, random draws."""

import lazy_loader

# `jaxheur.draws` and `jaxheur.schedules` are looked up here, perhaps before anything imports them.
__getattr__, _, _ = lazy_loader.attach(__name__, submodules=["draws", "schedules"])
