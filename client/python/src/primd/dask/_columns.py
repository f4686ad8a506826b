"""Sharded arrays and their filters."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn, TypeAlias

import dask.array
import numpy as np

from primd._array import Array
from primd._dtypes import DType
from primd._errors import InvalidTypeError, InvalidValueError
from primd._filters import Bound, Filter, Inclusive
from primd._operands import Shape
from primd._tables.values import unmasked
from primd.dask._shards import Parts, Shards

Keep: TypeAlias = Callable[[Parts], Filter]


class Column(NamedTuple):
    """What a task needs to find an array in a shard. The rows that count pass `keep`."""

    part: int
    name: str | None = None
    keep: Keep | None = None

    def whole(self, parts: Parts) -> Array:
        found: Array = parts[self.part] if self.name is None else parts[self.part][self.name]
        return found

    def where(self, parts: Parts) -> Filter | None:
        return None if self.keep is None else self.keep(parts)

    def selected(self, parts: Parts) -> Array:
        return self.whole(parts) if self.keep is None else self.whole(parts)[self.keep(parts)]


@dataclass(frozen=True, eq=False)
class ShardedFilter:
    """A comparison of a ShardedArray. It combines with `&`, `|` and `~`, and selects rows."""

    _shards: Shards
    _keep: Keep
    _among: Keep | None = None  # The selection that it was made of.
    _item_shape: Shape = ()

    def sum(self, axis: None = None, dtype: None = None, out: None = None) -> Any:
        """How many pass. `numpy.sum` gives these arguments."""
        if (axis, dtype, out) != (None, None, None):
            raise InvalidTypeError("a sharded filter's sum takes no options")
        keep = both(self._among, self._keep)
        return self._shards.reduce(lambda parts: keep(parts).sum(), operator.add)

    def __and__(self, other: "ShardedFilter") -> "ShardedFilter":
        return self._joined(operator.and_, other)

    def __or__(self, other: "ShardedFilter") -> "ShardedFilter":
        return self._joined(operator.or_, other)

    def __invert__(self) -> "ShardedFilter":
        keep = self._keep
        return replace(self, _keep=lambda parts: ~keep(parts))

    def __bool__(self) -> NoReturn:
        raise InvalidValueError("the truth of a filter is ambiguous; write (a > 0) & (a < 1)")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise InvalidTypeError("a sharded filter is no array; compare its array's to_dask()")

    def _joined(self, join: Callable[[Filter, Filter], Filter], other: object) -> "ShardedFilter":
        one, two = self._keep, keep_of(other, self._shards, self._among)
        return replace(self, _keep=lambda parts: join(one(parts), two(parts)))


@dataclass(frozen=True)
class _Both:
    """Two selections by the same filters are equal."""

    one: Keep
    other: Keep

    def __call__(self, parts: Parts) -> Any:
        return self.one(parts) & self.other(parts)


def keep_of(given: object, shards: Shards, among: Keep | None) -> Keep:
    if not isinstance(given, ShardedFilter):
        raise InvalidTypeError(f"a filter of a sharded array is needed, not {type(given).__name__}")
    check_together(shards, among, given._shards, given._among)
    return given._keep


def check_together(ours: Shards, our_rows: object, theirs: Shards, their_rows: object) -> None:
    if ours is not theirs:
        raise InvalidValueError("arrays that are used together must be given to one persist")
    if our_rows != their_rows:
        raise InvalidValueError("arrays that are used together must be selected by one filter")


def both(one: Keep | None, other: Keep) -> Keep:
    return other if one is None else _Both(one, other)


@dataclass(frozen=True, eq=False, repr=False)
class ShardedArray:
    """A Dask array, or a table's column, whose chunks are resident. `persist` makes one.

    NumPy's histograms, `cumsum`, `quantile`, `percentile`, `median`, `min` and `max` take it, and
    give the answers of one large array. For anything else there is `to_dask`.
    """

    _shards: Shards
    _column: Column
    dtype: DType
    _item_shape: Shape = ()

    __array_ufunc__ = None  # So that NumPy's numbers leave a comparison to this class.

    @property
    def shape(self) -> tuple[float, ...]:
        """As in Dask, the length of a selection is NaN."""
        return (sum(self._rows()), *self._item_shape)

    @property
    def ndim(self) -> int:
        return 1 + len(self._item_shape)

    def to_dask(self) -> dask.array.Array:
        """Its chunks are fetched when it is computed. Nulls become NaN, and so integers floats."""
        column, dtype = self._column, np.dtype(float) if self._has_nulls() else self.dtype

        def fetch(parts: Parts) -> Any:
            values = column.selected(parts).numpy()
            return values if values.dtype == dtype else unmasked(np.ma.asarray(values))

        tasks = (self._shards.task(index, fetch) for index in range(len(self._rows())))
        return joined(tasks, [(rows, *self._item_shape) for rows in self._rows()], dtype)

    def between(self, lo: Bound | None, hi: Bound | None, inclusive: Inclusive = "both") -> Any:
        return self._filter("between", lo, hi, inclusive)

    def isin(self, values: Iterable[Bound]) -> ShardedFilter:
        return self._filter("isin", values if isinstance(values, np.ndarray | str) else [*values])

    def isnull(self) -> ShardedFilter:
        return self._filter("isnull")

    def __lt__(self, other: object) -> ShardedFilter:
        return self._compared("__lt__", other)

    def __le__(self, other: object) -> ShardedFilter:
        return self._compared("__le__", other)

    def __gt__(self, other: object) -> ShardedFilter:
        return self._compared("__gt__", other)

    def __ge__(self, other: object) -> ShardedFilter:
        return self._compared("__ge__", other)

    def __eq__(self, other: object) -> Any:
        return self._compared("__eq__", other)

    def __ne__(self, other: object) -> Any:
        return self._compared("__ne__", other)

    def __getitem__(self, key: ShardedFilter) -> "ShardedArray":
        """The elements that pass. Nothing is copied: calls on the result apply the filter."""
        keep = keep_of(key, self._shards, self._column.keep)
        if key._item_shape != self._item_shape:
            raise InvalidValueError(
                "a filter must have the shape of the array that it selects from"
            )
        column = self._column._replace(keep=both(self._column.keep, keep))
        return replace(self, _column=column, _item_shape=())

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise InvalidTypeError("a sharded array may not fit here; call to_dask()")

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        from primd.dask._functions import call  # It needs this class.

        return call(function, args, kwargs)

    def __bool__(self) -> NoReturn:
        raise InvalidValueError("the truth of a sharded array is ambiguous")

    def __len__(self) -> int:
        if self._column.keep is None:
            return sum(self._shards.rows)
        return int(ShardedFilter(self._shards, self._column.keep).sum())

    def __repr__(self) -> str:
        return f"primd.dask.ShardedArray(shape={self.shape}, dtype={self.dtype})"

    def _rows(self) -> list[float]:
        return [rows if self._column.keep is None else np.nan for rows in self._shards.rows]

    def _has_nulls(self) -> bool:
        return self._shards.has_nulls(self._column.part, self._column.name)

    def _compared(self, method: str, other: Any) -> ShardedFilter:
        if isinstance(other, ShardedArray) or np.ndim(other) != 0:
            raise InvalidTypeError("a sharded array is compared with one value; call to_dask()")
        return self._filter(method, other)

    def _filter(self, method: str, *args: Any) -> ShardedFilter:
        column = self._column

        def keep(parts: Parts) -> Any:
            return getattr(column.whole(parts), method)(*args)

        return ShardedFilter(self._shards, keep, column.keep, self._item_shape)


def joined(tasks: Iterable[Any], shapes: list[Any], dtype: DType) -> dask.array.Array:
    chunks = [dask.array.from_delayed(*pair, dtype) for pair in zip(tasks, shapes, strict=True)]
    return dask.array.concatenate(chunks, allow_unknown_chunksizes=True)
