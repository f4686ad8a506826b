"""Moves elements between the host and resident arrays, in parallel chunks if they are many."""

from dataclasses import replace

import numpy as np

from primd._dtypes import DType, dtype_of, element_type_of
from primd._errors import InvalidValueError, checking_arguments
from primd._operands import Host, Shape, View, flat_part
from primd._session import Call
from primd.v1 import arrays_pb2, operand_pb2


def write_elements(array: Host, message: operand_pb2.Operand) -> None:
    message.type = element_type_of(array.dtype)
    message.shape.extend(array.shape)
    message.data = array.astype(dtype_of(message.type), copy=False).tobytes()


def read_elements(message: operand_pb2.Operand) -> Host:
    """The result is read-only."""
    return np.frombuffer(message.data, dtype_of(message.type)).reshape(message.shape)


def write_home(call: Call, home: View | str | None, message: operand_pb2.NewArray) -> None:
    """Puts a new array near another, or where a name belongs."""
    message.lease_seconds = call.session.lease_seconds
    if isinstance(home, View):
        message.near.handle.CopyFrom(home.lease.handle)
    elif home is not None:
        message.for_name = home


def create(call: Call, dtype: DType, shape: Shape, home: View | str | None = None) -> View:
    with checking_arguments:
        request = arrays_pb2.CreateArrayRequest(type=element_type_of(dtype), shape=shape)
        write_home(call, home, request.options)
    return call.session.hold(call.send(request).array, own=True)


def put(call: Call, values: Host, home: View | str | None = None) -> View:
    view = create(call, values.dtype, values.shape, home)
    upload(call, values, view)
    return view


def upload(call: Call, values: Host, into: View) -> None:
    """The two must agree in size and, but for byte order, in type."""
    if into.version is not None and into.nbytes > call.session.sizes.whole_bytes:
        raise InvalidValueError("a write that takes several messages cannot demand a version")

    def write_chunk(call: Call, start: int, stop: int) -> None:
        request = arrays_pb2.WriteArrayRequest()
        into.part(start, stop).write(request.into)
        write_elements(flat_part(values, start, stop), request.values)
        call.send(request)

    call.for_each_chunk(into.size, into.dtype.itemsize, write_chunk)


def download(call: Call, view: View, into: Host | None = None) -> Host:
    """All chunks are of one version. `into` must be C-contiguous, and of the view's size."""
    result = np.empty(view.shape, view.dtype) if into is None else into
    flat = result.reshape(-1)
    if view.version is None and view.nbytes > call.session.sizes.whole_bytes:
        view = replace(view, version=_read(call, view.part(0, 0)).version)

    def read_chunk(call: Call, start: int, stop: int) -> None:
        flat[start:stop] = read_elements(_read(call, view.part(start, stop)).values).reshape(-1)

    call.for_each_chunk(view.size, view.dtype.itemsize, read_chunk)
    return result


def _read(call: Call, view: View) -> arrays_pb2.ReadArrayResponse:
    request = arrays_pb2.ReadArrayRequest()
    view.write(request.slice)
    response: arrays_pb2.ReadArrayResponse = call.send(request)
    return response
