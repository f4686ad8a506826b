"""Each call on a table, at three sizes, beside DuckDB or pyarrow in this process."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from flight_data import brush, brush_in_sql, check_brush, in_duckdb, read_flights
from floors import Setup, require
from timing import Cell, microseconds

import primd

_Pair: TypeAlias = tuple[Callable[[int], Any], Callable[[int], Any]]  # Ours, and the peer's.

_GPU_ROWS, _CPU_ROWS = (4_321, 336_776, 31_415_926), (4_321, 336_776)
_FILTERS, _QUANTILES = 3, [0.5, 0.99]


def _calls(gpu: primd.Client, rows: Any) -> dict[str, _Pair]:
    compute = importlib.import_module("pyarrow.compute")
    arrow, database = importlib.import_module("pyarrow"), in_duckdb(rows)
    copy = "CREATE OR REPLACE TABLE copied AS FROM source"
    database.execute(copy)
    table = gpu.put_table(rows)
    seventh = np.random.default_rng(0).integers(0, len(rows), len(rows) // 7)
    means = "SELECT carrier, avg(dep_delay) FROM flights GROUP BY 1"
    return {
        "brush": (partial(brush, table, _FILTERS), partial(brush_in_sql, database, _FILTERS)),
        "means": (
            lambda _: gpu.binned_statistic(table["carrier"], table["dep_delay"], "mean", None),
            lambda _: database.execute(means).fetchall(),
        ),
        "quantiles": (
            lambda _: gpu.quantile(table["dep_delay"], _QUANTILES),
            lambda _: compute.quantile(rows["dep_delay"], _QUANTILES),
        ),
        "filter": (
            lambda turn: table[table["dep_delay"] > turn % 10],
            lambda turn: rows.filter(compute.greater(rows["dep_delay"], turn % 10)),
        ),
        "take": (lambda _: table.take(seventh), lambda _: rows.take(seventh)),
        "put": (lambda _: gpu.put_table(rows), lambda _: database.execute(copy)),
        "fetch": (
            lambda _: arrow.table(table),
            lambda _: arrow.table(database.sql("FROM copied")),
        ),
    }


def _check(name: str, ours: Any, theirs: Any, rows: Any) -> None:
    if name == "brush":
        check_brush(ours, theirs)
        return
    if name == "means":
        means = dict(zip(ours[1], ours[0], strict=True))
        same = len(means) == len(theirs) and all(np.isclose(means[c], m) for c, m in theirs)
    elif name == "quantiles":
        same = np.allclose(ours, theirs)
    else:
        expected = theirs if name in ("filter", "take") else rows
        same = importlib.import_module("pyarrow").table(ours).equals(expected)
    require(same, f"a table's {name}")


def table_calls(setup: Setup) -> Iterator[Cell]:
    """The rows are drawn at random from the flights."""
    flights = read_flights()
    for count in _CPU_ROWS if setup.gpu.info().devices[0].id == "cpu" else _GPU_ROWS:
        rows = flights.take(np.random.default_rng(count).integers(0, len(flights), count))
        for name, (ours, peer) in _calls(setup.gpu, rows).items():
            _check(name, ours(0), peer(0), rows)
            yield Cell(
                f"floor/table/{count}/{name}", microseconds(ours), microseconds(peer), None, "us"
            )


TABLE_CALLS = {"floor/table": table_calls}
