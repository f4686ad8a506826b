"""Resident histograms, which many clients can fill."""

from typing import Any, Self, Unpack

import numpy as np

from primd._array import Array
from primd._catalog import Kind
from primd._dtypes import DType, is_integer
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._exchange import perform
from primd._histogram import EDGES, Fill, FillId, to_fill_id
from primd._inputs import to_host
from primd._operands import Elements, Host
from primd._result import Histogram, to_histogram
from primd._routines import Routine, ask, blocking, routine_of
from primd._samples import SampleOptions, to_samples
from primd._weighted import check_floats_can_add


class Accumulator(Array):
    """A resident histogram. As an array it holds the counts, which can be read but not written."""

    _kind = Kind.ACCUMULATOR
    _sample_dtypes: tuple[DType, ...] = ()  # Once a fill has needed them.
    _sources: tuple[Any, ...] = ()  # The axes of boost-histogram's that this client made it from.

    @blocking
    def fill(
        self,
        samples: Elements,
        y: Elements | None = None,
        *more: Elements,
        fill_id: FillId | None = None,
        first_segment: int | None = None,
        **options: Unpack[SampleOptions],
    ) -> Routine[bool]:
        """Adds samples, with the options of `count`. NumPy must cast them safely to its type.

        No snapshot shows a part of a fill, however large. One with a `fill_id`, a writer's name and
        a number that the writer has not used, counts once: a repeat adds nothing and returns False.
        With `first_segment`, it covers only some of the segments, from that one on.
        """
        step = yield from self._to_fill(
            (samples, y, *more), fill_id, first_segment=first_segment, **options
        )
        return (yield from self._add(step))

    @blocking
    def merge(
        self, other: "Accumulator | Histogram[Host]", *, fill_id: FillId | None = None
    ) -> Routine[bool]:
        """Adds an accumulator or a histogram that has the same bins, as `fill` adds samples."""
        if isinstance(other, Histogram):
            return (yield from self._add_results(other, to_fill_id(fill_id)))
        return (
            yield from self._add(Fill(self._operand, checked("other", other)._operand, fill_id))
        )

    @blocking
    def snapshot(self) -> Routine[Histogram[Host]]:
        """All results, as they were at one moment."""
        results = yield from ask(self._connection.snapshot(self._operand))
        edges = [results[field] for field in EDGES if field in results]
        return to_histogram(
            results, edges, results["open_ends"], results["flow_bins"], self._sources
        )

    @blocking
    def empty_copy(self) -> Routine["Accumulator"]:
        """A new accumulator with the same bins, and nothing in them."""
        made = yield from ask(self._connection.accumulator_like(self._operand))
        return Accumulator(self._client, made)._showing(self._sources)

    def __iadd__(self, other: "Accumulator | Histogram[Host]") -> Self:
        self.merge(other)
        return self

    def __copy__(self) -> "Accumulator":
        twin = self.empty_copy()
        twin.merge(self)
        return twin

    def _showing(self, sources: tuple[Any, ...]) -> Self:
        self._sources = sources
        return self

    def _to_fill(
        self, given: tuple[object, ...], fill_id: FillId | None, **options: Any
    ) -> Routine[Fill]:
        axes = list(given[:1] if len(given) == 2 and given[1] is None else given)
        for axis, values in enumerate(axes):
            if type(values) in (list, tuple, range, int, float):
                if not self._sample_dtypes:
                    self._sample_dtypes = (yield from routine_of(self.info)).sample_dtypes
                with checking_arguments:
                    axes[axis] = _typed(values, self._sample_dtypes[axis:])
        with checking_arguments:
            samples = to_samples(*axes, **options)
        check_floats_can_add(samples.weights)
        return Fill(self._operand, samples, fill_id)

    def _add_results(self, other: Histogram[Host], fill_id: FillId | None) -> Routine[bool]:
        own = yield from routine_of(self.snapshot)
        own._check_alike(other)
        sums = [other.counts, other.flow, other.squares, other.flow_squares]
        if own.flow_bins is not None:
            if other.flow_bins is None:
                raise InvalidValueError(
                    "the accumulator has flow bins along each axis, and the histogram has none; "
                    "take it from a client's count, or from a snapshot"
                )
            sums[1::2] = other.flow_bins, other.flow_bin_squares
        return (yield from ask(self._connection.add(self._operand, sums, fill_id)))

    def _add(self, step: Fill) -> Routine[bool]:
        return bool((yield from perform(self._connection, step, {}))["added"])


def _typed(numbers: object, dtypes: tuple[DType, ...]) -> Host:
    """Python's numbers have no type, so as in NumPy they take the first of these, if it fits."""
    given = to_host("the samples' array", numbers)
    with np.errstate(all="ignore"):
        typed = given.astype(dtypes[0]) if dtypes else given
    if is_integer(typed.dtype):
        return typed if np.array_equal(typed, given) else given
    return typed if np.array_equal(np.isfinite(typed), np.isfinite(given)) else given


def checked(name: str, value: object) -> Accumulator:
    if not isinstance(value, Accumulator):
        raise InvalidTypeError(f"{name} is a {type(value).__name__}; it must be an Accumulator")
    return value
