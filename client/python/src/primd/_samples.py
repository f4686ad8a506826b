"""What a histogram counts: its samples, and all that selects, weighs and groups them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from primd._errors import InvalidTypeError, InvalidValueError
from primd._filters import Filter, Tree, Where, to_selection
from primd._native import is_shared
from primd._operands import (
    Elements,
    Operand,
    Shape,
    check_aligned,
    to_integer,
    to_offsets,
    to_operand,
)

MAX_AXES = 8


class SampleOptions(TypedDict, total=False):
    """The keywords that `count` and `fill` share. `Operations.count` describes them."""

    weights: Elements | None
    mask: Elements | Filter | None
    where: Where
    segments: int | None
    offsets: Elements | None
    channels: bool | Sequence[int]
    region: tuple[slice, slice] | None


@dataclass(slots=True)
class Channels:
    per_pixel: int
    selected: tuple[int, ...]


@dataclass(slots=True)
class Region:
    offset: int
    columns: int
    rows: int
    row_stride: int
    frames: int
    frame_stride: int


@dataclass(slots=True, eq=False)
class Samples:
    axes: tuple[Operand, ...]
    weights: Operand | None = None
    mask: Operand | None = None
    where: Tree | None = None
    segments: int | None = None
    offsets: Operand | None = None
    first_segment: int | None = None
    channels: Channels | None = None
    region: Region | None = None
    values: Operand | None = None  # Of a statistic.

    @property
    def filtered(self) -> bool:
        return self.mask is not None or self.where is not None

    @property
    def is_one(self) -> bool:
        """Whether they make one histogram."""
        return self.segments is None and self.offsets is None and self.channels is None

    def columns(self) -> list[tuple[str, Operand]]:
        """The operands that have one element for each sample or pixel."""
        named = [("weights", self.weights), ("mask", self.mask)]
        if self.where is not None:
            named += [("a filter's column", column) for column in self.where.columns()]
        return [(name, column) for name, column in named if column is not None]


def to_samples(
    x: object,
    *others: object,
    weights: object = None,
    mask: object = None,
    where: Where = None,
    segments: int | None = None,
    offsets: object = None,
    first_segment: int | None = None,
    channels: bool | Sequence[int] = False,
    region: tuple[slice, slice] | None = None,
) -> Samples:
    axes: tuple[Operand, ...] = (to_operand("the samples' array", x, nulls_as_nan=True),)
    shape = axes[0].shape
    for other in others:
        name = "y" if len(axes) == 1 else f"the array of axis {len(axes) + 1}"
        axes += (to_operand(name, other, nulls_as_nan=True),)
        check_aligned(name, axes[-1], shape)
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
        None if weights is None else _to_weights(weights, shape),
        *to_selection(mask, where),
        None if segments is None else to_integer("segments", segments),
        None if offsets is None else to_offsets("offsets", offsets),
        None if first_segment is None else to_integer("first_segment", first_segment),
        interleaved,
        window,
    )
    if shape is not None and len(shape) > 1:
        for name, column in samples.columns():
            check_aligned(name, column, shape)
    return samples


def _to_weights(value: object, shape: Shape | None) -> Operand:
    weights = to_operand("weights", value)
    if isinstance(weights, np.ndarray) and weights.ndim == 0 and shape:
        return np.broadcast_to(weights, shape)
    return weights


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
) -> tuple[tuple[Operand, ...], Region | None, Shape]:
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
    window = Region(
        offset=(rows.start * width + columns.start) * pixel if math.prod(cropped) else 0,
        columns=len(columns),
        rows=len(rows),
        row_stride=width * pixel,
        frames=math.prod(frames),
        frame_stride=height * width * pixel,
    )
    return axes, window, cropped
