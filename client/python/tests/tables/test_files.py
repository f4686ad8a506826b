"""primctl reads tables as other programs write them."""

import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import flights
from daemons import PROGRAMS
from flights import primctl


@pytest.fixture
def put(daemon, gpu, name):
    def put(path, *flags):
        primctl(daemon, "put", path, "--table", "--name", name, "--replace", *flags)
        return pa.table(gpu.open_table(name))

    yield put
    for left in gpu.arrays(name):
        gpu.delete(left.name)


def needs_parquet(daemon, path):
    command = [PROGRAMS / "primctl", "--server", daemon.address, "scan", path]
    ran = subprocess.run(command, capture_output=True, check=False)
    if b"libduckdb" in ran.stderr:
        pytest.skip("this primctl reads no Parquet")


def test_flights_come_back_from_parquet(put, daemon, tmp_path):
    pyarrow.parquet.write_table(flights.load(), path := tmp_path / "flights", 50_000)
    needs_parquet(daemon, path)
    back = put(path)
    assert back.column_names == flights.load().column_names
    for name, given in zip(back.column_names, flights.load().columns, strict=True):
        plain = given.cast(pa.string()) if name == "origin" else given
        assert back[name].cast(plain.type).equals(plain), name


def test_flights_come_back_from_gzipped_csv(put, tmp_path):
    (path := tmp_path / "flights.csv.gz").write_bytes(gzip.compress(flights.as_csv(), 1))
    back = put(path)
    for name in ("dep_delay", "distance", "carrier", "time_hour"):
        given = flights.load()[name]
        assert back[name].cast(given.type).equals(given), name


@pytest.mark.parametrize("how", [{"orient": "records"}, {"orient": "records", "lines": True}])
def test_rows_of_json_are_a_table(put, tmp_path, how):
    rows = {"n": [2**53 + 1, None], "x": [0.5, 2], "text": ["é\n", None], "flag": [True, False]}
    pd.DataFrame(rows, dtype=object).to_json(path := tmp_path / "rows", **how)
    assert put(path).to_pydict() == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"data": [{"price": 1, "count": 200}]}', "it holds objects"),
        ('{"a": {"x": 1, "y": 2}, "b": {"y": 4, "x": 3}}', "other keys"),
        ("zip\n" + "10001\n" * 400 + "00501", "line 402: '00501' would lose its zeros"),
    ],
)
def test_what_would_change_its_meaning_is_refused(daemon, tmp_path, text, cause):
    (path := tmp_path / "file").write_text(text)
    assert cause in primctl(daemon, "put", path, "--table", "--name", "never", status=1)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"A": [1], "a": [2]}, "letter case"),
        ({"at": pa.array([1], pa.timestamp("ns", "UTC"))}, "nano"),
    ],
)
def test_so_is_parquet_that_would(daemon, tmp_path, columns, cause):
    pyarrow.parquet.write_table(pa.table(columns), path := tmp_path / "file")
    needs_parquet(daemon, path)
    assert cause in primctl(daemon, "put", path, "--table", "--name", "never", status=1)


def test_a_table_keeps_leading_zeros(put, tmp_path):
    (path := tmp_path / "t.csv").write_text("zip,n\n10001,0\n00501,10\n")
    assert put(path).to_pydict() == {"zip": ["10001", "00501"], "n": [0, 10]}


def test_an_npz_is_a_table(put, tmp_path):
    days = np.array(["2024-02-29", "NaT"], "M8[D]")
    np.savez_compressed(path := tmp_path / "arrays.npz", n=[1, 2], day=days)
    assert put(path).to_pydict() == {"n": [1, 2], "day": days.tolist()}


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_a_table_that_primctl_writes_reads_back(put, daemon, gpu, name, tmp_path, suffix):
    at = pa.array([1, None, 1_700_000_000_123], pa.timestamp("ms", "UTC"))
    given = pa.table({"n": [-1, None, 2**62], "at": at, "text": ['a,"b"\nc', None, "東京"]})
    gpu.put_table(given, name)
    primctl(daemon, "get", name, "-o", path := tmp_path / f"table.{suffix}")
    assert put(path).cast(given.schema).equals(given)


def test_labels_that_look_like_formulas_read_back(put, daemon, gpu, name, tmp_path):
    given = pa.table({"=name": ["-x", "'-x", "'x", "@y", "word", "it's"], "n": range(6)})
    gpu.put_table(given, name)
    primctl(daemon, "get", name, "-o", path := tmp_path / "table.csv")
    assert path.read_text().startswith("'=name,n\n'-x,0\n")
    assert put(path).cast(given.schema).equals(given)


def test_a_column_is_counted_by_label_and_filtered_by_date(put, daemon, name, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "day,sky\n2024-01-01,=sun\n2024-02-01,rain\n2024-03-01,=sun\n"
    )
    put(path)
    counted = ("histogram", f"@{name}:sky", "--where", f"@{name}:day[2024-02-01,]")
    primctl(daemon, *counted, "-o", out := tmp_path / "counts.csv")
    assert out.read_text().splitlines()[1:] == ["'=sun,1", "rain,1"]
    assert json.loads(primctl(daemon, *counted, "--json"))["labels"] == ["=sun", "rain"]


def test_a_container_is_never_taken_for_raw_elements(daemon, tmp_path):
    np.savez(tmp_path / "a.npz", x=[1.5])
    (tmp_path / "a.zst").write_bytes(b"\x28\xb5\x2f\xfd1234")
    assert "not u8" in primctl(daemon, "scan", tmp_path / "a.npz", "--dtype", "u8", status=1)
    assert "zstdcat" in primctl(daemon, "scan", tmp_path / "a.zst", "--dtype", "u8", status=1)


@pytest.mark.parametrize(("bins", "most_mebibytes"), [("2", 200), ("4000000", 300)])
def test_text_is_read_and_written_as_a_stream(daemon, tmp_path, bins, most_mebibytes):
    (path := tmp_path / "long.csv").write_bytes(b"n\n" + b"1\n7\n" * 5_000_000)
    command = [PROGRAMS / "primctl", "histogram", path, "--bins", bins, "-o", tmp_path / "out.csv"]
    # From a small process, since a child's peak starts at its parent's size.
    measure = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    environment = os.environ | {"PRIMD_SERVER": daemon.address}
    kibibytes = subprocess.check_output([sys.executable, "-c", measure, *command], env=environment)
    assert int(kibibytes) < most_mebibytes << 10
    with (tmp_path / "out.csv").open() as out:
        assert sum(line.endswith(",5000000\n") for line in out) == 2
