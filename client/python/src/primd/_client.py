"""The client."""

import math
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, ParamSpec, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from primd import _catalog
from primd._accumulator import Accumulator
from primd._analysis import Analysis
from primd._array import Array
from primd._background import Background, Task
from primd._bins import BinsLike, to_axes
from primd._catalog import IfTaken, Kind
from primd._chain import Chain
from primd._dtypes import element_type_of, wire_dtype
from primd._errors import (
    InvalidTypeError,
    InvalidValueError,
    NotFoundError,
    PreconditionError,
    checking_arguments,
)
from primd._exchange import TYPED_FIELDS, Places, Results, Step, perform
from primd._filters import Filter, Where
from primd._future import Future
from primd._histogram import Count
from primd._indexing import stand_in
from primd._info import ArrayInfo, Device, ServerInfo
from primd._like import histograms
from primd._like.histograms import Selection
from primd._native import Connection, Home, Request, View
from primd._operands import Elements, Host, Shape, StepResult, to_integer, to_operand
from primd._operations import Output, Target
from primd._routines import Routine, ask, blocking
from primd._samples import to_samples
from primd._tables.inputs import is_in_memory, to_upload
from primd._tables.table import Table
from primd._tables.values import decoded
from primd._tls import Tls

P = ParamSpec("P")
T = TypeVar("T")
Near: TypeAlias = Array | Table | Device | None


class Client(Analysis[Host]):
    """A connection to a daemon, which `connect` makes. Any number of threads may share it.

    Inputs may have any size: what does not fit a message is cut, carried or uploaded first.
    """

    def __init__(self, connection: Connection, address: str, tls: Tls | None) -> None:
        self._connection, self._address, self._tls = connection, address, tls
        self._background = Background()
        self._at_end = ExitStack()  # For a daemon that is this client's own.
        # It also runs when the client is dropped, and at exit.
        self._end = weakref.finalize(self, _end, connection, self._background, self._at_end)

    @property
    def address(self) -> str:
        return self._address

    @blocking
    def info(self) -> Routine[ServerInfo]:
        """The daemon's version, devices and limits. Of replicas, any one answers."""
        return (yield from ask(self._connection.info()))

    @blocking
    def devices(self) -> Routine[list[Device]]:
        """Those of all the replicas that answer. An array can be put `near` one."""
        return (yield from ask(self._connection.devices()))

    def set_token(self, token: str) -> None:
        """Signs the requests from now on with this token, or with none if it is empty.

        The client keeps its arrays, so it should be the same tenant's.
        """
        self._connection.set_token(to_token(token))

    def close(self) -> None:
        """Waits for the futures, and deletes the arrays that this client made and never named.

        A request that is waiting to be sent again gets its last attempt at once.
        """
        self._background.close()
        self._connection.stop_retrying()
        self._background.join()
        self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"primd.Client({self.address!r})"

    @blocking
    def histogram(
        self,
        a: Elements,
        bins: BinsLike | str = 10,
        range: ArrayLike | None = None,
        density: bool | None = None,
        weights: Elements | None = None,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
    ) -> Routine[tuple[Host, Host]]:
        """As `numpy.histogram`, of the samples that pass `mask` and the filters in `where`.

        `bins` may also be any that `count` takes. Sums of weights have the weights' type, or one of
        64 bits where that would wrap or round them. Those of integers are exact.
        """
        selection = Selection(weights, mask, where)
        return histograms.histogram(self._connection, a, bins, range, density, selection)

    @blocking
    def histogram2d(
        self,
        x: Elements,
        y: Elements,
        bins: BinsLike | Sequence[BinsLike] = 10,
        range: ArrayLike | Sequence[ArrayLike | None] | None = None,
        density: bool | None = None,
        weights: Elements | None = None,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
    ) -> Routine[tuple[Host, Host, Host]]:
        """As `numpy.histogram2d`, of the samples that pass `mask` and the filters in `where`."""
        selection = Selection(weights, mask, where)
        return histograms.histogram2d(self._connection, x, y, bins, range, density, selection)

    @blocking
    def histogramdd(
        self,
        sample: Elements | Sequence[Elements],
        bins: BinsLike | Sequence[BinsLike] = 10,
        range: Sequence[ArrayLike | None] | None = None,
        density: bool | None = None,
        weights: Elements | None = None,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
    ) -> Routine[tuple[Host, list[Host]]]:
        """As `numpy.histogramdd`, on up to eight axes, of the samples that pass the filters."""
        selection = Selection(weights, mask, where)
        return histograms.histogramdd(self._connection, sample, bins, range, density, selection)

    @blocking
    def bincount(
        self,
        x: Elements,
        weights: Elements | None = None,
        minlength: int = 0,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
    ) -> Routine[Host]:
        """As `numpy.bincount`, of the samples that pass `mask` and the filters in `where`."""
        return histograms.bincount(self._connection, x, minlength, Selection(weights, mask, where))

    def chain(self) -> Chain:
        """Starts a series of operations that will run in one round trip."""
        return Chain(self)

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Starts `function(*args, **kwargs)`: a method of this client, or anything that calls some.

        Calls that are in flight together share messages, and the daemon fuses them. An operation
        needs no thread of Python's, so thousands can be; other functions share 64.
        Cancelling the future stops its calls, also on the daemon. The arguments must not change
        until it is done, and its callbacks must not wait for another future.
        """
        if not callable(function):
            raise InvalidTypeError("submit takes a function and its arguments, not a call's result")
        task: Task[T] = Task(self._background, self)
        return task.start(function, args, kwargs)

    @blocking
    def put(
        self,
        a: Elements,
        name: str | None = None,
        *,
        if_taken: IfTaken = "fail",
        near: Near = None,
    ) -> Routine[Array]:
        """Uploads an array. With a `name` it is published once it is complete: see `Array.publish`.

        Arrays that are used together must share a device. Those whose names agree up to the first
        "/" do, and an unnamed one can be put `near` another, or one of `devices()`. A resident
        array is copied, also from another device or replica.
        """
        with checking_arguments:
            values = to_operand("a", a)
        if isinstance(values, StepResult):
            raise InvalidTypeError("a is pending; have its chain's run() return it as resident")
        put = partial(self._connection.put, values)
        return Array(self, (yield from self._make(put, name, if_taken, near)))

    @blocking
    def put_table(
        self,
        data: Any,
        name: str | None = None,
        *,
        if_taken: IfTaken = "fail",
        near: Near = None,
    ) -> Routine[Table]:
        """Uploads a table a batch at a time, with the options of `put`.

        `data` is a dict of columns, or has `__arrow_c_stream__`, as the tables of pyarrow, pandas,
        polars and DuckDB do. A name publishes all its columns at once.
        """
        with checking_arguments:
            upload = to_upload(self._connection, data)
        made = self._make(upload, name, if_taken, near, Kind.TABLE, once=not is_in_memory(data))
        return Table(self, (yield from made))

    @blocking
    def zeros(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike = float,
        *,
        name: str | None = None,
        if_taken: IfTaken = "fail",
        near: Near = None,
    ) -> Routine[Array]:
        """Makes a resident array of zeros, with the options of `put`."""
        with checking_arguments:
            extents, dtype = _to_shape(shape), wire_dtype(dtype, "the array")
        create = partial(self._connection.zeros, element_type_of(dtype), extents)
        return Array(self, (yield from self._make(create, name, if_taken, near)))

    @blocking
    def shared_zeros(self, shape: int | Sequence[int], dtype: DTypeLike = float) -> Routine[Host]:
        """Makes a NumPy array of zeros, in memory that the daemon's device reads and writes.

        This client's calls use it, and its C-contiguous views, where they are: as any operand or
        result. It is freed with its last view. Allocating is slow, so use one for many calls.
        Raises PreconditionError unless the daemon is on this node, and shares memory.
        """
        with checking_arguments:
            extents, dtype = _to_shape(shape), wire_dtype(dtype, "the array")
            stand_in(extents, dtype)  # Raises if NumPy cannot have the shape.
        memory = yield from ask(self._connection.share(math.prod(extents) * dtype.itemsize))
        return memory.view(dtype).reshape(extents)

    @blocking
    def accumulator(
        self,
        bins: BinsLike,
        y_bins: BinsLike | None = None,
        *more_bins: BinsLike,
        dtype: DTypeLike = float,
        y_dtype: DTypeLike | None = None,
        more_dtypes: Sequence[DTypeLike] | None = None,
        weighted: bool = False,
        segments: int | None = None,
        channels: int | None = None,
        name: str | None = None,
        if_taken: IfTaken = "fail",
        near: Near = None,
    ) -> Routine[Accumulator]:
        """Makes an empty resident histogram, with the options of `put`.

        Its bins need a range or edges. It counts samples of `dtype`, and on the other axes those of
        `y_dtype` and `more_dtypes`, which are by default the same. Fills need so many segments and
        channels, and weights if `weighted`.
        """
        with checking_arguments:
            axes = to_axes(bins) if y_bins is None else to_axes(bins, y_bins, *more_bins)
            if any(axis.needs_samples for axis in axes):
                raise InvalidValueError("an accumulator's bins need a range, a range_of or edges")
            if y_bins is None and (y_dtype is not None or more_bins):
                raise InvalidValueError("y_dtype needs y_bins, and so do more bins")
            more = [dtype] * len(more_bins) if more_dtypes is None else more_dtypes
            if len(more) != len(more_bins):
                raise InvalidValueError("more_dtypes must have one for each axis after the second")
            dtypes = (dtype, dtype if y_dtype is None else y_dtype, *more)[: len(axes)]
            shape = (0,) if channels is None else (0, to_integer("channels", channels, least=1))
            samples = to_samples(
                *(np.empty(shape, each) for each in dtypes),
                weights=np.empty(0) if weighted else None,
                segments=segments,
                channels=channels is not None,
            )
        start = partial(self._connection.accumulator, Count(samples, axes))
        made = yield from self._make(start, name, if_taken, near, Kind.ACCUMULATOR)
        return Accumulator(self, made)._showing(tuple(axis.source for axis in axes))

    @blocking
    def open(self, name: str) -> Routine[Array]:
        """The array that has that name now. It stays the same one if the name moves on."""
        view = yield from _catalog.open_named(self._connection, name, Kind.ARRAY)
        return Array(self, view)

    @blocking
    def open_accumulator(self, name: str) -> Routine[Accumulator]:
        """As `open`, for an accumulator."""
        view = yield from _catalog.open_named(self._connection, name, Kind.ACCUMULATOR)
        return Accumulator(self, view)

    @blocking
    def open_table(self, name: str) -> Routine[Table]:
        """As `open`, for a table."""
        return Table(self, (yield from _catalog.open_named(self._connection, name, Kind.TABLE)))

    @blocking
    def arrays(self, prefix: str = "") -> Routine[list[ArrayInfo]]:
        """Describes the arrays whose names start with `prefix`, each replica's oldest first."""
        return (yield from ask(self._connection.arrays(_catalog.to_name(prefix))))

    @blocking
    def delete(self, name: str) -> Routine[None]:
        """Deletes the array or table of that name."""
        yield self._connection.delete_named(_catalog.to_name(name))

    def _perform(self, step: Step, places: Places) -> Routine[Results]:
        results = yield from perform(self._connection, step, places)
        for field, result in results.items():
            if isinstance(result, View):
                results[field] = Array(self, result)
            elif field in TYPED_FIELDS and (column := step.like()):
                results[field] = yield from decoded(self._connection, column, result)
        return results

    def _written(self, target: Target, result: Output) -> Output:
        return target

    def _make(
        self,
        make: Callable[[Home], Request[View]],
        name: object,
        if_taken: object,
        near: object,
        kind: Kind = Kind.ARRAY,
        *,
        once: bool = False,
    ) -> Routine[View]:
        if name is not None:
            if near is not None:
                raise InvalidValueError("name and near are both given; a name decides the device")
            naming = _catalog.Naming.of(name, if_taken, None, kind)
            try:
                return (yield from naming.make_and_publish(self._connection, make))
            except (NotFoundError, PreconditionError) as error:
                # Until it has its name, a restart loses it, and its group may start elsewhere.
                if once or error.reason not in ("LOST_ARRAY", "OTHER_REPLICA", "OTHER_DEVICE"):
                    raise
            return (yield from naming.make_and_publish(self._connection, make))
        if if_taken != "fail":
            raise InvalidValueError("if_taken needs a name")
        with checking_arguments:
            request = make(_to_home(near))
        return (yield from ask(request))


def _to_home(near: object) -> Home:
    if isinstance(near, Device):
        return Home(replica=near.replica, device=near.id)
    if near is not None and not isinstance(near, Array | Table):
        raise InvalidTypeError(
            f"near is a {type(near).__name__}; it must be a resident array, or one of devices()"
        )
    return Home(None if near is None else near._operand)


def _end(connection: Connection, background: Background, at_end: ExitStack) -> None:
    with at_end:
        background.stop(connection)


def to_token(token: object) -> bytes:
    if not isinstance(token, str):
        raise InvalidTypeError(f"the token is a {type(token).__name__}; it must be a string")
    return token.encode(errors="surrogatepass")


def _to_shape(shape: object) -> Shape:
    return tuple(to_integer("an extent", n) for n in np.atleast_1d(np.array(shape, object)))
