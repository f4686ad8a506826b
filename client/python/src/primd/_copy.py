"""A memcpy's arguments."""

from dataclasses import dataclass

import numpy as np

from primd._dtypes import DType, element_type_of
from primd._errors import InvalidTypeError, OutOfBoundsError
from primd._exchange import Exchange, Step
from primd._operands import Operand, Shape, to_indices, to_integer
from primd.v1 import memcpy_pb2


@dataclass(frozen=True, eq=False)
class Ranges:
    source_offsets: Operand
    sizes: Operand

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        exchange.write(self.source_offsets, request.ranges.source_offsets)
        exchange.write(self.sizes, request.ranges.sizes)


@dataclass(frozen=True, eq=False)
class Items:
    indices: Operand | None
    destination_indices: Operand | None
    item_bytes: int | None

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        request.items.SetInParent()
        if self.indices is not None:
            exchange.write(self.indices, request.items.indices)
        if self.destination_indices is not None:
            exchange.write(self.destination_indices, request.items.destination_indices)
        if self.item_bytes is not None:
            request.items.item_bytes = to_integer("item_bytes", self.item_bytes, least=1)


@dataclass(frozen=True, eq=False)
class Rows:
    offsets: Operand
    indices: Operand
    offsets_dtype: DType | None

    def write(self, request: memcpy_pb2.MemcpyRequest, exchange: Exchange) -> None:
        exchange.write(self.offsets, request.rows.offsets)
        exchange.write(self.indices, request.rows.indices)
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
        return chosen.indices if chosen.destination_indices is None else None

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


def from_either_end(name: str, value: object, length: int | None) -> Operand:
    """Indices, with the negative ones counted from the end, if they and that end are known here."""
    indices = to_indices(name, value)
    if length is None or not isinstance(indices, np.ndarray) or indices.dtype.kind != "i":
        return indices
    least = int(indices.min(initial=0))
    if least < -length:
        raise OutOfBoundsError(f"{name} holds {least}, which is out of bounds for {length} items")
    return indices if least == 0 else np.where(indices < 0, indices + np.int64(length), indices)
