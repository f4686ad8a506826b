"""Steps that feed each other on the device, in one round trip."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Unpack

from primd._accumulator import Accumulator, view_of
from primd._array import Array
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._exchange import Exchange, Place, Step, To
from primd._histogram import Fill, FillId
from primd._operands import Elements, Remote, StepResult
from primd._operations import Operations, Output, Target, to_target
from primd._samples import SampleOptions, to_samples
from primd._scan import Scan
from primd.v1 import run_pb2

if TYPE_CHECKING:
    from primd._client import Client


class Pending(Remote):
    """A result that a chain will compute. Its later steps can take it as any operand."""

    _operand: StepResult

    def __init__(self, result: StepResult, place: Place = To.HOST) -> None:
        self._operand = result
        self._place = place

    def resident(self) -> "Pending":
        """Has `Chain.run` return it as a new resident array."""
        return Pending(self._operand, To.NEW_ARRAY)

    def into(self, array: Array) -> "Pending":
        """Has `Chain.run` write it to a resident array of the same type and size."""
        if not isinstance(array, Array):
            raise InvalidTypeError(f"into takes a resident array, not {type(array).__name__}")
        return Pending(self._operand, to_target("the array", array))

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise InvalidTypeError("a pending result has no elements yet; pass it to its chain's run()")

    def __repr__(self) -> str:
        return f"primd.Pending({self._operand.field} of step {self._operand.index})"


class Chain(Operations[Pending]):
    """Collects operations, which `run` sends in one request. `Client.chain` makes one.

    Host arrays are read when it runs, which it may do many times. It is not thread-safe.
    """

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._steps: list[tuple[Step, dict[str, Place]]] = []
        self._identity = object()  # For results, which would make a cycle with the chain itself.

    def fill(
        self,
        accumulator: Accumulator,
        samples: Elements,
        y: Elements | None = None,
        *,
        fill_id: FillId | None = None,
        first_segment: int | None = None,
        **options: Unpack[SampleOptions],
    ) -> None:
        """Adds a step that does as `Accumulator.fill`."""
        with checking_arguments:
            addition = to_samples(samples, y, first_segment=first_segment, **options)
        self._perform(Fill(view_of("accumulator", accumulator), addition, fill_id), {})

    def run(self, *wanted: Pending) -> tuple[Any, ...]:
        """Runs every step in order, and returns the results that are wanted, as a tuple.

        They are NumPy arrays, unless they were marked with `resident` or `into`. If a step fails,
        the error names it, and the writes of earlier steps to resident arrays stay.
        """
        places = self._places(wanted)
        exchange, request = Exchange(self._client._call(), self._identity), run_pb2.RunRequest()
        for (step, _), step_places in zip(self._steps, places, strict=True):
            exchange.add(step, step_places, getattr(request.steps.add(), step.kind))
        responses = exchange.send(request).steps
        results = [
            exchange.take(step, step_places, getattr(response, step.kind))
            for (step, _), step_places, response in zip(self._steps, places, responses, strict=True)
        ]
        chosen = (pending._operand for pending in wanted)
        return tuple(self._client._public(results[r.index][r.field]) for r in chosen)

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

    def _perform(self, step: Step, places: Mapping[str, Place]) -> dict[str, Output]:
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
                StepResult(self._identity, index, field, shapes.get(field)),
                given.get(field, To.HOST),
            )
            for field in places
        }

    def _written(self, target: Target, result: Output) -> Output:
        return result
