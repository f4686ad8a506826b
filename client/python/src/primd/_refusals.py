"""The exception for each way in which a daemon can refuse."""

from typing import Any

import grpc

from primd import _errors
from primd.v1 import operand_pb2

_CODES = {code.value[0]: code for code in grpc.StatusCode}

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


def error_of_rpc(failure: Any, address: str) -> _errors.Error:
    code, message = failure.code(), failure.details()
    reason = dict(failure.trailing_metadata() or ()).get("primd-reason", code.name)
    if reason == "UNAVAILABLE":
        message = f"no daemon answers at {address}: {message}"
    return _error_of(code, message, reason)


def error_of_failure(failure: operand_pb2.Failure) -> _errors.Error:
    code = _CODES.get(failure.code, grpc.StatusCode.UNKNOWN)
    return _error_of(code, failure.message, failure.reason or code.name)


def _error_of(code: grpc.StatusCode, message: str, reason: str) -> _errors.Error:
    if reason == "INVALID_TYPE":
        return _errors.InvalidTypeError(message)
    return _ERRORS.get(code, _errors.Error)(message, reason=reason)
