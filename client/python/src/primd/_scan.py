"""A scan's arguments."""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from primd._dtypes import DType, element_type_of, is_integer
from primd._errors import InvalidValueError
from primd._exchange import Exchange, Results, Step
from primd._operands import Host, Number, Operand, Shape, check_aligned, write_number
from primd.v1 import scan_pb2

Operator: TypeAlias = Literal["sum", "product", "min", "max", "and", "or", "xor"]

OPERATORS = {
    "sum": scan_pb2.SCAN_OP_SUM,
    "product": scan_pb2.SCAN_OP_PRODUCT,
    "min": scan_pb2.SCAN_OP_MIN,
    "max": scan_pb2.SCAN_OP_MAX,
    "and": scan_pb2.SCAN_OP_AND,
    "or": scan_pb2.SCAN_OP_OR,
    "xor": scan_pb2.SCAN_OP_XOR,
}


class Carry:
    """Joins scans: each that is given it continues from the one before, with no loss of accuracy.

    They must agree in operator, result type and direction. A scan that fails leaves it as it was.
    It can be copied and pickled, and is for one scan at a time.
    """

    def __init__(self) -> None:
        self._state = b""


@dataclass(frozen=True, eq=False)
class Scan(Step):
    kind = "scan"
    request_type = scan_pb2.ScanRequest

    input: Operand
    op: scan_pb2.ScanOp
    dtype: DType | None = None
    exclusive: bool = False
    reverse: bool = False
    skip_nan: bool = False
    include_total: bool = False
    initial: Number | None = None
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

    def cast(self) -> "Scan":
        """This scan, with its input converted now if that must happen on the host."""
        values, dtype = self.input, self.dtype
        if not self.casts_as_numpy or not isinstance(values, np.ndarray) or dtype is None:
            return self
        if is_integer(values.dtype) or not is_integer(dtype):
            return self
        return replace(self, input=values.astype(dtype))

    def converts(self, field: str, place: Host) -> bool:
        return field == "output" and self.dtype is not None and self.dtype != place.dtype

    def write(self, request: scan_pb2.ScanRequest, exchange: Exchange) -> None:
        values = self.cast().input
        converted = values is not self.input
        if converted and isinstance(self.input, np.ndarray) and exchange.is_written(self.input):
            raise InvalidValueError(
                "cumsum converts floats to integers on the host, before an earlier step has "
                "written them; pass that step's result, or call scan",
                reason="OVERLAP",
            )
        exchange.write(values, request.input, in_place=True)
        request.op = self.op
        request.exclusive = self.exclusive
        request.reverse = self.reverse
        request.skip_nan = self.skip_nan
        request.include_total = self.include_total
        if self.dtype is not None:
            request.result_type = element_type_of(self.dtype)
        if self.initial is not None:
            write_number("initial", self.initial, request.initial)
        if self.offsets is not None:
            exchange.write(self.offsets, request.offsets)
        if self.keys is not None:
            exchange.write(self.keys, request.keys)
        if self.axis is not None:
            request.axis = self.axis
        if self.carry is not None:
            request.carry = self.carry._state
            request.return_carry = True

    def conclude(self, response: scan_pb2.ScanResponse, exchange: Exchange) -> Results:
        if self.carry is not None:
            self.carry._state = response.carry
        return {}
