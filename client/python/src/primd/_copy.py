"""A memcpy's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from primd._dtypes import DType
from primd._errors import InvalidTypeError, OutOfBoundsError
from primd._exchange import Places, Results, Step, is_among
from primd._native import Connection, Request, View
from primd._operands import Host, Operand, Shape, to_indices, typed_like


@dataclass(slots=True, eq=False)
class Indices:
    """Negative ones count from the end, if they and that end are known here when they are sent."""

    name: str
    values: Operand
    length: int | None

    @classmethod
    def of(cls, name: str, values: object, length: int | None) -> Self:
        return cls(name, to_indices(name, values), length)

    def from_start(self, written: Sequence[Host]) -> Self:
        values, length = self.values, self.length
        if length is None or not isinstance(values, np.ndarray) or values.dtype.kind != "i":
            return self
        least = 0 if is_among(values, written) else int(values.min(initial=0))
        if least < -length:
            raise OutOfBoundsError(
                f"{self.name} holds {least}, which is out of bounds for {length} items"
            )
        if least >= 0:
            return self
        return replace(self, values=np.where(values < 0, values + np.int64(length), values))


@dataclass(slots=True, eq=False)
class Ranges:
    source_offsets: Operand
    sizes: Operand

    def from_start(self, written: Sequence[Host]) -> "Ranges":
        return self


@dataclass(slots=True, eq=False)
class Items:
    indices: Indices | None
    destination_indices: Indices | None
    item_bytes: int | None

    def from_start(self, written: Sequence[Host]) -> "Items":
        indices = self.indices and self.indices.from_start(written)
        places = self.destination_indices and self.destination_indices.from_start(written)
        same = indices is self.indices and places is self.destination_indices
        return self if same else Items(indices, places, self.item_bytes)


@dataclass(slots=True, eq=False)
class Rows:
    offsets: Operand
    indices: Indices

    def from_start(self, written: Sequence[Host]) -> "Rows":
        indices = self.indices.from_start(written)
        return self if indices is self.indices else Rows(self.offsets, indices)


@dataclass(slots=True, eq=False)
class Copy(Step):
    in_place = "destination"

    source: Operand
    selection: Ranges | Items | Rows
    destination: Operand | None = None
    destination_offsets: Operand | None = None
    dtype: DType | None = None
    offsets_dtype: DType | None = None
    unique: bool = False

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

    def like(self) -> View | None:
        column = typed_like(self.source)
        return column if column and self.dtype in (None, column.dtype) else None

    def has_destination(self, field: str) -> bool:
        return field == "output" and self.destination is not None

    def prepared(self, written: Sequence[Host]) -> "Copy":
        selection = self.selection.from_start(written)
        return self if selection is self.selection else replace(self, selection=selection)

    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        return connection.copy(self, places, chain)
