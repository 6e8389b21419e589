"""Statistics, plots, exports and the report, on plain tables.

The modules that need SciPy, pyarrow or matplotlib are imported on first use.
"""

from typing import TYPE_CHECKING

import lazy_loader

__all__ = ["comparisons", "formats", "intervals", "report", "runtimes"]

if TYPE_CHECKING:
    from jaxheur.analysis import comparisons, formats, intervals, report, runtimes
else:
    __getattr__, *_ = lazy_loader.attach(__name__, __all__)
