"""Tables: their upload beside that of an array, and a dashboard's brush beside DuckDB."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from flight_data import NUMBERS, brush, brush_in_sql, check_brush, in_duckdb, read_flights
from floors import Setup, require
from timing import Cell, microseconds

_MOST_BRUSH_MICROSECONDS = 15_000
_LEAST_OF_PUT = 0.7


def uploads(setup: Setup) -> Iterator[Cell]:
    gpu, arrow = setup.gpu, importlib.import_module("pyarrow")
    whole = np.arange(8 * 16_000_037, dtype=float)
    columns = {str(i): part for i, part in enumerate(np.split(whole, 8))}
    table = arrow.table(columns)
    forms = {
        "dict": columns,
        "arrow": table,
        "arrow-batches": arrow.Table.from_batches(table.to_batches(1 << 17)),
        "pandas": table.to_pandas(),
    }
    for form, data in forms.items():
        require(arrow.table(gpu.put_table(data)).equals(table), "an upload")
        ours, put = (
            whole.nbytes / microseconds(call) / 1e3
            for call in (lambda _, data=data: gpu.put_table(data), lambda _: gpu.put(whole))
        )
        met = ours >= _LEAST_OF_PUT * put
        yield Cell(f"floor/put-table/{form}", ours, None, put, "GB/s", met)


def _timed_in_sql(database: Any, count: int) -> tuple[float, int, dict[str, Any]]:
    """With the last turn and its answer, since each takes seconds."""
    answers: dict[int, Any] = {}
    time = microseconds(lambda turn: answers.update({turn: brush_in_sql(database, count, turn)}))
    return time, *answers.popitem()


def brushes(setup: Setup) -> Iterator[Cell]:
    """The flights are tiled, to 10^9 rows on a GPU and 10^7 on the CPU."""
    gpu, wide = setup.gpu, read_flights()
    narrow = wide
    for place, (name, kind) in enumerate(NUMBERS.items()):
        narrow = narrow.set_column(place, name, wide[name].cast(kind))
    log10 = 7 if gpu.info().devices[0].id == "cpu" else 9
    tiles = -(-(10**log10) // len(wide))

    database = in_duckdb(narrow, tiles)
    rows = gpu.put(np.tile(np.arange(len(wide), dtype=np.int32), tiles))
    tables = {"narrow": gpu.put_table(narrow).take(rows), "int64": gpu.put_table(wide).take(rows)}
    for count in (1, 3, 6):
        peer, turn, expected = _timed_in_sql(database, count)
        for types, table in tables.items():
            check_brush(brush(table, count, turn), expected)
            ours = microseconds(partial(brush, table, count), 0.5)
            met = log10 < 9 or ours <= _MOST_BRUSH_MICROSECONDS
            yield Cell(
                f"floor/brush/{types}/{count}-filters/10^{log10}", ours, peer, None, "us", met
            )


TABLE_FLOORS = {"floor/put-table": uploads, "floor/brush": brushes}
