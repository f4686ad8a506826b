"""A scan's arguments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from primd._dtypes import DType, is_integer
from primd._errors import InvalidValueError
from primd._exchange import Places, Results, Step, is_among
from primd._inputs import check_no_nulls_become
from primd._native import Connection, Request, View
from primd._operands import Host, Operand, Shape, check_aligned, typed_like
from primd._tables.values import holds_times

Operator: TypeAlias = Literal["sum", "product", "min", "max", "and", "or", "xor"]

# Numbered as on the wire.
OPERATORS = {"sum": 1, "product": 4, "min": 2, "max": 3, "and": 5, "or": 6, "xor": 7}


class Carry:
    """Joins scans: each that is given it continues from the one before, with no loss of accuracy.

    They must agree in operator, result type and direction. A scan that fails leaves it as it was.
    It can be copied and pickled, and is for one scan at a time.
    """

    def __init__(self) -> None:
        self._state = b""


@dataclass(slots=True, eq=False)
class Scan(Step):
    in_place = "input"

    input: Operand
    op: int
    dtype: DType | None = None
    exclusive: bool = False
    reverse: bool = False
    skip_nan: bool = False
    include_total: bool = False
    initial: int | float | None = None
    offsets: Operand | None = None
    keys: Operand | None = None
    axis: int | None = None
    carry: Carry | None = None
    # The daemon saturates a float that an integer type cannot hold, where NumPy may wrap.
    casts_as_numpy: bool = False

    def __post_init__(self) -> None:
        if (self.offsets is not None) + (self.keys is not None) + (self.axis is not None) > 1:
            raise InvalidValueError("a scan may have only one of offsets, keys and axis")
        if self.keys is not None:
            check_aligned("keys", self.keys, self.input.shape)

    def output_shape(self) -> Shape | None:
        if self.input.shape is None:
            return None
        if self.axis is not None:
            return self.input.shape or (1,)
        return (math.prod(self.input.shape) + self.include_total,)

    def prepared(self, written: Sequence[Host]) -> Self:
        values, dtype = self.input, self.dtype
        if not self.casts_as_numpy or not isinstance(values, np.ndarray) or dtype is None:
            return self
        if is_integer(values.dtype) or not is_integer(dtype):
            return self
        if is_among(values, written):
            raise InvalidValueError(
                "cumsum converts floats to integers on the host, before an earlier step has "
                "written them; pass that step's result, or call scan",
                reason="OVERLAP",
            )
        return replace(self, input=values.astype(dtype))

    def like(self) -> View | None:
        column = typed_like(self.input)
        return column if column and holds_times(column) and self.dtype is None else None

    def converts(self, field: str, place: Host) -> bool:
        return field == "output" and self.dtype is not None and self.dtype != place.dtype

    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        return connection.scan(self, places, chain)

    def conclude(self, results: Results) -> None:
        if self.carry is not None:
            self.carry._state = results.pop("carry")


def check_nulls(a: object, scan: Scan) -> None:
    if isinstance(scan.input, np.ndarray) and scan.dtype is not None and not scan.skip_nan:
        check_no_nulls_become("a", a, scan.input, scan.dtype)


def check_pandas_would_agree(a: object, values: Host, axis: int | None) -> None:
    """`numpy.cumsum` leaves a pandas object to its own method, which has other rules."""
    if not type(a).__module__.startswith("pandas") or not hasattr(a, "cumsum"):
        return
    if values.ndim > 1 and axis is None:
        raise InvalidValueError("pandas sums down columns and NumPy flattens; give an axis")
    if np.isnan(values).any():
        raise InvalidValueError(
            "pandas skips missing values and NumPy propagates them; pass to_numpy() to propagate, "
            "or call scan with skip_nan=True"
        )
