"""nycflights13, by Hadley Wickham (CC0), with a column of each kind that it lacks."""

import functools
import importlib.metadata
import os
import subprocess
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

from daemons import PROGRAMS


@functools.cache
def as_csv():
    try:
        package = importlib.metadata.distribution("nycflights13")
    except ModuleNotFoundError:
        pytest.skip("nycflights13 is not installed")
    with zipfile.ZipFile(package.locate_file("nycflights13/data/flights.csv.zip")) as archive:
        return archive.read("flights.csv")


@functools.cache
def load():
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    table = pyarrow.csv.read_csv(pa.py_buffer(as_csv()), convert_options=options)
    local = table["time_hour"].cast(pa.timestamp("us", "America/New_York"))
    more = {
        "time_hour": local,
        "date": local.cast(pa.date32()),
        "origin": table["origin"].dictionary_encode(),
        "late": pc.greater(table["arr_delay"], 15),
        "aloft": pc.multiply(table["air_time"], 60_000).cast(pa.duration("ms")),
        "speed": pc.divide(table["distance"].cast(pa.float32()), table["air_time"]),
    }
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more)


def rows_of(kept):
    return np.flatnonzero(kept).numpy().tolist()


def primctl(daemon, *words, status=0):
    """Returns what it printed or, if it is to fail, its error."""
    ran = subprocess.run(
        [PROGRAMS / "primctl", *words],
        env=os.environ | {"PRIMD_SERVER": daemon.address},
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == status, ran.stderr
    return ran.stderr if status else ran.stdout
