"""Filters and statistics of a table equal DuckDB's."""

import datetime
import functools
import operator

import numpy as np
import pyarrow as pa
import pytest

import primd

import flights
from flights import rows_of

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
EQUALITIES = {"=": operator.eq, "!=": operator.ne}
ORDERED = ["dep_delay", "distance", "speed", "date", "time_hour", "aloft", "dest"]
LABELLED = ["carrier", "origin", "tailnum", "late", "month"]


@pytest.fixture(scope="module")
def table(gpu):
    return gpu.put_table(flights.load().append_column("row", [np.arange(len(flights.load()))]))


@pytest.fixture(scope="module")
def sql():
    database = pytest.importorskip("duckdb").connect()
    given = flights.load().append_column("row", [np.arange(len(flights.load()))])
    database.from_arrow(given).create("flights")
    return lambda query, values: database.execute(query, values).fetchall()


class Brushes:
    """Random filters on some columns, and the same in SQL."""

    def __init__(self, table, seed):
        self._rng = np.random.default_rng(seed)
        names = [*self._rng.choice(ORDERED, 2, replace=False), self._rng.choice(LABELLED)]
        self._each = {str(name): self._random(table[str(name)], str(name)) for name in names}
        self.filters = {name: each[0] for name, each in self._each.items()}
        self.all = functools.reduce(operator.and_, self.filters.values())

    def where(self, but=None):
        kept = [each for name, each in self._each.items() if name != but]
        return " AND ".join(each[1] for each in kept), [v for each in kept for v in each[2]]

    def _random(self, column, name):
        present = flights.load()[name].drop_null()
        values = present.take(self._rng.integers(len(present), size=6)).to_pylist()
        match self._rng.integers(5):
            case 0 if name in ORDERED:
                lo, hi = min(values), max(values)
                return column.between(lo, hi), f"{name} BETWEEN ? AND ?", [lo, hi]
            case 1:
                text = f"({name} IS NULL OR {name} != ?)"
                return column.isnull() | (column != values[0]), text, values[:1]
            case 2 | 3 if name in LABELLED:
                return column.isin(values), f"{name} IN ({', '.join('?' * 6)})", values
        ways = COMPARISONS if name in ORDERED else EQUALITIES
        sign = self._rng.choice(list(ways))
        return ways[sign](column, values[0]), f"{name} {sign} ?", values[:1]


@pytest.mark.parametrize("seed", range(25))
def test_linked_histograms_equal_duckdbs(table, sql, seed):
    brushes = Brushes(table, seed)
    bins = {"dep_delay": 40, "date": 12, "carrier": None, "origin": None, "month": None}
    found, whole = table.crossfilter(bins, brushes.filters), table.crossfilter(bins)
    for name, histogram in found.items():
        np.testing.assert_array_equal(histogram.edges, whole[name].edges)
        where, values = brushes.where(but=name)
        counts = dict(sql(f"SELECT {name}, count(*) FROM flights WHERE {where} GROUP BY 1", values))
        assert histogram.flow.tolist() == [0, 0, counts.pop(None, 0)]
        if histogram.categories is not None:
            expected = [counts.pop(label, 0) for label in histogram.categories]
            assert not counts
        else:
            keys = np.array(list(counts), histogram.edges.dtype).astype(float)
            expected, _ = np.histogram(
                keys, histogram.edges.astype(float), weights=[*counts.values()]
            )
        np.testing.assert_array_equal(histogram.counts, expected, name)


@pytest.mark.parametrize("seed", range(25, 40))
def test_means_quantiles_and_rows_equal_duckdbs(gpu, table, sql, seed):
    brushes, delay = Brushes(table, seed), table["arr_delay"]
    where, values = brushes.where()

    means, carriers = gpu.binned_statistic(table["carrier"], delay, "mean", where=brushes.all)
    expected = dict(
        sql(f"SELECT carrier, avg(arr_delay) FROM flights WHERE {where} GROUP BY 1", values)
    )
    np.testing.assert_allclose(means, np.array([*map(expected.get, carriers)], float), 1e-12)

    q = [0, 0.1, 0.5, 0.99]
    [(expected,)] = sql(f"SELECT quantile_cont(arr_delay, {q}) FROM flights WHERE {where}", values)
    np.testing.assert_allclose(gpu.quantile(delay, q, where=brushes.all), expected or np.nan, 1e-12)

    rows = [row for (row,) in sql(f"SELECT row FROM flights WHERE {where} ORDER BY row", values)]
    selected = pa.table(table[brushes.all])
    assert selected["row"].to_pylist() == rows
    given = flights.load().take(pa.array(rows, pa.int64()))
    assert selected.drop_columns(["row", "origin"]).equals(given.drop_columns("origin"))
    assert selected["origin"].cast(pa.string()).equals(given["origin"].cast(pa.string()))


def test_a_null_passes_no_comparison(gpu):
    column = gpu.put_table({"x": pa.array([1, None, 3], pa.int8())})["x"]
    for kept, rows in ((column < 9, [0, 2]), (column != 1, [2]), (~(column == 1), [1, 2])):
        assert rows_of(kept) == rows
    assert (np.sum(column), np.mean(column), np.min(column), np.median(column)) == (4, 2, 1, 2)


def test_nor_does_it_as_a_ufunc(gpu):
    column = gpu.put_table({"x": [2**60 + 1, None, 3]})["x"]
    assert np.not_equal(column, 3).tolist() == [True, False, False]
    assert (np.array([2**60, 0, 3]) != column).tolist() == [True, False, False]
    assert np.less(2**60, column).tolist() == [True, False, False]
    assert np.isnan(np.sqrt(column[1:])).tolist() == [True, False]
    with pytest.raises(primd.InvalidValueError, match="nulls"):
        np.logical_and(column, True)


def test_nor_does_it_between_columns(gpu):
    table = gpu.put_table({"n": [2**60 + 1, None, 3], "m": [2**60, 2, None], "s": ["a", None, "b"]})
    assert (table["n"] != table["m"]).tolist() == [True, False, False]
    assert (table["s"] <= table["s"]).tolist() == [True, False, True]
    assert (table["n"] != np.array([0, 0, 3])).tolist() == [True, False, False]


@pytest.mark.parametrize("function", [np.any, np.argmax, np.count_nonzero, np.ptp])
def test_numpy_never_takes_a_null_for_a_value(gpu, function):
    column = gpu.put_table({"x": [0, None, 0]})["x"]
    with pytest.raises(primd.InvalidValueError, match=r"it\[~it.isnull\(\)\]"):
        function(column)
    assert function(column[~column.isnull()]) == 0


def test_the_extreme_of_no_times_is_null(gpu):
    column = gpu.put_table({"x": pa.array([None, 7, 3], pa.date32())})["x"]
    for op, last in (("max", 7), ("min", 3)):
        found = pa.array(gpu.scan(column, op, skip_nan=True))
        assert found.equals(pa.array([None, 7, last], pa.date32()))


def test_no_bin_is_narrower_than_a_unit_of_time(gpu):
    column = gpu.put_table({"x": np.array([0, 1, 2], "M8[D]")})["x"]
    assert gpu.histogram(column)[0].tolist() == [1, 2]
    assert gpu.histogram(column[:1])[0].tolist() == [1]


def test_pending_times_need_a_range(gpu):
    column, chain = gpu.put_table({"x": np.ones(4, "m8[s]")})["x"], gpu.chain()
    with pytest.raises(primd.InvalidValueError, match="give one"):
        chain.count(chain.scan(column), 2)
    counted = chain.count(chain.scan(column), primd.EvenBins(2, ("1s", "5s")))
    assert chain.run(counted.counts)[0].tolist() == [2, 2]


def test_a_scan_of_nulls_needs_skip_nan(gpu):
    column = gpu.put_table({"x": [1, None, 3]})["x"]
    with pytest.raises(primd.InvalidValueError, match=r"gpu\.scan with skip_nan=True"):
        np.cumsum(column)
    assert np.asarray(gpu.scan(column, skip_nan=True)).tolist() == [1, 1, 4]


def test_bounds_may_have_any_unit_or_zone(gpu):
    times = pa.array([0, 1, 2], pa.timestamp("s", "+01:00"))
    table = gpu.put_table({"at": times, "took": times.view(pa.duration("s"))})
    half = datetime.datetime(1970, 1, 1, 0, 0, 0, 500_000, datetime.UTC)
    for kept in (
        table["at"] > half,
        table["at"] >= np.datetime64(1, "ns"),
        table["at"] >= "1970-01-01T01:00:01",
        (table["took"] < datetime.timedelta.max) & (table["took"] > datetime.timedelta()),
        table["took"] >= np.timedelta64(1, "ms"),
        table["took"].between(datetime.timedelta(seconds=1), "1h"),
    ):
        assert rows_of(kept) == [1, 2]
    with pytest.raises(primd.InvalidTypeError, match="give a date"):
        table["at"].between(0, 1)


def test_copies_carry_types_and_nulls(gpu):
    table = gpu.put_table({"n": [1, None, 3], "text": ["a", "b", None]})
    assert pa.table(table.take([2, 1, -3])).to_pydict() == {
        "n": [3, None, 1],
        "text": [None, "b", "a"],
    }
    assert pa.array(table["n"][table["text"] == "b"]).to_pylist() == [None]
    assert gpu.take(table["text"], [2, 0]).numpy().tolist() == [None, "a"]
    with pytest.raises(primd.Error, match="column"):
        table["n"][0] = 5
