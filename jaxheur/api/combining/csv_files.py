"""A CSV file as a table of text, however a spreadsheet saved it."""

import csv
import io
import itertools
import json
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

MOST_BYTES = 500 * 10**6
MOST_COLUMNS = 1000
MOST_ROWS = 10_000_000
MOST_TITLE_LINES = 50
_LONGEST_HEAD = 100_000
_DELIMITERS = ",;\t|"


class _Header(NamedTuple):
    line: int
    """Counted from 0."""
    delimiter: str
    names: list[str]


def read_csv(path: Path, sought: Collection[str]) -> tuple[pd.DataFrame, str]:
    """The cells below the header, indexed by line, and the delimiter. Blank cells are missing.

    The header is the first line with one of the `sought` names, in any case.
    """
    text = _text(path)
    header = _header(text[:_LONGEST_HEAD], sought)
    if len(header.names) > MOST_COLUMNS:
        raise ValueError(f"it has more than {MOST_COLUMNS:,} columns, which is the limit")
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS + MOST_TITLE_LINES:
        raise ValueError(f"it has more than {MOST_ROWS:,} rows, which is the limit")
    skipped, uneven = [], []

    def on_uneven(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' "{header.delimiter}\t'):
            uneven.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    columns = [str(place) for place in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader((text + "\n\n").encode()),
            pyarrow.csv.ReadOptions(
                column_names=columns, skip_rows=header.line + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise ValueError(f"it is not a table ({str(error)[:200]})") from None
        row = uneven[0]
        raise ValueError(
            f"line {row.number:,} has {row.actual_columns:,} cells, and the header has "
            f"{row.expected_columns:,}: {row.text[:80]!r}. The file may be cut short, or have a "
            "note, or a number with a comma but no quotes"
        ) from None
    first = header.line + 2
    lines = np.arange(first, first + len(table) + len(skipped))
    lines = np.delete(lines, np.array(skipped, int) - first)
    # The empty line that was appended is the last row, unless a quote has swallowed it.
    if any(column[-1].as_py() for column in table.columns if len(table)):
        raise ValueError(f"a quote in line {lines[-1]:,} is never closed")
    cells = pa.table([_trimmed(column) for column in table.columns], columns)
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(header.names, axis=1)
    return frame.set_axis(lines), header.delimiter


def _text(path: Path) -> str:
    if not path.is_file():
        if path.is_dir():
            raise ValueError("it is a folder. jh.load opens a stored sweep")
        raise FileNotFoundError(f"There is no file {path}.")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(f"it has {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES // 10**6} MB")
    content = path.read_bytes()
    try:
        # An accent may be typed in two ways, which would make two algorithms of one.
        return unicodedata.normalize("NFC", content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f'line {line:,} is not UTF-8 text. Save it as "CSV UTF-8", or read it with pandas and '
            "pass the DataFrame"
        ) from None


def _header(head: str, sought: Collection[str]) -> _Header:
    lines = list(itertools.islice(io.StringIO(head, newline=None), MOST_TITLE_LINES))
    for number, line in enumerate(lines):
        readings = [
            _Header(number, delimiter, names)
            for delimiter in _DELIMITERS
            for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            if any(name.strip().lower() in sought for name in names)
        ]
        if readings:
            return max(readings, key=lambda header: len(header.names))
    if not (start := head.strip()[:80]):
        raise ValueError("it is empty")
    raise ValueError(f"it has no header with a column value or error. It begins {start!r}")


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(pc.replace_substring(column, "\u00a0", " "))
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
