"""Samples on several axes, in the forms that NumPy and SciPy take them."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Self, TypeGuard

import numpy as np

from primd._bins import Bins, EvenBins, as_bins
from primd._dtypes import DType, is_integer
from primd._errors import InvalidValueError
from primd._exchange import perform
from primd._indexing import stand_in
from primd._native import Connection, To, View, is_shared
from primd._operands import Host, Operand, Remote, StepResult, to_operand
from primd._routines import Routine
from primd._samples import MAX_AXES, Region, Samples, to_samples
from primd._scan import OPERATORS, Scan
from primd._tables.values import has_own_terms


@dataclass(slots=True, eq=False)
class Coordinates:
    columns: tuple[Operand, ...]
    count: int | None  # Of the samples, if that is known.
    flat: bool = False  # Whether they came as one array with one axis.
    region: Region | None = None  # If each column is spread over a resident matrix.

    @classmethod
    def of(cls, name: str, sample: object) -> Self:
        """From a list of columns, a matrix with a row for each sample, or one column."""
        if isinstance(sample, list | tuple) and sample and isinstance(sample[0], Remote | Sized):
            _check_axes(name, len(sample))
            columns = tuple(to_operand(name, column, nulls_as_nan=True) for column in sample)
            shapes = {column.shape for column in columns} - {None}
            if len(shapes) > 1 or any(len(shape or ()) != 1 for shape in shapes):
                raise wrong_shape(f"{name}'s columns must have one axis, and one length", *columns)
            return cls(columns, (shapes.pop() or (0,))[0] if shapes else None)
        matrix = to_operand(name, sample, nulls_as_nan=True)
        if isinstance(matrix, StepResult) or len(matrix.shape) == 1:
            return cls((matrix,), matrix.shape[0] if matrix.shape else None, flat=True)
        if len(matrix.shape) != 2:
            raise wrong_shape(f"{name} must have a row for each sample", matrix)
        count, axes = matrix.shape
        _check_axes(name, axes)
        if isinstance(matrix, np.ndarray):
            return cls(tuple(matrix.T), count)
        if count == 0:
            return cls((matrix.slice(0, 0),) * axes, 0)
        spread = tuple(matrix.slice(axis, (count - 1) * axes + 1) for axis in range(axes))
        return cls(spread, count, region=Region(0, 1, count, axes, 1, count * axes))

    def samples(self, **options: Any) -> Samples:
        if self.region is None:
            return to_samples(*self.columns, **options)
        samples = to_samples(stand_in((self.region.rows,), np.uint8), **options)
        samples.axes, samples.region = self.columns, self.region
        return samples

    def check_one_each(self, name: str, column: Operand) -> None:
        if None not in (self.count, column.shape) and column.shape != (self.count,):
            raise wrong_shape(
                f"{name} should have the same shape as a column, ({self.count},)", column
            )

    def common_dtype(self) -> DType:
        """NumPy stacks the columns, which gives them one type."""
        known = [column.dtype for column in self.columns if not isinstance(column, StepResult)]
        return np.result_type(*known) if len(known) == len(self.columns) else np.dtype(float)

    def with_each(self, bins: Any, span: Any) -> Iterator[tuple[Operand, Any, Any]]:
        """Each column with its bins and its range. One that is no list stands for all."""
        axes = len(self.columns)
        if as_bins("bins", bins) or not isinstance(bins, Sized) or getattr(bins, "ndim", 1) == 0:
            bins = [bins] * axes
        for name, entries in (("bins", bins), ("range", span)):
            if entries is not None and len(entries) != axes:
                raise InvalidValueError(
                    f"{name} has {len(entries)} entries; it must have one for each axis"
                )
        return zip(self.columns, bins, [None] * axes if span is None else span, strict=True)


def known(name: str, value: object, *, nulls_as_nan: bool = False) -> View | Host:
    operand = to_operand(name, value, nulls_as_nan=nulls_as_nan)
    if isinstance(operand, StepResult):
        raise InvalidValueError(f"{name} is pending; in a chain, use count()")
    return operand


def is_private(operand: Operand) -> TypeGuard[Host]:
    """Whether it must be sent anyway, so that a pass over it here costs little more."""
    return isinstance(operand, np.ndarray) and not is_shared(operand)


def wrong_shape(rule: str, *operands: Operand) -> InvalidValueError:
    shapes = " and ".join(str(operand.shape) for operand in operands)
    return InvalidValueError(f"{rule}, not {shapes}", reason="INVALID_SHAPE")


def checked_bins(connection: Connection, bins: Any) -> Routine[Any]:
    """Edges end up on the host, even resident ones, so that NumPy can check them."""
    if isinstance(bins, (str, int)):
        return bins
    if given := as_bins("bins", bins):
        return given
    edges = known("bins", bins) if isinstance(bins, (Remote, Sized)) else bins
    return (yield connection.read(edges, To.HOST)) if isinstance(edges, View) else edges


def stacked(
    connection: Connection, columns: Sequence[Operand], common: DType, axes: Sequence[Bins]
) -> Routine[tuple[Operand, ...]]:
    """Converts each column to the common type where that changes its edges or its comparisons."""
    converted = list(columns)
    for index, (column, bins) in enumerate(zip(columns, axes, strict=True)):
        if (
            isinstance(column, StepResult)
            or has_own_terms(column)
            or not _type_matters(column.dtype, common, bins)
        ):
            continue
        if is_private(column):
            converted[index] = column.astype(common)
            continue
        each_alone = Scan(column.reshape((column.size, 1)), OPERATORS["max"], common, axis=1)
        results = yield from perform(connection, each_alone, {"output": To.NEW_ARRAY})
        converted[index] = results["output"].reshape(column.shape)
    return tuple(converted)


def _type_matters(dtype: DType, common: DType, bins: Bins) -> bool:
    if common == dtype or is_integer(common) or np.can_cast(common, dtype):
        return False
    if isinstance(bins, EvenBins):
        return bins.range is None and common != np.float64
    return is_integer(dtype) and dtype.itemsize == 8


def _check_axes(name: str, axes: int) -> None:
    if not 1 <= axes <= MAX_AXES:
        raise InvalidValueError(
            f"{name} has {axes} axes; it must have from 1 to {MAX_AXES}, as a list of columns or "
            "as an array with a row for each sample"
        )
