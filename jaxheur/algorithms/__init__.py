"""The optimisers, one file each. They minimise, and never call the objective."""

import importlib
import pkgutil

# Files and stores find algorithms by name, among the subclasses that have been imported.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
