"""Gradient-free optimisation in JAX.

Names load on first use, from the list in `__init__.pyi`, so that `jaxheur --help` needs no JAX.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
