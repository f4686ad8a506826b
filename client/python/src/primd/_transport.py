"""The connections to a daemon. Every request of the client goes through a `Transport`."""

import itertools
import queue
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from primd import _errors
from primd._multiplexer import Multiplexer, can_stream, is_delivering
from primd._refusals import error_of_rpc
from primd._terms import Terms
from primd.v1 import service_pb2, stream_pb2

# One connection carries about a fifth of what eight do.
BULK_CONNECTIONS = 8

_SERVICE = service_pb2.DESCRIPTOR.services_by_name["PrimdService"]

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # The daemon holds responses to its own limit.
    ("grpc.use_local_subchannel_pool", 1),  # Or all channels would share one socket.
    ("grpc.max_reconnect_backoff_ms", 2000),  # So that a daemon that is back is soon found.
)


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
            if method.name != "Stream"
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
        stream: Any = self._calls.channel.stream_stream(
            f"/{_SERVICE.full_name}/Stream",
            stream_pb2.StreamRequest.SerializeToString,
            stream_pb2.StreamResponse.FromString,
        )
        self.multiplexer = Multiplexer(address, partial(stream, metadata=self._metadata))

    def send(self, request: Message, terms: Terms, *, bulk: bool = False) -> Any:
        """Returns the response. `bulk` is for chunks, which small calls should not wait behind."""
        if self.closed:
            raise _errors.ClosedError("the client is closed")
        in_future = terms.cancellation is not None
        if in_future and not bulk and can_stream(request) and not is_delivering():
            return self._send_on_stream(request, terms)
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
        self.multiplexer.close()
        for connection in (self._calls, *self._bulk):
            connection.channel.close()
        self.multiplexer.join()

    def _send_on_stream(self, request: Message, terms: Terms) -> Any:
        outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.multiplexer.add(request, terms, outcomes.put)()
        if isinstance(outcome := outcomes.get(), _errors.Error):
            raise outcome
        return outcome

    def _error_of(self, failure: Any) -> _errors.Error:
        if self.closed:
            return _errors.ClosedError("the client is closed")
        return error_of_rpc(failure, self.address)
