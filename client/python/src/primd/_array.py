"""Resident arrays, as users see them."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from primd._analysis import Analysis
from primd._catalog import IfTaken, Kind, Naming
from primd._comparisons import Column
from primd._dlpack import exports
from primd._dtypes import DType
from primd._errors import (
    InvalidTypeError,
    InvalidValueError,
    checking_arguments,
)
from primd._filters import Filter
from primd._indexing import select, stand_in
from primd._info import ArrayInfo
from primd._inputs import check_no_nulls_become, is_on_gpu, to_host
from primd._like import dispatch
from primd._native import Connection, To, View, arrow_schema, columns_of
from primd._operands import Host, Remote, Shape, to_integer
from primd._routines import Routine, ask, blocking, routine_of
from primd._tables.values import decoded, dtype_of, type_name, unmasked, zone_of


class Window(NamedTuple):
    """Which part of a resident array an Array shows, and on what terms."""

    whole: Shape | None = None  # The shape of all of it, if the Array's may be another.
    offset: int = 0
    version: int | None = None
    writeable: bool = True
    column: str | None = None  # If the array is a table.

    def of(self, whole: View, shape: Shape) -> View:
        whole = whole if self.column is None else columns_of(whole)[self.column]
        view = whole.slice(self.offset, math.prod(shape)).reshape(shape)
        return view if self.version is None else view.at_version(self.version)


class Array(Column):
    """Elements in the memory of a daemon's device. A Client makes them.

    An array that this client made and never named is deleted with its last reference, or when the
    client closes. NumPy's histograms, `bincount` and `cumsum` run on the daemon when they are given
    one. So do `sum`, `mean`, `std`, `var`, `min`, `max`, `median`, `quantile`, `percentile` and
    their `nan` forms, over all of it or its last axis. Other functions fetch it. To compare it with
    a number makes a Filter.

    A pickle refers to the same array, and `copy.copy` makes another on the device. On the
    daemon's node, `from_dlpack` of PyTorch, CuPy or NumPy gives its own memory.
    """

    _operand: View
    _window = Window()
    _kind: ClassVar[Kind] = Kind.ARRAY
    _attach: Callable[[], tuple[Analysis[Host], View]]  # Only if it was unpickled.

    def __init__(self, client: Analysis[Host], view: View) -> None:
        self._client = client
        self._operand = view

    if not TYPE_CHECKING:  # Or every misspelt attribute would pass.

        def __getattr__(self, name: str) -> Any:
            if name in ("_client", "_operand") and "_attach" in vars(self):
                self._client, self._operand = self._attach()
            return object.__getattribute__(self, name)

    @property
    def dtype(self) -> DType:
        """For a table's column, that of its `numpy()`."""
        return dtype_of(self._operand)

    @property
    def type(self) -> str:
        """The name of its logical type, as Arrow would call it."""
        return type_name(self._operand)

    @property
    def null_count(self) -> int:
        """NaN does not count."""
        return 0 if self._operand.null_bits is None else int(self._nulls().sum())

    @property
    def shape(self) -> Shape:
        return self._operand.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._operand.size

    @property
    def nbytes(self) -> int:
        return self._operand.nbytes

    @blocking
    def numpy(self, out: Host | None = None) -> Routine[Host]:
        """Fetches the elements, into `out` if that is given, which must match in shape and type.

        A write between its chunks raises VersionChangedError. Nulls come as NaN, NaT or None, and
        integers and bools that have any as a masked array.
        """
        if self._operand.is_typed:
            return (yield from self._decoded(out))
        if out is None:
            values: Host = yield self._connection.read(self._operand, To.HOST)
            return values
        self._check_fits(out)
        if out.flags.c_contiguous and out.dtype.isnative:
            yield self._connection.read(self._operand, out)
        else:
            np.copyto(out, (yield self._connection.read(self._operand, To.HOST)))
        return out

    def to_numpy(self) -> Host:
        """As `numpy`, but with NaN in place of a mask. matplotlib fetches a column so."""
        return unmasked(self.numpy())

    def reshape(self, *shape: Any) -> "Array":
        """A view in another shape, as NumPy's `reshape` gives."""
        with checking_arguments:
            new_shape = self._stand_in().reshape(*shape).shape
        return self._view(self._operand.reshape(new_shape))

    def at_version(self, version: int) -> "Array":
        """A view whose every use raises VersionChangedError unless the array has that version."""
        version = to_integer("version", version)
        return self._view(self._operand.at_version(version), version=version)

    @blocking
    def info(self) -> Routine[ArrayInfo]:
        """Describes the whole array, of which this may be a view, as it is now."""
        return (yield from ask(self._connection.describe(self._operand)))

    @blocking
    def accept_checkpoint(self) -> Routine[ArrayInfo]:
        """Lets an array that a crash has left behind be used again, as it was when last saved.

        An accumulator then knows the fill ids that it knew at that time, so all fills can be sent
        again, and each counts once. An array that is not behind stays as it is.
        """
        return (yield from ask(self._connection.accept_checkpoint(self._operand)))

    def publish(self, name: str, *, if_taken: IfTaken = "fail", lease: float | None = None) -> Self:
        """Gives the array a name, atomically, and returns the array that then has the name.

        `if_taken` is "fail", "replace", or "existing" to keep the array that has the name. A named
        array outlives the client: until it is deleted, or has gone unused for `lease` seconds.
        """
        naming = Naming.of(name, if_taken, lease, self._kind)
        return type(self)(self._client, self._publish(naming))

    @blocking
    def delete(self) -> Routine[None]:
        """Frees the array now, even if it has a name, or other clients use it."""
        yield self._connection.delete(self._whole("deleted"))

    def __getitem__(self, key: Any) -> Any:
        """Consecutive elements give a view, and one gives a NumPy scalar.

        Any other slice is copied on the device. That copy is read-only, since a write to it would
        not reach this array, as it does in NumPy. An array of integers gathers, as `take` does,
        and a filter or an array of bools selects.
        """
        if type(key) is slice and key.step is None and (shape := self._operand.shape):
            with checking_arguments:  # The most common, and the simplest.
                first, last, _ = key.indices(shape[0])
            rows, row = max(last - first, 0), math.prod(shape[1:])
            start = first * row if rows else 0
            view = self._operand.slice(start, rows * row)
            return self._view(view if len(shape) == 1 else view.reshape((rows, *shape[1:])), start)
        if isinstance(key, Filter):
            return self._client.select(self, where=key)
        if is_on_gpu(key):
            key = self._client.put(key) if key.ndim else key.item()
        if isinstance(key, (list, Remote)) or (isinstance(key, np.ndarray) and key.ndim > 0):
            is_bools = isinstance(key, list) and key and isinstance(key[0], bool | np.bool_)
            if is_bools or getattr(key, "dtype", None) == np.bool_:
                return self._client.select(self, mask=key)
            return self._client.take(self, key)
        with checking_arguments:
            selected = select(self._operand.shape, key)
        if selected.outer:
            size = self._operand.dtype.itemsize
            offsets = selected.starts() * size
            sizes = np.broadcast_to(selected.run * size, offsets.shape)
            copy = self._client.memcpy(self, offsets, sizes)._operand
            packed = Array(self._client, copy)
            return packed._view(copy.reshape(selected.shape), writeable=False)
        view = self._operand.slice(selected.start, selected.run).reshape(selected.shape)
        array = self._view(view, selected.start)
        return array if selected.shape else array.numpy()[()]

    @blocking
    def __setitem__(self, key: Any, values: "ArrayLike | Array") -> Routine[None]:
        """As in NumPy. Resident values that need broadcasting or converting go through the host."""
        if not self._writeable:
            cause = "a table's column, or has the type of one"
            if not self._window.writeable:
                cause = "a copy of a slice with gaps"
            raise InvalidValueError(f"the array is read-only, since it is {cause}")
        with checking_arguments:
            selected = select(self.shape, key)
            source = self._fitted(values, selected.shape)
        if isinstance(source, Array) and source._operand.handle == self._operand.handle:
            source = yield from routine_of(source._copy)  # A copy may not read what it writes.
        if not selected.outer and isinstance(source, np.ndarray):
            yield self._connection.write(self._operand.slice(selected.start, selected.run), source)
            return
        offsets, run_bytes = (
            selected.starts() * self.dtype.itemsize,
            selected.run * self.dtype.itemsize,
        )
        packed, sizes = (
            np.arange(offsets.size) * run_bytes,
            np.broadcast_to(run_bytes, offsets.shape),
        )
        yield from routine_of(
            self._client.memcpy, source, packed, sizes, self, offsets, unique=True
        )

    def __len__(self) -> int:
        if not (shape := self._operand.shape):
            raise InvalidTypeError("an array without axes has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy()) if self.ndim == 1 else (self[i] for i in range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return iter(list(self)[::-1])

    def __bool__(self) -> bool:
        if self.size != 1:
            raise InvalidValueError(f"the truth of an array of {self.size} elements is ambiguous")
        return bool(self.numpy())

    def __repr__(self) -> str:
        return f"primd.{type(self).__name__}(shape={self.shape}, dtype={self.dtype})"

    def __copy__(self) -> "Array":
        return self._copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Host:
        if copy is False:
            raise InvalidValueError("a resident array cannot become a NumPy array without a copy")
        return np.asarray(self.to_numpy(), dtype)

    @blocking
    def __arrow_c_array__(self, requested_schema: object = None) -> Routine[tuple[object, object]]:
        schema = arrow_schema(self._operand)
        return schema, (yield from ask(self._connection.read_arrow(self._operand)))

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return exports.export(self, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exports.device_of(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return dispatch.call_ufunc(Array, ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        return dispatch.call_function(Array, self._client, function, args, kwargs)

    @property
    def _connection(self) -> Connection:
        connection: Connection = self._client._connection
        return connection

    @property
    def _writeable(self) -> bool:
        window = self._window
        return window.writeable and window.column is None and not self._operand.is_typed

    def _compared_with_elements(self, compare: Callable[[Any, Any], Any], other: object) -> Any:
        columns = [each for each in (self, other) if isinstance(each, Array)]
        if not any(each._operand.is_typed for each in columns):
            return compare(self.to_numpy(), other)
        if other is None:
            raise InvalidTypeError("a null passes no comparison; call isnull()")
        if len({bool(zone_of(each._operand)) for each in columns}) > 1:
            raise InvalidTypeError("only one of the columns holds times with a zone")
        sides = (each.numpy() if isinstance(each, Array) else each for each in (self, other))
        ours, theirs = np.broadcast_arrays(*map(np.asarray, sides))
        kept = np.ones(ours.shape, bool)
        for each in columns:
            if each._operand.null_bits is not None:
                kept &= ~np.asarray(each._nulls())
        kept[kept] = compare(ours[kept], theirs[kept])
        return kept

    def _view(
        self, view: View, start: int = 0, *, version: int | None = None, writeable: bool = True
    ) -> "Array":
        array, old = Array(self._client, view), self._window
        array._window = Window(
            self._operand.shape if old.whole is None else old.whole,
            old.offset + start,
            old.version if version is None else version,
            writeable and old.writeable,
            old.column,
        )
        return array

    def _decoded(self, out: Host | None) -> Routine[Host]:
        if out is not None:
            self._check_fits(out)
        elements = yield self._connection.read(self._operand, To.HOST)
        values = yield from decoded(self._connection, self._operand, elements)
        if out is None:
            return values
        if np.ma.is_masked(values):
            raise InvalidValueError("the column has nulls, which out cannot hold")
        np.copyto(out, values)
        return out

    @blocking
    def _copy(self) -> Routine["Array"]:
        flat = yield from routine_of(self._client.memcpy, self, [0], [self.nbytes])
        return Array(self._client, flat._operand.reshape(self.shape))

    @blocking
    def _publish(self, naming: Naming) -> Routine[View]:
        return (yield from naming.publish(self._connection, self._whole("published")))

    def _check_fits(self, out: object) -> None:
        if not isinstance(out, np.ndarray):
            raise InvalidTypeError(f"out is a {type(out).__name__}; it must be a NumPy array")
        if not np.can_cast(self.dtype, out.dtype, "equiv"):
            raise InvalidTypeError(f"out holds {out.dtype}; it must hold {self.dtype}")
        if out.shape != self.shape:
            raise InvalidValueError(
                f"out has the shape {out.shape}; it must have {self.shape}", reason="INVALID_SHAPE"
            )
        if not out.flags.writeable:
            raise InvalidValueError("out is read-only")

    def _stand_in(self) -> Host:
        return stand_in(self._operand.shape, self._operand.dtype)

    def _fetch_read_only(self) -> Host:
        """So that a function that would write to it fails, instead of writing to a copy."""
        if self.dtype.kind not in "mMO" and self.null_count:
            raise InvalidValueError(
                "NumPy would take this column's nulls for values; leave them out, as "
                "it[~it.isnull()] does, or pass np.asarray(it), in which they are NaN"
            )
        values = self.to_numpy()
        values.flags.writeable = False
        return values

    def _whole(self, verb: str) -> View:
        if self._window.column is not None:
            raise InvalidValueError(
                f"a column cannot be {verb} apart from its table; a copy.copy of it can"
            )
        if self._window.whole not in (None, self.shape) or self._window.version is not None:
            raise InvalidValueError(f"only a whole array can be {verb}, and this is a view of one")
        return self._operand

    def _fitted(self, values: Any, shape: Shape) -> "Host | Array":
        if (
            isinstance(values, Array)
            and (values.dtype, values.shape) == (self.dtype, shape)
            and not values._operand.is_typed
        ):
            return values
        given = to_host("the value", values)
        check_no_nulls_become("the value", values, given, self.dtype)
        # Python's own numbers are checked against the type, and those of arrays are cast.
        converted = np.asarray(
            values if isinstance(values, int | list | tuple | range) else given, self.dtype
        )
        while converted.ndim > len(shape) and len(converted) == 1:
            converted = converted[0, ...]
        return np.broadcast_to(converted, shape)
