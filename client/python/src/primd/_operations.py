"""The operations that a client runs at once, and a chain collects."""

import math
import operator
from abc import ABC, abstractmethod
from typing import Any, Generic, Literal, TypeAlias, TypeVar, Unpack, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from primd._bins import BinsLike, to_axes
from primd._copy import Copy, Indices, Items, Ranges, Rows
from primd._dtypes import DType, wire_dtype
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments, choose
from primd._exchange import Place, Places, Results, Step
from primd._histogram import Count
from primd._inputs import check_not_on_gpu
from primd._native import Connection, To, View
from primd._operands import (
    Elements,
    Host,
    Number,
    Operand,
    Remote,
    StepResult,
    to_integer,
    to_number,
    to_offsets,
    to_operand,
    to_source,
    typed_like,
)
from primd._result import Histogram
from primd._routines import Routine, blocking, routine_of
from primd._samples import SampleOptions, to_samples
from primd._scan import OPERATORS, Carry, Operator, Scan, check_nulls, check_pandas_would_agree
from primd._tables.bins import suited
from primd._tables.values import has_own_terms
from primd._weighted import check_floats_can_add

T = TypeVar("T")

# A NumPy array, an Array or a Pending. The operands decide which, as no annotation can say.
Output: TypeAlias = Any
Target: TypeAlias = Host | Remote


class Operations(ABC, Generic[T]):
    """A scan or copy gives NumPy arrays if its input is on the host, and else resident arrays.

    `resident` says otherwise: True keeps on the device every result that has no `out` or `dst`, and
    False fetches it. In a chain every result is pending until it runs.
    """

    _connection: Connection
    _beside_operand = True  # Whether that is where a result goes by default.

    @abstractmethod
    def _perform(self, step: Step, places: Places) -> Routine[Results]: ...

    @abstractmethod
    def _written(self, target: Target, result: Output) -> Output:
        """What to return for a result that went into `target`."""

    @blocking
    def cumsum(
        self,
        a: Elements,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: Target | None = None,
        *,
        resident: bool | None = None,
    ) -> Routine[Output]:
        """As `numpy.cumsum`. Float sums may differ from its by rounding."""
        with checking_arguments:
            values = to_operand("a", a)
            if values is not a and isinstance(values, np.ndarray):
                check_pandas_would_agree(a, values, axis)
            if dtype is None and out is not None and not isinstance(values, StepResult):
                dtype = np.result_type(values.dtype, to_target("out", out).dtype)
            step = Scan(
                values,
                OPERATORS["sum"],
                dtype=_to_result_dtype(dtype, out),
                axis=_to_axis(axis, values),
                casts_as_numpy=True,
            )
            check_nulls(a, step)
        return self._scan(step, out, resident)

    @blocking
    def scan(
        self,
        a: Elements,
        op: Operator = "sum",
        *,
        exclusive: bool = False,
        reverse: bool = False,
        initial: Number | None = None,
        offsets: Elements | None = None,
        keys: Elements | None = None,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: Target | None = None,
        skip_nan: bool = False,
        include_total: bool = False,
        return_totals: bool = False,
        carry: Carry | None = None,
        resident: bool | None = None,
    ) -> Routine[Output]:
        """Combines each element with all before it in its segment.

        Segments lie between `offsets`, are runs of equal `keys`, or are the lines along `axis`.
        Without an axis the result is flat. Each segment starts from `initial`, if given.

        `dtype` is by default that of `out`, or else as in NumPy. `out` may be `a` itself.
        `skip_nan` takes NaN as the identity. `include_total` gives an exclusive scan one more
        element, which turns n sizes into n + 1 offsets. `return_totals` returns the pair
        (output, each segment's total). `carry` continues an earlier scan.
        """
        with checking_arguments:
            if carry is not None and not isinstance(carry, Carry):
                raise InvalidTypeError(f"carry is {carry!r}; it must be a primd.Carry")
            values = to_operand("a", a)
            step = Scan(
                values,
                choose("op", op, OPERATORS),
                dtype=_to_result_dtype(dtype, out),
                exclusive=bool(exclusive),
                reverse=bool(reverse),
                skip_nan=bool(skip_nan),
                include_total=bool(include_total),
                initial=None if initial is None else to_number("initial", initial),
                offsets=None if offsets is None else to_offsets("offsets", offsets),
                keys=None if keys is None else to_operand("keys", keys),
                axis=_to_axis(axis, values),
                carry=carry,
            )
            check_nulls(a, step)
        return self._scan(step, out, resident, return_totals=return_totals)

    @overload
    def count(
        self,
        /,
        samples: Elements,
        bins: BinsLike,
        y: Elements | None = None,
        y_bins: BinsLike | None = None,
        *more: Elements | BinsLike,
        resident: Literal[False] = False,
        **options: Unpack[SampleOptions],
    ) -> Histogram[T]: ...

    @overload
    def count(
        self,
        /,
        samples: Elements,
        bins: BinsLike,
        y: Elements | None = None,
        y_bins: BinsLike | None = None,
        *more: Elements | BinsLike,
        resident: bool,
        **options: Unpack[SampleOptions],
    ) -> Histogram[Output]: ...

    @blocking
    def count(
        self,
        /,
        samples: Elements,
        bins: BinsLike,
        y: Elements | None = None,
        y_bins: BinsLike | None = None,
        *more: Elements | BinsLike,
        resident: bool = False,
        **options: Unpack[SampleOptions],
    ) -> Routine[Histogram[Output]]:
        """A histogram with every option and every result. The options combine freely.

        bins      A number of even bins, their edges, one of primd's Bins, or an axis of hist's.
                  For a table's labels, None.
        y         A second coordinate for each sample, with its `y_bins`.
        more      Up to six further coordinates, each followed by its bins.
        weights   One for each sample, or for all. They add up in float64, as do their squares.
        mask      Samples with a 0 or False are left out.
        where     A filter, or several, all of which a sample must pass.
        segments  A histogram for each of so many equal parts, such as rows or frames.
        offsets   Or one for each part between two of these.
        channels  One for each channel along the last axis: True for all, or a list of some.
        region    Slices of rows and columns, such as `numpy.s_[10:20, 30:40]`, in each frame.
        resident  Keeps the results on the device.

        With channels or a region, weights, masks, filters and segments go by the region's pixels.
        """
        with checking_arguments:
            pairs: Any = () if y is None and y_bins is None and not more else (y, y_bins, *more)
            if (
                len(pairs) % 2 == 1
                or any(entry is None for entry in pairs[::2])
                or any(
                    b is None and not isinstance(c, Remote)
                    for c, b in zip(pairs[::2], pairs[1::2], strict=True)
                )
            ):
                raise InvalidValueError("y and y_bins must be given together, as must later pairs")
            given, all_bins = to_samples(samples, *pairs[::2], **options), [bins, *pairs[1::2]]
        for axis, column in enumerate(given.axes):
            if typed_like(column):
                all_bins[axis], _ = yield from suited(
                    self._connection, column, all_bins[axis], None, given
                )
        with checking_arguments:
            step = Count(given, to_axes(*all_bins))
        check_floats_can_add(step.samples.weights)
        step.flow_bins = (
            bool(pairs) and not resident and self._beside_operand and step.samples.is_one
        )
        place = To.NEW_ARRAY if resident else To.HOST
        return step.histogram((yield from self._perform(step, dict.fromkeys(step.fields(), place))))

    @blocking
    def memcpy(
        self,
        src: Elements,
        src_offsets: Elements,
        sizes: Elements,
        dst: Target | None = None,
        dst_offsets: Elements | None = None,
        *,
        dtype: DTypeLike | None = None,
        unique: bool = False,
        resident: bool | None = None,
    ) -> Routine[Output]:
        """Copies `sizes[i]` bytes from `src_offsets[i]`, for every i, and converts nothing.

        The ranges are packed in order, or go to the byte offsets `dst_offsets`. `dst` is written in
        place and returned. Without it, the result ends with the furthest range, has zeros in any
        gaps, and must be whole elements of `dtype`, which is by default that of `src`.
        A range out of bounds raises OutOfBoundsError, and nothing is written.

        Where ranges overlap in the result, the last wins. `unique` promises that none do, which is
        quicker; if some do after all, each of their bytes comes from any of them.
        """
        with checking_arguments:
            source = to_source("src", src)
            ranges = Ranges(to_offsets("src_offsets", src_offsets), to_offsets("sizes", sizes))
            step = _to_copy(source, ranges, dst, dst_offsets, dtype, unique)
        return (yield from self._copy(step, dst, resident))["output"]

    @blocking
    def take(
        self,
        a: Elements,
        indices: Elements,
        *,
        dst: Target | None = None,
        dst_indices: Elements | None = None,
        dst_offsets: Elements | None = None,
        item_bytes: int | None = None,
        dtype: DTypeLike | None = None,
        unique: bool = False,
        resident: bool | None = None,
    ) -> Routine[Output]:
        """`a[indices]`: gathers along the first axis or, with `item_bytes`, items of that size.

        Only indices on the host may be negative. `dst_indices` says which item of the result each
        one becomes. The other options are those of `memcpy`.
        """
        with checking_arguments:
            source, item_bytes = _to_items("a", a, item_bytes)
            chosen = Indices.of("indices", indices, _length(source, item_bytes))
            items = Items(chosen, _to_places(dst_indices, dst, item_bytes), item_bytes)
            step = _to_copy(source, items, dst, dst_offsets, dtype, unique)
        output = (yield from self._copy(step, dst, resident))["output"]
        # The daemon has no arrays without axes, so one index comes back as a list of one item.
        if chosen.values.shape != () or not hasattr(output, "ndim"):
            return output
        if any(option is not None for option in (dst, dst_indices, dst_offsets, item_bytes, dtype)):
            return output
        if isinstance(output, np.ndarray) or output.ndim > 1:
            return output[0]
        return output.reshape(()) if resident else (yield from routine_of(output.numpy))[0]

    @blocking
    def scatter(
        self,
        src: Elements,
        dst_indices: Elements | None = None,
        dst: Target | None = None,
        *,
        dst_offsets: Elements | None = None,
        item_bytes: int | None = None,
        dtype: DTypeLike | None = None,
        unique: bool = False,
        resident: bool | None = None,
    ) -> Routine[Output]:
        """`dst[dst_indices] = src`: a `take` of all items in order.

        Where an index repeats, its last item wins, as in NumPy.
        """
        with checking_arguments:
            source, item_bytes = _to_items("src", src, item_bytes)
            items = Items(None, _to_places(dst_indices, dst, item_bytes), item_bytes)
            step = _to_copy(source, items, dst, dst_offsets, dtype, unique)
        return (yield from self._copy(step, dst, resident))["output"]

    @blocking
    def take_ragged(
        self,
        offsets: Elements,
        values: Elements,
        indices: Elements,
        *,
        dst: Target | None = None,
        dst_offsets: Elements | None = None,
        dtype: DTypeLike | None = None,
        offsets_dtype: DTypeLike | None = None,
        unique: bool = False,
        resident: bool | None = None,
    ) -> Routine[tuple[Output, Output]]:
        """Takes rows, where row i is `values[offsets[i]:offsets[i + 1]]`, as in Arrow.

        Returns the new offsets, by default in the old ones' type, and the new values. Only indices
        on the host may be negative. The other options are those of `memcpy`.
        """
        with checking_arguments:
            source, old = to_source("values", values), to_offsets("offsets", offsets)
            count = None if old.shape is None else max(math.prod(old.shape) - 1, 0)
            rows = Rows(old, Indices.of("indices", indices, count))
            step = _to_copy(source, rows, dst, dst_offsets, dtype, unique)
            step.offsets_dtype = None if offsets_dtype is None else wire_dtype(offsets_dtype)
        results = yield from self._copy(step, dst, resident)
        return results["offsets"], results["output"]

    def _scan(
        self, step: Scan, out: Target | None, resident: bool | None, *, return_totals: bool = False
    ) -> Routine[Output]:
        target = None if out is None else to_target("out", out)
        if target is not None and step.output_shape() not in (None, target.shape):
            raise InvalidValueError(
                f"out has the shape {target.shape}; the result has {step.output_shape()}",
                reason="INVALID_SHAPE",
            )
        if target is not None and has_own_terms(typed_like(step.input)):
            raise InvalidTypeError("a scan of times takes no out")
        places = {"output": self._place(step.input, resident) if target is None else target}
        if return_totals:
            places["total"] = self._place(step.input, resident)
        results = yield from self._perform(step, places)
        output = results["output"] if out is None else self._written(out, results.get("output"))
        return (output, results["total"]) if return_totals else output

    def _copy(self, step: Copy, dst: Target | None, resident: bool | None) -> Routine[Results]:
        places = {"output": self._place(step.source, resident)}
        if step.destination is not None:
            on_host = isinstance(step.destination, np.ndarray)
            places["output"] = np.asarray(step.destination) if on_host else To.NOWHERE
        if isinstance(step.selection, Rows):
            places["offsets"] = self._place(step.source, resident)
        results = yield from self._perform(step, places)
        if dst is not None:
            results["output"] = self._written(dst, results.get("output"))
        return results

    def _place(self, operand: Operand, resident: bool | None) -> Place:
        by_default = resident is None and self._beside_operand and isinstance(operand, View)
        return To.NEW_ARRAY if resident or by_default else To.HOST


def _to_copy(
    source: Operand,
    selection: Ranges | Items | Rows,
    dst: Target | None,
    dst_offsets: Elements | None,
    dtype: DTypeLike | None,
    unique: object,
) -> Copy:
    pending = isinstance(dst, Remote) and isinstance(dst._operand, StepResult)
    to_destination = to_operand if pending else to_target
    return Copy(
        source,
        selection,
        None if dst is None else to_destination("dst", dst),
        None if dst_offsets is None else to_offsets("dst_offsets", dst_offsets),
        None if dtype is None else wire_dtype(dtype, "the result"),
        unique=bool(unique),
    )


def to_target(name: str, value: Any) -> View | Host:
    check_not_on_gpu(name, value)
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | Remote):
        value = np.from_dlpack(value)
    target = to_operand(name, value) if isinstance(value, (np.ndarray, Remote)) else None
    if target is None or isinstance(target, StepResult):
        raise InvalidTypeError(
            f"{name} is a {type(value).__name__}; it must be a NumPy array, a resident array or a "
            "tensor"
        )
    if not (value._writeable if isinstance(value, Remote) else np.asarray(value).flags.writeable):
        raise InvalidValueError(f"{name} is read-only")
    return target


def _to_result_dtype(dtype: DTypeLike | None, out: Target | None) -> DType | None:
    if dtype is None and out is not None:
        dtype = to_target("out", out).dtype
    return None if dtype is None else wire_dtype(dtype, "the result")


def _to_axis(axis: int | None, values: Operand) -> int | None:
    if axis is None:
        return None
    if isinstance(axis, bool):
        raise InvalidTypeError(f"axis is {axis}; it must be an integer")
    if values.shape is None:
        return operator.index(axis)
    return normalize_axis_index(axis, max(len(values.shape), 1))


def _length(operand: Operand, item_bytes: int | None) -> int | None:
    """How many items it has, if that is known here."""
    if item_bytes is None:
        return shape[0] if (shape := operand.shape) else None
    return None if isinstance(operand, StepResult) else operand.nbytes // item_bytes


def _to_items(name: str, value: object, item_bytes: object) -> tuple[Operand, int | None]:
    if item_bytes is None:
        return to_operand(name, value), None
    return to_source(name, value), to_integer("item_bytes", item_bytes, least=1)


def _to_places(indices: object, dst: object, item_bytes: int | None) -> Indices | None:
    if indices is None:
        return None
    length = None if dst is None else _length(to_operand("dst", dst), item_bytes)
    return Indices.of("dst_indices", indices, length)
