"""A user's table with tidy names and typed columns. An error names the cell at fault."""

from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from jaxheur.analysis.formats import FORMULA
from jaxheur.api.combining.csv_files import MOST_COLUMNS, MOST_ROWS, read_csv
from jaxheur.api.combining.numerals import Unreadable, decimal_mark, numbers_in

RESULTS = ("value", "error", "hypervolume")
NUMBERS = (*RESULTS, "evaluations", "seed", "violation", "optimum")
"""The columns that must hold numbers."""
_NAMES = ("problem", "algorithm")
_KNOWN = {*NUMBERS, *_NAMES, "run", "case", "feasible", "maximize", "status", "dim", "instance"}
_FLAGS = {"true": True, "yes": True, "1": True, "1.0": True}
_FLAGS |= {"false": False, "no": False, "0": False, "0.0": False}


class Cells:
    """A DataFrame or a CSV file, without blank rows, and with numbers wherever text spells them."""

    def __init__(self, table: pd.DataFrame | Path, decimal: str | None) -> None:
        self._is_file, delimiter = isinstance(table, Path), ","
        if isinstance(table, Path):
            table, delimiter = read_csv(table, RESULTS)
        elif len(table) > MOST_ROWS or table.shape[1] > MOST_COLUMNS:
            raise ValueError(f"the limit is {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns")
        else:
            unused = [n for n in table.index.names if n is not None and n not in table.columns]
            table = (table.reset_index(unused) if unused else table).reset_index(drop=True)
        # In a DataFrame of results alone, a blank row is a failed run.
        is_bare = table.shape[1] == 1 and not self._is_file
        self.table = self._tidied(table if is_bare else table.dropna(how="all"))
        if not len(self.table):
            raise ValueError("it has no rows")
        # Where semicolons separate the cells, a point may separate thousands.
        self._read_numbers(decimal, ".," if delimiter == ";" else ",")

    def refuse(self, name: str, place: int, cause: str) -> NoReturn:
        """Raise for the cell of a column at a position."""
        cell = self.table[name].iloc[place]
        content = "empty" if pd.isna(cell) else repr(str(cell)[:60])
        raise ValueError(f"{name} in {self.where(place)} is {content}, {cause}")

    def where(self, place: int) -> str:
        """A row as its user would look for it."""
        return f"{'line' if self._is_file else 'row'} {self.table.index[place]:,}"

    def require(self, name: str, is_sound: np.ndarray, cause: str) -> None:
        """Raise for the first cell of a column that is not sound."""
        if not np.all(is_sound):
            self.refuse(name, int(np.argmin(is_sound)), cause)

    def names(self, name: str) -> pd.Categorical:
        """A column as text, with categories in order of appearance."""
        self.require(name, self.table[name].notna().to_numpy(), "and each run needs one")
        codes, distinct = pd.factorize(self.table[name])
        merged, texts = pd.factorize(np.array([str(each) for each in distinct], object))
        return pd.Categorical.from_codes(merged[codes], list(texts))

    def counts(self, name: str) -> np.ndarray:
        """A column as whole numbers."""
        column = self.table[name].to_numpy()
        with np.errstate(invalid="ignore"):
            counts: np.ndarray = column.astype(np.int64)
        self.require(name, (counts == column) & (counts >= 0), "not a whole number from 0 up")
        return counts

    def flags(self, name: str) -> np.ndarray:
        """A column as booleans."""
        codes, distinct = pd.factorize(self.table[name], use_na_sentinel=False)
        flags = np.array([_FLAGS.get(str(each).lower()) for each in distinct], float)[codes]
        self.require(name, ~np.isnan(flags), "not true or false")
        return np.asarray(flags == 1)

    def _tidied(self, table: pd.DataFrame) -> pd.DataFrame:
        """With names that are trimmed, and in lower case unless they are so written already."""
        names = [self._unescaped(str(name).strip()) for name in table.columns]
        if any(name.lower() in _KNOWN and not name.islower() for name in names):
            names = [name.lower() for name in names]
        # A column without a name is empty, or the index that pandas wrote.
        kept = [
            i for i, name in enumerate(names) if name and not name.lower().startswith("unnamed: ")
        ]
        table = table.iloc[:, kept].set_axis([names[place] for place in kept], axis=1)
        for name in table.columns[table.columns.duplicated()]:
            raise ValueError(f"it has two columns {name!r}")
        optional = (name for name in _KNOWN - {*RESULTS} if name in table)
        table = table.drop(columns=[name for name in optional if table[name].isna().all()])
        return table if "seed" in table else table.rename(columns={"run": "seed"})

    def _read_numbers(self, mark: str | None, doubtful: str) -> None:
        table = self.table
        order = [*(n for n in NUMBERS if n in table), *(n for n in table if n not in NUMBERS)]
        texts = {
            name: table[name] if self._is_file else table[name].astype("string")
            for name in order
            if name not in _NAMES and _may_spell_numbers(table[name], name in NUMBERS)
        }
        mark = mark or decimal_mark(texts.values())
        columns = {name: self._plain(table[name]) for name in table if name not in texts}
        for name, column in texts.items():
            try:
                columns[name] = numbers_in(column, mark, doubtful)
            except Unreadable as error:
                if name in NUMBERS:
                    self.refuse(name, error.place, str(error))
                columns[name] = self._plain(table[name])
        self.table = pd.DataFrame({name: columns[name] for name in table}, table.index)

    def _plain(self, column: pd.Series) -> "np.ndarray | pd.api.extensions.ExtensionArray":
        """A column in NumPy's types, with NaN for what is missing."""
        if self._is_file:
            codes, distinct = pd.factorize(column)
            return np.array([*map(self._unescaped, distinct), np.nan], object)[codes]
        if column.dtype.kind in "iuf" and not isinstance(column.dtype, np.dtype):
            return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
        return column.array.copy()

    def _unescaped(self, text: str) -> str:
        """Without the apostrophe by which `to_csv` keeps a spreadsheet from running a name."""
        is_escaped = self._is_file and text.startswith("'") and FORMULA.match(text[1:])
        return text[1:] if is_escaped else text


def _may_spell_numbers(column: pd.Series, must: bool) -> bool:
    """Whether a column is text that is worth parsing."""
    if column.dtype.kind in "iuf":
        return False
    if must or isinstance(column.dtype, pd.CategoricalDtype):
        return must
    return pd.api.types.infer_dtype(column) in ("string", "empty")
