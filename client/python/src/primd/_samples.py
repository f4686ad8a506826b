"""What a histogram counts: its samples, and all that selects, weighs and groups them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from primd._errors import InvalidTypeError, InvalidValueError
from primd._exchange import Exchange
from primd._operands import (
    Elements,
    Filter,
    Operand,
    Shape,
    check_aligned,
    to_indices,
    to_integer,
    to_operand,
    write_number,
)
from primd._regions import is_shared
from primd.v1 import histogram_pb2

Where = Filter | Iterable[Filter] | None


class SampleOptions(TypedDict, total=False):
    """The keywords that `count` and `fill` share. `Operations.count` describes them."""

    weights: Elements | None
    mask: Elements | None
    where: Where
    segments: int | None
    offsets: Elements | None
    channels: bool | Sequence[int]
    region: tuple[slice, slice] | None


class Channels(NamedTuple):
    per_pixel: int
    selected: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Samples:
    axes: tuple[Operand, ...]
    weights: Operand | None = None
    mask: Operand | None = None
    where: tuple[tuple[Operand, Filter], ...] = ()  # Each filter, with its column.
    segments: int | None = None
    offsets: Operand | None = None
    first_segment: int | None = None
    channels: Channels | None = None
    region: histogram_pb2.Region | None = None

    @property
    def filtered(self) -> bool:
        return self.mask is not None or bool(self.where)

    @property
    def per_pixel(self) -> int:
        return 1 if self.channels is None else self.channels.per_pixel

    @property
    def segmented(self) -> bool:
        return self.segments is not None or self.offsets is not None

    def columns(self) -> list[tuple[str, Operand]]:
        """The operands that have one element for each sample or pixel."""
        named = [("weights", self.weights), ("mask", self.mask)]
        named += [("a filter's column", column) for column, _ in self.where]
        return [(name, column) for name, column in named if column is not None]

    def write(self, request: histogram_pb2.HistogramRequest, exchange: Exchange) -> None:
        exchange.write(self.axes[0], request.samples)
        if len(self.axes) == 2:
            exchange.write(self.axes[1], request.y_samples)
        if self.weights is not None:
            exchange.write(self.weights, request.weights)
        if self.mask is not None:
            exchange.write(self.mask, request.mask)
        for column, bounds in self.where:
            _write_filter(column, bounds, request.where.add(), exchange)
        if self.segments is not None:
            request.segments.count = self.segments
        if self.offsets is not None:
            exchange.write(self.offsets, request.segments.offsets)
        if self.first_segment is not None:
            request.segments.first = self.first_segment
        if self.channels is not None:
            request.channels.count = self.channels.per_pixel
            request.channels.selected.extend(self.channels.selected)
        if self.region is not None:
            request.region.CopyFrom(self.region)


def to_samples(
    x: object,
    y: object = None,
    *,
    weights: object = None,
    mask: object = None,
    where: Where = None,
    segments: int | None = None,
    offsets: object = None,
    first_segment: int | None = None,
    channels: bool | Sequence[int] = False,
    region: tuple[slice, slice] | None = None,
) -> Samples:
    axes: tuple[Operand, ...] = (to_operand("the samples' array", x),)
    shape = axes[0].shape
    if y is not None:
        axes += (to_operand("y", y),)
        check_aligned("y", axes[1], shape)
    if segments is not None and offsets is not None:
        raise InvalidValueError("a histogram may have only one of segments and offsets")
    if first_segment is not None and segments is None and offsets is None:
        raise InvalidValueError("first_segment needs segments or offsets")

    interleaved = window = None
    if channels is not False:
        interleaved = _to_channels(channels, shape)
        shape = shape and shape[:-1]
    if region is not None:
        axes, window, shape = _crop(axes, region, shape, interleaved)
    samples = Samples(
        axes,
        None if weights is None else to_operand("weights", weights),
        None if mask is None else to_indices("mask", mask),
        () if where is None else _to_filters(where),
        None if segments is None else to_integer("segments", segments),
        None if offsets is None else to_indices("offsets", offsets),
        None if first_segment is None else to_integer("first_segment", first_segment),
        interleaved,
        window,
    )
    for name, column in samples.columns():
        check_aligned(name, column, shape)
    return samples


def _to_filters(where: object) -> tuple[tuple[Operand, Filter], ...]:
    filters = []
    for entry in where if isinstance(where, Iterable) else (where,):
        if not isinstance(entry, Filter):
            raise InvalidTypeError(
                f"where holds a {type(entry).__name__}; it takes filters such as "
                "column.between(lo, hi), and an array of bool goes in mask"
            )
        filters.append((to_operand("a filter's column", entry.column), entry))
    return tuple(filters)


def _write_filter(
    column: Operand, bounds: Filter, message: histogram_pb2.RangeFilter, exchange: Exchange
) -> None:
    exchange.write(column, message.column)
    lo_open, hi_open = bounds._open_ends()
    if bounds.lo is not None:
        write_number("a filter's lo", bounds.lo, message.lo)
        message.lo_open = lo_open
    if bounds.hi is not None:
        write_number("a filter's hi", bounds.hi, message.hi)
        message.hi_open = hi_open


def _to_channels(channels: object, shape: Shape | None) -> Channels:
    if not shape:
        raise InvalidValueError("channels needs samples of a known shape, with channels last")
    if channels is True:
        return Channels(shape[-1], tuple(range(shape[-1])))
    if not isinstance(channels, Iterable):
        raise InvalidTypeError(f"channels is {channels!r}; it must be a bool or a list of indices")
    selected = tuple(to_integer("a channel", channel) for channel in channels)
    if not selected or max(selected) >= shape[-1]:
        raise InvalidValueError(
            f"channels is {list(selected)}; it must choose among the {shape[-1]} of the last axis"
        )
    return Channels(shape[-1], selected)


def _crop(
    axes: tuple[Operand, ...], region: object, shape: Shape | None, channels: Channels | None
) -> tuple[tuple[Operand, ...], histogram_pb2.Region | None, Shape]:
    """Samples that are sent are cropped here, and others by the daemon. `shape` has no channels."""
    match region:
        case (slice(step=None | 1) as row_slice, slice(step=None | 1) as column_slice):
            pass
        case _:
            raise InvalidTypeError(
                f"region is {region!r}; it must be two slices without steps, such as "
                "numpy.s_[10:20, 30:40]"
            )
    if shape is None or len(shape) < 2:
        raise InvalidValueError("region needs samples of a known shape, with rows and columns")
    *frames, height, width = shape
    rows, columns = range(height)[row_slice], range(width)[column_slice]
    cropped = (*frames, len(rows), len(columns))
    pixel = 1 if channels is None else channels.per_pixel

    on_host = [axis for axis in axes if isinstance(axis, np.ndarray)]
    if len(on_host) == len(axes) and not all(map(is_shared, on_host)):
        images = (axis.reshape(*shape, pixel) for axis in on_host)
        return tuple(image[..., row_slice, column_slice, :] for image in images), None, cropped
    window = histogram_pb2.Region(
        offset=(rows.start * width + columns.start) * pixel if math.prod(cropped) else 0,
        columns=len(columns),
        rows=len(rows),
        row_stride=width * pixel,
        frames=math.prod(frames),
        frame_stride=height * width * pixel,
    )
    return axes, window, cropped
