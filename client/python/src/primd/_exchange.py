"""One request and its response, whatever the size of their operands and results.

Host operands that do not fit the request are uploaded first. Results that do not fit the response
overflow into temporary arrays, and are fetched from there.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, ClassVar, TypeAlias

import numpy as np
from google.protobuf.message import Message

from primd import _transfers
from primd._dtypes import dtype_of
from primd._errors import InvalidValueError, checking_arguments
from primd._operands import Host, Operand, Shape, View
from primd._session import Call
from primd.v1 import operand_pb2

_STEP_BYTES = 1 << 10  # For all in a further step but its elements.


class To(Enum):
    HOST = auto()
    NEW_ARRAY = auto()
    NOWHERE = auto()
    DISCARD = auto()  # For an unwanted result that the daemon sends unless it overflows.


# Where each result goes, by its field in the response.
Place: TypeAlias = To | View | Host
Places: TypeAlias = Mapping[str, Place]
# By field: a View or a NumPy array for each placed result, and whatever a step concludes.
Results: TypeAlias = dict[str, Any]


class Step(ABC):
    """An operation with its arguments, to be sent by itself or in a chain."""

    kind: ClassVar[str]  # Its field in a Run's step.
    request_type: ClassVar[type[Message]]

    @abstractmethod
    def write(self, request: Any, exchange: "Exchange") -> None:
        """Writes all but where the results go."""

    def output_shape(self) -> Shape | None:
        """That of the result `output`, if it is known before the step runs."""
        return None

    def conclude(self, response: Any, exchange: "Exchange") -> Results:
        """Reads what the response holds besides the placed results."""
        return {}


class Exchange:
    def __init__(self, call: Call, chain: object = None) -> None:
        self.call = call
        self._chain = chain
        self._steps = 0
        self._on_host: list[tuple[Host, operand_pb2.Operand]] = []
        self._views: list[View] = []  # Which this keeps alive.
        self._home: View | str | None = None

    def add(self, step: Step, places: Places, request: Any) -> None:
        self._steps += 1
        request.SetInParent()
        with checking_arguments:
            step.write(request, self)
        for field, place in places.items():
            if place is not To.NOWHERE:
                self._write_place(place, getattr(request, f"{field}_to"))

    def write(self, operand: Operand, message: operand_pb2.Operand) -> None:
        if isinstance(operand, View):
            self._views.append(operand)
            operand.write(message.resident)
            message.shape.extend(operand.shape)
        elif isinstance(operand, np.ndarray):
            self._on_host.append((operand, message))
        elif operand.chain is self._chain:
            message.step.index = operand.index
            message.step.field = operand.field
        else:
            raise InvalidValueError("a pending result can be used only in the chain that made it")

    def write_reference(self, view: View, message: operand_pb2.ArrayRef) -> None:
        self._views.append(view)
        message.handle.CopyFrom(view.lease.handle)

    def write_home(self, home: View | str | None, message: operand_pb2.NewArray) -> None:
        self._home = home
        _transfers.write_home(self.call, home, message)

    def send(self, request: Message) -> Any:
        if self._on_host:
            self._upload_what_does_not_fit()
            for array, message in self._on_host:
                _transfers.write_elements(array, message)
        return self.call.send(request)

    def take(self, step: Step, places: Places, response: Any) -> Results:
        """Leaves out the results that the response lacks."""
        results: Results = {}
        for field, place in places.items():
            if isinstance(place, View):
                results[field] = place
            elif place is To.DISCARD:
                if (unwanted := getattr(response, field)).HasField("resident"):
                    self.hold(unwanted)  # And dropped, which deletes it.
            elif place is not To.NOWHERE and response.HasField(field):
                results[field] = self._take(getattr(response, field), place)
        return results | step.conclude(response, self)

    def hold(self, message: operand_pb2.Operand) -> View:
        session, shape = self.call.session, tuple(message.shape)
        handle = message.resident.array.handle
        lease = session.leases.hold(handle, shape, session.lease_seconds, own=True)
        return View(lease, dtype_of(message.type), shape)

    def _write_place(self, place: Place, message: operand_pb2.Placement) -> None:
        if isinstance(place, View):
            self._views.append(place)
            place.write(message.into)
        else:
            array = message.new_array if place is To.NEW_ARRAY else message.response.overflow
            array.lease_seconds = self.call.session.lease_seconds

    def _upload_what_does_not_fit(self) -> None:
        room = self.call.session.sizes.message_bytes - (self._steps - 1) * _STEP_BYTES
        excess = sum(array.nbytes for array, _ in self._on_host) - max(room, 0)
        if excess <= 0:
            return
        self._on_host.sort(key=lambda entry: entry[0].nbytes)
        while excess > 0:
            array, message = self._on_host.pop()
            home = self._views[0] if self._views else self._home
            self.write(_transfers.put(self.call, np.atleast_1d(array), home), message)
            excess -= array.nbytes

    def _take(self, message: operand_pb2.Operand, place: To | Host) -> View | Host:
        if place is To.NEW_ARRAY:
            return self.hold(message)
        if not message.HasField("resident"):
            values = _transfers.read_elements(message)
        elif isinstance(place, To):
            return _transfers.download(self.call, self.hold(message))
        else:
            values = _transfers.download(self.call, self.hold(message))
        if isinstance(place, To):
            return values.copy()
        if values.size != place.size:
            raise InvalidValueError(
                f"a result of the shape {values.shape} cannot go into one of {place.shape}",
                reason="INVALID_SHAPE",
            )
        np.copyto(place, values.reshape(place.shape), casting="unsafe")
        return place


def perform(call: Call, step: Step, places: Places) -> Results:
    """Runs one step in one request."""
    exchange, request = Exchange(call), step.request_type()
    exchange.add(step, places, request)
    return exchange.take(step, places, exchange.send(request))
