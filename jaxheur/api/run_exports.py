"""The report and exports of `Runs`. Their libraries are imported on first use."""

import abc
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from jaxheur.analysis.study import Study
from jaxheur.analysis.summary import summary
from jaxheur.core.checks import whole
from jaxheur.store.files import write_atomically

File = str | os.PathLike[str]


class Exports(abc.ABC):
    """A sweep as files. Where a method takes a `table`, any DataFrame will do."""

    path: Path | None
    missing: int
    _manifest: Callable[[], dict[str, Any]]

    @property
    @abc.abstractmethod
    def _study(self) -> Study: ...

    def report(self, path: File) -> Path:
        """Write one self-contained HTML page with the settings, tables and figures."""
        from jaxheur.analysis import report

        return saved(path, report.page(self._study, self._title, self._manifest(), self.missing))

    def export(self, folder: File) -> list[Path]:
        """Write the report, its figures, and its tables as CSV, Markdown and LaTeX into a folder.

        It replaces an earlier export, and raises rather than overwrite any other file.
        """
        from jaxheur.analysis import report

        files = report.files(self._study, self._title, self._manifest(), self.missing)
        return report.write_folder(Path(folder).expanduser(), files)

    def to_csv(self, path: File, table: pd.DataFrame | None = None) -> Path:
        """Write `table`, by default every run, so that no name can act as a formula."""
        from jaxheur.analysis import formats

        return saved(path, formats.csv(self._study.table if table is None else _flat(table)))

    def to_iohanalyzer(self, path: File) -> Path:
        """Write the histories as a CSV file for IOHanalyzer's "custom csv format"."""
        from jaxheur.analysis import formats

        return saved(path, formats.csv(formats.iohanalyzer(self._study)))

    def to_markdown(self, table: pd.DataFrame | None = None, *, digits: int = 6) -> str:
        """`table`, by default the summary, in Markdown."""
        from jaxheur.analysis import formats

        return formats.markdown(self._or_summary(table), whole("digits", digits, most=17))

    def to_latex(self, table: pd.DataFrame | None = None, *, digits: int = 6) -> str:
        """`table`, by default the summary, as a LaTeX `tabular` that needs booktabs."""
        from jaxheur.analysis import formats

        return formats.latex(self._or_summary(table), whole("digits", digits, most=17))

    @property
    def _title(self) -> str:
        return "Sweep" if self.path is None else self.path.resolve().name

    def _or_summary(self, table: pd.DataFrame | None) -> pd.DataFrame:
        return summary(self._study, None, "value") if table is None else _flat(table)


def saved(path: File, content: bytes) -> Path:
    """Write a file, and any folders above it."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file in it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its index as columns, if that has names, as a pivot's does."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"table must be a DataFrame, such as runs.ranks(); got {table!r}.")
    return table.reset_index() if any(table.index.names) else table
