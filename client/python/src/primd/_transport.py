"""The only module that knows gRPC. Every request of the client goes through `Transport.send`."""

import itertools
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from primd import _errors
from primd._terms import Terms
from primd.v1 import service_pb2

# One connection carries about a fifth of what eight do.
BULK_CONNECTIONS = 8

_SERVICE = service_pb2.DESCRIPTOR.services_by_name["PrimdService"]

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # The daemon holds responses to its own limit.
    ("grpc.use_local_subchannel_pool", 1),  # Or all channels would share one socket.
    ("grpc.max_reconnect_backoff_ms", 2000),  # So that a daemon that is back is soon found.
)

_ERRORS: dict[grpc.StatusCode, type[_errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: _errors.InvalidValueError,
    grpc.StatusCode.OUT_OF_RANGE: _errors.OutOfBoundsError,
    grpc.StatusCode.NOT_FOUND: _errors.NotFoundError,
    grpc.StatusCode.ALREADY_EXISTS: _errors.NameTakenError,
    grpc.StatusCode.ABORTED: _errors.VersionChangedError,
    grpc.StatusCode.FAILED_PRECONDITION: _errors.PreconditionError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: _errors.ResourceExhaustedError,
    grpc.StatusCode.DEADLINE_EXCEEDED: _errors.DeadlineExceededError,
    grpc.StatusCode.CANCELLED: _errors.CancelledError,
    grpc.StatusCode.UNAVAILABLE: _errors.UnavailableError,
    grpc.StatusCode.UNAUTHENTICATED: _errors.UnauthenticatedError,
}


class _Connection:
    """Opens its socket with its first request."""

    def __init__(self, address: str) -> None:
        self.channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        # Each method has a request type of its own, so a request says where it goes.
        self.methods: dict[str, grpc.UnaryUnaryMultiCallable[Any, Any]] = {
            method.input_type.name: self.channel.unary_unary(
                f"/{_SERVICE.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )
            for method in _SERVICE.methods
        }


class Transport:
    """Carries requests to one daemon, and turns its refusals into exceptions. Thread-safe."""

    def __init__(self, address: str, token: str | None) -> None:
        self.address = address
        self.closed = False
        self._metadata = (("authorization", f"Bearer {token}"),) if token else None
        self._calls = _Connection(address)
        self._bulk = [_Connection(address) for _ in range(BULK_CONNECTIONS)]
        self._turns = itertools.count()

    def send(self, request: Message, terms: Terms, *, bulk: bool = False) -> Any:
        """Returns the response. `bulk` is for chunks, which small calls should not wait behind."""
        connection = self._bulk[next(self._turns) % BULK_CONNECTIONS] if bulk else self._calls
        method = connection.methods[type(request).__name__]
        terms.check()
        timeout = terms.seconds_left()
        try:
            if terms.cancellation is None:
                return method(request, timeout, self._metadata)
            # Only this slower form can be stopped from another thread.
            rpc = method.future(request, timeout, self._metadata)
            with terms.cancellation.through(rpc.cancel):
                return rpc.result()
        except grpc.FutureCancelledError:
            raise _errors.CancelledError("the call was cancelled") from None
        except grpc.RpcError as failure:
            raise self._error_of(failure) from None
        except ValueError:
            if self.closed:
                raise _errors.ClosedError("the client is closed") from None
            raise

    def close(self) -> None:
        self.closed = True
        for connection in (self._calls, *self._bulk):
            connection.channel.close()

    def _error_of(self, failure: Any) -> _errors.Error:
        if self.closed:
            return _errors.ClosedError("the client is closed")
        code, message = failure.code(), failure.details()
        reason = dict(failure.trailing_metadata() or ()).get("primd-reason", code.name)
        if reason == "INVALID_TYPE":
            return _errors.InvalidTypeError(message)
        if reason == "UNAVAILABLE":
            message = f"no daemon answers at {self.address}: {message}"
        return _ERRORS.get(code, _errors.Error)(message, reason=reason)
