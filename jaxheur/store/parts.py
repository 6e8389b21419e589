"""Parts as Parquet files, each named by the hash of its content."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jaxheur.core.status import Status
from jaxheur.engine.loop import Snapshot
from jaxheur.engine.record import Summary
from jaxheur.store.catalogue import Catalogue, Part, Rows
from jaxheur.store.files import write_atomically
from jaxheur.store.manifest import UNSTAMPED_VERSION
from jaxheur.store.table import columns_of, count_types

_STATUS_NAMES = pa.array([str(status) for status in Status])
_NUMBERS = ("value", "violation", "evaluations", "generations", "failures")


def _name(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:24] + ".parquet"


def _lists(array: np.ndarray) -> pa.Array:
    offsets = np.arange(len(array) + 1) * array[0].size
    return pa.LargeListArray.from_arrays(offsets, array.ravel())


def _matrix(table: pa.Table, name: str) -> Any:
    if name not in table.column_names:
        return None
    return table[name].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def _read(file: pq.ParquetFile, wanted: Iterable[str]) -> pa.Table:
    present = file.schema_arrow.names
    return file.read([name for name in wanted if name in present], use_threads=False)


def write_part(
    folder: Path, store_id: str, part: Part, catalogue: Catalogue, counts: Mapping[str, Any]
) -> Part:
    """Store `part`, and return it with its history left on disk.

    `counts` has the types of the whole sweep's counts, so that its parts share one schema.
    """
    summary, history = part.summary, part.history()
    plain = columns_of([part], catalogue, {**counts, **count_types([summary])})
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
    arrays = {"x": summary.values.astype(summary.value.dtype), "hits": summary.hits}
    if len(part.marks):
        arrays["history"] = history.best
    if history.population is not None:
        arrays["history_x"], arrays["history_value"] = history.population
    columns |= {name: _lists(array) for name, array in arrays.items() if array is not None}
    facts = {
        "store": store_id,
        "jaxheur": part.version,
        "problem": part.rows.problem,
        "algorithm": part.rows.algorithm,
        "block": part.block,
        "population": part.population,
        "marks": part.marks.tolist(),
        "counts": list(summary.counts),
    }
    sink = pa.BufferOutputStream()
    table = pa.table(columns, metadata={"jaxheur": json.dumps(facts)})
    pq.write_table(table, sink, use_dictionary=[*kinds, "status"], write_statistics=False)
    content = memoryview(sink.getvalue())
    path = folder / _name(content)
    write_atomically(path, content)
    history_reader = _HistoryReader(path, len(part.marks), part.population)
    return dataclasses.replace(part, history=history_reader, path=path)


def read_part(path: Path, store_id: str) -> Part | None:
    """The part in a file, with its history left on disk; None if it is damaged or foreign."""
    content = path.read_bytes()
    if _name(content) != path.name:
        return None
    file = pq.ParquetFile(pa.BufferReader(content))
    facts = json.loads(file.schema_arrow.metadata[b"jaxheur"])
    if facts["store"] != store_id:
        return None
    names = file.schema_arrow.names
    counts = {
        name: f"{name}_count" if f"{name}_count" in names else name for name in facts["counts"]
    }
    table = _read(
        file, ["configuration", "case", "seed", "status", "x", "hits", *_NUMBERS, *counts.values()]
    )
    case = table["case"].to_numpy() if "case" in table.column_names else np.zeros(len(table), int)
    configuration, seed = table["configuration"].to_numpy(), table["seed"].to_numpy()
    summary = Summary(
        values=_matrix(table, "x"),
        status=pc.index_in(table["status"], _STATUS_NAMES).to_numpy(),
        hits=_matrix(table, "hits"),
        # Version 0.1.0 wrote a count as text if a grid key had its name.
        counts={name: pd.to_numeric(table[column].to_numpy()) for name, column in counts.items()},
        **{name: table[name].to_numpy() for name in _NUMBERS},
    )
    return Part(
        rows=Rows(facts["problem"], facts["algorithm"], configuration, case, seed),
        summary=summary,
        block=facts["block"],
        population=facts["population"],
        marks=np.array(facts["marks"], np.int32),
        history=_HistoryReader(path, len(facts["marks"]), facts["population"]),
        version=facts.get("jaxheur", UNSTAMPED_VERSION),
        path=path,
    )


@dataclasses.dataclass(frozen=True)
class _HistoryReader:
    path: Path
    marks: int
    population: int

    def __call__(self) -> Snapshot:
        with pq.ParquetFile(self.path) as file:
            wanted = ("history", "history_x", "history_value")
            table = _read(file, wanted)
        best, x, value = (_matrix(table, name) for name in wanted)
        shape = (len(table), self.marks, self.population)
        return Snapshot(best, None if x is None else (x.reshape(*shape, -1), value.reshape(shape)))
