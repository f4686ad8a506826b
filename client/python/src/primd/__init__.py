"""Scans, histograms and batched copies on a primd daemon, with NumPy's interface.

For example:

    with primd.connect() as gpu:
        counts, edges = gpu.histogram(samples, bins=100)
"""

import importlib
from typing import Any

from primd import _pickling  # noqa: F401  (It registers itself.)
from primd._accumulator import Accumulator
from primd._array import Array
from primd._bins import EdgeBins, EvenBins, IntegerBins, LogBins
from primd._call_settings import deadline, executions, progress, trace
from primd._chain import Chain, Pending
from primd._client import Client
from primd._connect import connect
from primd._errors import (
    AxisError,
    BehindError,
    CancelledError,
    ClosedError,
    DeadlineExceededError,
    Error,
    InvalidTypeError,
    InvalidValueError,
    NameTakenError,
    NoColumnError,
    NotFoundError,
    OutOfBoundsError,
    PreconditionError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    VersionChangedError,
)
from primd._filters import Filter
from primd._future import Future
from primd._info import ArrayInfo, Device, Execution, Limits, ServerInfo
from primd._programs import serve
from primd._result import Histogram
from primd._scan import Carry
from primd._tables.table import Schema, Table
from primd._tls import Tls

__all__ = [
    "Accumulator",
    "Array",
    "ArrayInfo",
    "AxisError",
    "BehindError",
    "CancelledError",
    "Carry",
    "Chain",
    "Client",
    "ClosedError",
    "DeadlineExceededError",
    "Device",
    "EdgeBins",
    "Error",
    "EvenBins",
    "Execution",
    "Filter",
    "Future",
    "Histogram",
    "IntegerBins",
    "InvalidTypeError",
    "InvalidValueError",
    "Limits",
    "LogBins",
    "NameTakenError",
    "NoColumnError",
    "NotFoundError",
    "OutOfBoundsError",
    "Pending",
    "PreconditionError",
    "ResourceExhaustedError",
    "Schema",
    "ServerInfo",
    "Table",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "VersionChangedError",
    "connect",
    "deadline",
    "executions",
    "progress",
    "serve",
    "trace",
]


def __getattr__(name: str) -> Any:
    if name == "dask":  # It is imported only when it is asked for, since Dask is optional.
        return importlib.import_module("primd.dask")
    raise AttributeError(f"module 'primd' has no attribute {name!r}")
