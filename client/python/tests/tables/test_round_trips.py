"""What goes in comes back, with its types and its nulls."""

import datetime
import pickle
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import primd

import flights
from flights import rows_of

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
TIMES = [pa.timestamp("ns"), pa.timestamp("s", "Asia/Kolkata"), pa.duration("us"), pa.date32()]
TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
TYPES = [*INTEGERS, pa.float16(), pa.float32(), pa.float64(), pa.bool_(), *TIMES, *TEXTS]


def random_column(rng, kind, rows, nulls):
    mask = rng.random(rows) < nulls
    if kind in TEXTS:
        words = np.array(["", "a", "東京", "a label that is too long for a view", "\0"], object)
        return pa.array(words[rng.integers(5, size=rows)], mask=mask).cast(kind)
    if kind == pa.bool_():
        return pa.array(rng.random(rows) < 0.5, mask=mask)
    if pa.types.is_floating(kind):
        return pa.array(rng.normal(size=rows).astype(kind.to_pandas_dtype()), mask=mask)
    limits = np.iinfo(f"i{kind.byte_width}")
    values = rng.choice(np.array([limits.min, -1, 0, 1, limits.max], limits.dtype), rows)
    return pa.array(values, mask=mask).view(kind)


def assert_equal(resident, given):
    back = pa.table(resident)
    back.validate(full=True)
    assert back.schema == given.schema
    for name in given.column_names:
        if pa.types.is_dictionary(given[name].type):
            assert back[name].to_pylist() == given[name].to_pylist(), name
        else:
            assert back[name].equals(given[name]), name


@pytest.mark.parametrize("rows", [0, 1, 9, 3000])
@pytest.mark.parametrize("nulls", [0, 0.3, 1])
def test_every_type_comes_back_from_sliced_chunks(small, rng, rows, nulls):
    def chunked(kind):
        cut = rng.integers(rows + 1)
        chunks = [random_column(rng, kind, n + 11, nulls).slice(3, n) for n in (cut, 0, rows - cut)]
        return pa.chunked_array(chunks)

    given = pa.table({str(kind): chunked(kind) for kind in TYPES})
    columns = dict(zip(given.column_names, given.columns, strict=True))
    for data in (given, given.to_reader(700), columns):
        table = small.put_table(data)
        assert (len(table), table.columns) == (rows, given.column_names)
        assert_equal(table, given)
        assert_equal(table[1:-2], given.slice(1, max(rows - 3, 0)))
        table.delete()


@pytest.mark.parametrize("kind", INTEGERS[:2] + INTEGERS[4:6])
def test_a_null_stays_apart_from_every_value_of_its_type(gpu, kind):
    limits = np.iinfo(kind.to_pandas_dtype())
    batches = [[None, 1], range(limits.min, limits.max + 1), [None]]
    given = pa.table({"x": pa.chunked_array(batches, kind)})
    for data in (given, given.to_reader()):
        table = gpu.put_table(data)
        assert_equal(table, given)
        assert rows_of(table["x"].isnull()) == [0, len(given) - 1]


def test_nan_stays_apart_from_null(gpu):
    column = gpu.put_table({"x": pa.array([np.nan, None, 1.0])})["x"]
    assert pa.array(column).is_null().to_pylist() == [False, True, False]
    assert np.asarray(column.isnull()).tolist() == [True, True, False]


def test_chunks_may_have_different_dictionaries(gpu):
    def chunk(indices, labels):
        return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), pa.array(labels))

    chunks = [chunk([0, 1, None], ["a", "b"]), chunk([2, 0, 1, 3], ["c", "b", "a", None]).slice(1)]
    given = pa.table({"x": pa.chunked_array(chunks)})
    table = gpu.put_table(given)
    assert_equal(table, given)
    counted = table.crossfilter({"x": None})["x"]
    assert dict(zip(counted.categories, counted.counts, strict=True)) == {"a": 1, "b": 2, "c": 1}


@pytest.mark.parametrize("labels", [300, 70_000, 1_200_000])
def test_any_number_of_different_strings_comes_back(gpu, labels):
    given = pa.table({"x": pa.array(np.arange(2 * labels) % labels).cast(pa.string())})
    table = gpu.put_table(given.to_reader(50_000))
    assert_equal(table, given)
    assert rows_of(table["x"] == "299") == [299, 299 + labels]


def test_flights_come_back_to_pyarrow(gpu):
    assert_equal(gpu.put_table(flights.load()), flights.load())


def test_flights_come_back_to_pandas(gpu):
    frame = flights.load().to_pandas()
    pd.testing.assert_frame_equal(pa.table(gpu.put_table(frame)).to_pandas(), frame)


def test_flights_come_back_to_polars(gpu):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(flights.load())
    back = polars.DataFrame(gpu.put_table(frame))
    assert back.schema == frame.schema
    assert back.equals(frame)


def test_pandas_keeps_its_index_and_its_own_types(gpu):
    size = pd.Categorical(["s", None, "l"], ["s", "m", "l"], ordered=True)
    frame = pd.DataFrame({"n": pd.array([2**53 + 1, None, 3]), "size": size}, ["x", "y", "z"])
    table = gpu.put_table(frame)
    pd.testing.assert_frame_equal(pa.table(table).to_pandas(), frame)
    assert rows_of(table["size"] > "s") == [2]


def test_an_index_that_is_a_range_follows_its_rows(gpu):
    frame = pd.DataFrame({"n": [30, 10, 20]}, pd.RangeIndex(2020, 2023, name="year"))
    back = pa.table(gpu.put_table(frame).take([1, 2, 0])).to_pandas()
    assert back.n.to_dict() == {2021: 10, 2022: 20, 2020: 30}


def test_ordered_chunks_must_agree(gpu):
    kind = pa.dictionary(pa.int32(), pa.string(), ordered=True)
    chunks = [pa.array(labels, kind) for labels in (["lo", "hi"], ["lo", "mid", "hi"])]
    with pytest.raises(primd.InvalidValueError, match="one dictionary"):
        gpu.put_table({"x": pa.chunked_array(chunks)})


def test_a_list_of_times_keeps_its_zone_and_never_wraps(gpu):
    at = datetime.datetime(2024, 1, 1, 0, 30, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
    table = gpu.put_table({"at": [at], "kind": pd.Categorical(["a"])})
    assert rows_of(table["at"] >= datetime.date(2024, 1, 1)) == [0]
    for times in ([datetime.timedelta.max], [pd.Timestamp(1), datetime.datetime.max]):
        with pytest.raises(primd.InvalidValueError):
            gpu.put_table({"x": times})
    with pytest.raises(primd.InvalidTypeError, match="to_pandas"):
        pd.DataFrame(table)


def test_a_dict_takes_lists_and_numpys_arrays(gpu):
    day = datetime.date(2024, 2, 29)
    columns = {
        "n": [2**53 + 1, None],
        "masked": np.ma.array([1, 2], np.int8, mask=[True, False]),
        "day": np.array([day, "NaT"], "M8[D]"),
        "text": np.array(["a", "bc"]),
        "resident": gpu.put(np.array([0.5, 1.5])),
    }
    assert pa.table(gpu.put_table(columns)).to_pydict() == {
        "n": [2**53 + 1, None],
        "masked": [None, 2],
        "day": [day, None],
        "text": ["a", "bc"],
        "resident": [0.5, 1.5],
    }


@pytest.mark.parametrize("values", [[[1]], [{"a": 1}], [b"x"], [datetime.time(1)]])
def test_a_column_of_another_type_is_refused_by_name(gpu, values):
    with pytest.raises(primd.InvalidTypeError, match="awkward"):
        gpu.put_table(pa.table({"fine": [1], "awkward": values}))


def test_a_stream_that_fails_publishes_nothing(gpu, name):
    def batches():
        yield pa.record_batch({"x": [1]})
        raise OSError("the disk is gone")

    with pytest.raises(primd.Error, match="the disk is gone"):
        gpu.put_table(
            pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()), name
        )
    assert gpu.arrays(name) == []


def test_a_name_changes_all_columns_at_once(gpu, daemon, name):
    gpu.put_table({"a": [1], "b": ["x"]}, name)
    with primd.connect(daemon.address) as other:
        old = other.open_table(name)
        with pytest.raises(primd.Error, match="if_taken"):
            gpu.put_table({"a": [2]}, name)
        gpu.put_table({"a": [2], "b": ["y"]}, name, if_taken="replace")
        assert pa.table(old).to_pylist() == [{"a": 1, "b": "x"}]
        assert pa.table(other.open_table(name)).to_pylist() == [{"a": 2, "b": "y"}]
    gpu.delete(name)


def test_a_pickle_refers_to_the_same_rows(gpu):
    table = gpu.put_table({"n": [1, None, 3], "text": ["a", "b", None]})
    rows, column = pickle.loads(pickle.dumps((table[1:], table["text"][:2])))
    assert pa.table(rows).to_pydict() == {"n": [None, 3], "text": ["b", None]}
    assert column.numpy().tolist() == ["a", "b"]


def test_what_a_table_shows_stays_text(gpu):
    table = gpu.put_table({"<b>": ["<script>alert(1)</script>", "\x1b[2J", None]})
    assert "\x1b" not in repr(table)
    assert "null" in repr(table)
    assert "&lt;script&gt;" in table._repr_html_()
    assert "<b>" not in table._repr_html_()
