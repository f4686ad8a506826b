"""Steps that feed each other on the device, in one round trip."""

from dataclasses import replace
from typing import Any, NoReturn, Unpack

import numpy as np

from primd._accumulator import Accumulator, checked
from primd._analysis import Analysis
from primd._array import Array
from primd._comparisons import Column
from primd._dlpack.operands import ChainTensors
from primd._dtypes import wire_dtype
from primd._errors import InvalidTypeError, InvalidValueError
from primd._exchange import TYPED_FIELDS, Exchange, Place, Places, Results, Step
from primd._histogram import FillId
from primd._native import To, View
from primd._operands import Elements, Host, StepResult
from primd._operations import Output, Target, to_target
from primd._routines import Routine, ask, blocking
from primd._samples import SampleOptions
from primd._scan import Scan
from primd._tables.values import decoded, dtype_of


class Pending(Column):
    """A result that a chain will compute. Its later steps can take it as any operand."""

    _operand: StepResult
    __hash__ = object.__hash__

    def __init__(self, result: StepResult, place: Place, target: Target | None = None) -> None:
        self._operand = result
        self._place = place
        self._target = target  # The caller's own array, if that is its place.

    def resident(self) -> "Pending":
        """Has `Chain.run` return it as a new resident array."""
        return Pending(self._operand, To.NEW_ARRAY)

    def into(self, array: Array | Host) -> "Pending":
        """Has `Chain.run` write it to a resident, shared or other array of its type and size."""
        if (column := self._operand.like) and dtype_of(column).kind != "f":
            raise InvalidTypeError(
                "the result has a column's type, which no existing array can take"
            )
        return Pending(self._operand, to_target("the array", array), array)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise InvalidTypeError("a pending result has no elements yet; pass it to its chain's run()")

    def __repr__(self) -> str:
        return f"primd.Pending({self._operand.field} of step {self._operand.index})"


class Chain(Analysis[Pending]):
    """Collects operations, which `run` sends in one request. `Client.chain` makes one.

    Host arrays and tensors are read when it runs, which may be many times. It is not thread-safe.
    Consecutive `count`s that have a resident column in common are made in one pass.
    """

    _beside_operand = False

    def __init__(self, client: Analysis[Host]) -> None:
        self._client, self._connection = client, client._connection
        self._steps: list[tuple[Step, dict[str, Place]]] = []
        self._tensors = ChainTensors(client)
        self._identity = object()  # For results, which would make a cycle with the chain itself.

    @blocking
    def fill(
        self,
        accumulator: Accumulator,
        samples: Elements,
        y: Elements | None = None,
        *more: Elements,
        fill_id: FillId | None = None,
        first_segment: int | None = None,
        **options: Unpack[SampleOptions],
    ) -> Routine[None]:
        """Adds a step that does as `Accumulator.fill`."""
        step = yield from checked("accumulator", accumulator)._to_fill(
            (samples, y, *more), fill_id, first_segment=first_segment, **options
        )
        self._add(step, {})

    @blocking
    def run(self, *wanted: Pending) -> Routine[tuple[Any, ...]]:
        """Runs every step in order, and returns the results that are wanted, as a tuple.

        They are NumPy arrays, unless they were marked with `resident` or `into`. If a step fails,
        the error names it, and the writes of earlier steps to resident and shared arrays stay.
        """
        exchange = Exchange(self._connection, self._identity)
        steps = tuple(
            exchange.add(_typed(step, places), places)
            for (step, _), places in zip(self._steps, self._places(wanted), strict=True)
        )
        yield from self._tensors.copy_in()
        results = yield from ask(self._connection.run(steps))
        exchange.conclude(results)
        found = [self._result(pending, results[pending._operand.index]) for pending in wanted]
        for index, pending in enumerate(wanted):
            if pending._place is To.HOST and (column := pending._operand.like):
                found[index] = yield from decoded(self._connection, column, found[index])
        return tuple((yield from self._tensors.copy_out(found)))

    def _result(self, pending: Pending, results: Results) -> Output:
        if not isinstance(pending._place, To):
            return pending._target
        result = results[pending._operand.field]
        return Array(self._client, result) if isinstance(result, View) else result

    def _places(self, wanted: tuple[Pending, ...]) -> list[dict[str, Place]]:
        places = [dict(given) for _, given in self._steps]
        for pending in wanted:
            if not isinstance(pending, Pending) or pending._operand.chain is not self._identity:
                raise InvalidValueError(f"run takes results of its own chain, not {pending!r}")
            result = pending._operand
            place = places[result.index].setdefault(result.field, pending._place)
            if place is not pending._place:
                raise InvalidValueError(f"{pending!r} can go to only one place")
        return places

    def _perform(self, step: Step, places: Places) -> Routine[Results]:
        yield from ()
        return self._add(step, places)

    def _add(self, step: Step, places: Places) -> Results:
        if isinstance(step, Scan) and step.carry is not None:
            earlier = (other.carry for other, _ in self._steps if isinstance(other, Scan))
            if step.carry in earlier:
                raise InvalidValueError("a carry can join chains, but not the steps of one")
        # Only an `out` or a `dst` holds here. Other results go where `run` is told.
        given: dict[str, Place] = {f: p for f, p in places.items() if not isinstance(p, To)}
        self._steps.append((step, given))
        index, shapes = len(self._steps) - 1, {"output": step.output_shape()}
        return {
            field: Pending(
                StepResult(
                    self._identity,
                    index,
                    field,
                    shapes.get(field),
                    step.like() if field in TYPED_FIELDS else None,
                ),
                To.HOST if place is To.NOWHERE else place,
            )
            for field, place in places.items()
        }

    def _written(self, target: Target, result: Output) -> Output:
        return Pending(result._operand, result._place, target)


def _typed(step: Step, places: Places) -> Step:
    """A scan has by default the type of its place, which the daemon may not get to see."""
    place = places.get("output")
    if isinstance(step, Scan) and step.dtype is None and isinstance(place, np.ndarray):
        return replace(step, dtype=wire_dtype(place.dtype))
    return step
