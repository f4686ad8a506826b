"""A memcpy's arguments."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from primd._dtypes import DType, element_type_of
from primd._errors import InvalidTypeError, OutOfBoundsError
from primd._exchange import Exchange, Step
from primd._operands import Operand, Shape, to_indices, to_integer
from primd.v1 import memcpy_pb2, operand_pb2


@dataclass(frozen=True, eq=False)
class Indices:
    """Negative ones count from the end, if they and that end are known here when they are sent."""

    name: str
    values: Operand
    length: int | None

    @classmethod
    def of(cls, name: str, values: object, length: int | None) -> Self:
        return cls(name, to_indices(name, values), length)

    def write(self, message: operand_pb2.Operand, exchange: Exchange) -> None:
        values, length = self.values, self.length
        if length is not None and isinstance(values, np.ndarray) and values.dtype.kind == "i":
            least = 0 if exchange.is_written(values) else int(values.min(initial=0))
            if least < -length:
                raise OutOfBoundsError(
                    f"{self.name} holds {least}, which is out of bounds for {length} items"
                )
            if least < 0:
                values = np.where(values < 0, values + np.int64(length), values)
        exchange.write(values, message)


@dataclass(frozen=True, eq=False)
class Ranges:
    source_offsets: Operand
    sizes: Operand

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        exchange.write(self.source_offsets, request.ranges.source_offsets)
        exchange.write(self.sizes, request.ranges.sizes)


@dataclass(frozen=True, eq=False)
class Items:
    indices: Indices | None
    destination_indices: Indices | None
    item_bytes: int | None

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        request.items.SetInParent()
        if self.indices is not None:
            self.indices.write(request.items.indices, exchange)
        if self.destination_indices is not None:
            self.destination_indices.write(request.items.destination_indices, exchange)
        if self.item_bytes is not None:
            request.items.item_bytes = to_integer("item_bytes", self.item_bytes, least=1)


@dataclass(frozen=True, eq=False)
class Rows:
    offsets: Operand
    indices: Indices
    offsets_dtype: DType | None

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        exchange.write(self.offsets, request.rows.offsets)
        self.indices.write(request.rows.indices, exchange)
        if self.offsets_dtype is not None:
            request.offsets_type = element_type_of(self.offsets_dtype)


@dataclass(frozen=True, eq=False)
class Copy(Step):
    kind = "memcpy"
    request_type = memcpy_pb2.MemcpyRequest

    source: Operand
    selection: Ranges | Items | Rows
    destination: Operand | None = None
    destination_offsets: Operand | None = None
    dtype: DType | None = None

    def __post_init__(self) -> None:
        for array in (self.source, self.destination):
            if isinstance(array, np.ndarray) and not array.dtype.isnative and self.by_bytes():
                raise InvalidTypeError(
                    f"an array of {array.dtype.str} is byte-swapped on its way, so its bytes "
                    "cannot be addressed; pass its view('uint8'), or convert it with astype"
                )

    def by_bytes(self) -> bool:
        """Whether it can cut through elements, or take them as another type."""
        chosen = self.selection
        if isinstance(chosen, Ranges) or (isinstance(chosen, Items) and chosen.item_bytes):
            return True
        return self.destination_offsets is not None or self.dtype is not None

    def gathered_indices(self) -> Operand | None:
        """The indices, if the output is `source[indices]`."""
        chosen = self.selection
        if not isinstance(chosen, Items) or self.by_bytes() or self.destination is not None:
            return None
        if chosen.indices is None or chosen.destination_indices is not None:
            return None
        return chosen.indices.values

    def output_shape(self) -> Shape | None:
        if self.destination is not None:
            return self.destination.shape
        indices = self.gathered_indices()
        if indices is None or indices.shape is None or self.source.shape is None:
            return None
        return (indices.shape or (1,)) + self.source.shape[1:]

    def has_destination(self, field: str) -> bool:
        return field == "output" and self.destination is not None

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        exchange.write(self.source, request.source)
        self.selection.write(request, exchange)
        if self.destination is not None:
            exchange.write(self.destination, request.destination, in_place=True)
        if self.destination_offsets is not None:
            exchange.write(self.destination_offsets, request.destination_offsets)
        if self.dtype is not None:
            request.result_type = element_type_of(self.dtype)
