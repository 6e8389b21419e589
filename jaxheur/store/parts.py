"""Parts as Parquet files, each named by the hash of its content."""

import dataclasses
import functools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jaxheur.core.status import Status
from jaxheur.core.types import Array
from jaxheur.engine.history import BEST, FRONT, POPULATION, POPULATION_VALUE, SaveAt, Snapshot
from jaxheur.engine.record import INFO, Summary
from jaxheur.store.catalogue import Catalogue, Part, Rows
from jaxheur.store.files import write_atomically
from jaxheur.store.hashing import sha256
from jaxheur.store.manifest import UNSTAMPED_VERSION
from jaxheur.store.table import columns_of, entry_of

_STATUS_NAMES = pa.array([str(status) for status in Status])
_NUMBERS = ("value", "violation", "evaluations", "generations", "failures")


def _name(content: bytes | memoryview) -> str:
    return sha256(content)[:24] + ".parquet"


def _column(array: Array) -> pa.Array:
    """A column with an item a run: a flat list, where a run has an array."""
    if array.ndim == 1:
        return pa.array(array, pa.string() if array.dtype.kind in "OU" else None)
    offsets = np.arange(len(array) + 1) * math.prod(array.shape[1:])
    return pa.LargeListArray.from_arrays(offsets, array.ravel())


def _array(table: pa.Table, name: str, shape: Sequence[int] = (-1,)) -> np.ndarray:
    """The inverse of `_column`, given one run's shape."""
    column = table[name].combine_chunks()
    flat = column.flatten() if shape else column
    return np.asarray(flat.to_numpy(zero_copy_only=False)).reshape(len(table), *shape)


def _read(file: pq.ParquetFile, wanted: Iterable[str]) -> pa.Table:
    present = file.schema_arrow.names
    return file.read([name for name in wanted if name in present], use_threads=False)


def write_part(
    folder: Path, store_id: str, part: Part, catalogue: Catalogue, entries: Mapping[str, Array]
) -> Part:
    """Store `part`, and return it with its history left on disk.

    `entries` has a sample of each that the sweep has, so that its parts share one schema.
    """
    summary, history = part.summary, part.history() if part.save_at else {}
    plain = columns_of([dataclasses.replace(part, summary=summary._replace(entries={}))], catalogue)
    for name in ("problem", "algorithm"):
        plain[name] = np.full(len(part.rows.seed), getattr(part.rows, name), object)
    # A column has one type in every part, whichever algorithm the part is of.
    texts = {key for grid in catalogue.grid.values() for key in grid if grid[key].dtype == object}
    texts |= {name for name, column in catalogue.columns.items() if column.dtype == object}
    kinds = dict.fromkeys(catalogue.grid_keys, pa.float64())
    kinds |= dict.fromkeys(("problem", "algorithm", *texts), pa.string())
    columns = {name: pa.array(plain[name], from_pandas=name in kinds) for name in plain}
    columns |= {name: columns[name].cast(kind) for name, kind in kinds.items()}
    columns["status"] = _STATUS_NAMES.take(columns.pop("status"))
    names = catalogue.columns_for(entries := {**entries, **summary.entries})
    for name, like in entries.items():
        if name in summary.entries or not name.startswith((INFO, FRONT)):
            columns[names[name]] = _column(entry_of(part, name, like))
        else:
            columns[names[name]] = pa.nulls(len(summary.value), _column(like).type)
    arrays = {"x": summary.values.astype(summary.value.dtype), "hits": summary.hits, **history}
    columns |= {name: _column(array) for name, array in arrays.items() if array is not None}
    facts = {
        "store": store_id,
        "jaxheur": part.version,
        "problem": part.rows.problem,
        "algorithm": part.rows.algorithm,
        "block": part.block,
        "population": part.population,
        "marks": part.save_at.generations.tolist() if part.save_at else [],
        "evaluations": part.save_at.evaluations.tolist() if part.save_at else [],
        "history": {name: array.shape[1:] for name, array in history.items()},
        "entries": {name: [names[name], a.shape[1:]] for name, a in summary.entries.items()},
    }
    sink = pa.BufferOutputStream()
    table = pa.table(columns, metadata={"jaxheur": json.dumps(facts)})
    pq.write_table(table, sink, use_dictionary=[*kinds, "status"], write_statistics=False)
    content = memoryview(sink.getvalue())
    path = folder / _name(content)
    write_atomically(path, content)
    reader = functools.partial(_read_history, path, facts["history"])
    return dataclasses.replace(part, history=reader, path=path)


def read_part(path: Path, store_id: str) -> Part | None:
    """The part in a file, with its history left on disk; None if it is damaged or foreign."""
    content = path.read_bytes()
    if _name(content) != path.name:
        return None
    file = pq.ParquetFile(pa.BufferReader(content))
    facts = json.loads(file.schema_arrow.metadata[b"jaxheur"])
    if facts["store"] != store_id:
        return None
    if "entries" not in facts:
        facts |= _facts_of_format_1(facts, file.schema_arrow.names)
    own = [column for column, _ in facts["entries"].values()]
    table = _read(file, ["configuration", "case", "seed", "status", "x", "hits", *_NUMBERS, *own])
    entries = {name: _array(table, *place) for name, place in facts["entries"].items()}
    case = table["case"].to_numpy() if "case" in table.column_names else np.zeros(len(table), int)
    configuration, seed = table["configuration"].to_numpy(), table["seed"].to_numpy()
    summary = Summary(
        values=_array(table, "x"),
        status=pc.index_in(table["status"], _STATUS_NAMES).to_numpy(),
        hits=_array(table, "hits") if "hits" in table.column_names else None,
        # Version 0.1.0 wrote a count as text if a grid key had its name.
        entries={
            n: a if n.startswith((INFO, FRONT)) else pd.to_numeric(a) for n, a in entries.items()
        },
        **{name: table[name].to_numpy() for name in _NUMBERS},
    )
    return Part(
        rows=Rows(facts["problem"], facts["algorithm"], configuration, case, seed),
        summary=summary,
        block=facts["block"],
        population=facts["population"],
        save_at=SaveAt(np.array(facts["marks"], np.int32), np.array(facts["evaluations"])) or None,
        history=functools.partial(_read_history, path, facts["history"]),
        version=facts.get("jaxheur", UNSTAMPED_VERSION),
        path=path,
    )


def _facts_of_format_1(facts: dict[str, Any], columns: list[str]) -> dict[str, object]:
    """What later parts say about their arrays."""
    length, population = len(facts["marks"]), facts["population"]
    shapes = {
        BEST: [length],
        POPULATION: [length, population, -1],
        POPULATION_VALUE: [length, population],
    }
    return {
        "evaluations": [mark * population for mark in facts["marks"]],
        "history": {name: shape for name, shape in shapes.items() if name in columns},
        "entries": {
            n: [f"{n}_count" if f"{n}_count" in columns else n, ()] for n in facts["counts"]
        },
    }


def _read_history(path: Path, shapes: Mapping[str, Sequence[int]]) -> Snapshot:
    with pq.ParquetFile(path) as file:
        table = _read(file, shapes)
    return {name: _array(table, name, shape) for name, shape in shapes.items()}
