"""Which samples take part: ranges and sets of columns, and `&`, `|` and `~` of those."""

import datetime
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from primd._errors import (
    InvalidTypeError,
    InvalidValueError,
    ResourceExhaustedError,
    checking_arguments,
    choose,
)
from primd._native import ReadyFilter, View
from primd._operands import (
    Elements,
    Host,
    Number,
    Operand,
    Shape,
    StepResult,
    to_indices,
    to_number,
    to_operand,
    typed_like,
)
from primd._tables.values import has_own_terms

Inclusive: TypeAlias = Literal["both", "left", "right", "neither"]
Bound: TypeAlias = (
    Number | str | datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
)

_MAX_DEPTH = 16
_OPEN_ENDS = {
    "both": (False, False),
    "left": (False, True),
    "right": (True, False),
    "neither": (True, True),
}


class Join(IntEnum):
    ALL_OF = 0
    ANY_OF = 1
    NONE_OF = 2


_JOINS: dict[np.ufunc, Join] = {np.bitwise_and: Join.ALL_OF, np.bitwise_or: Join.ANY_OF}


@dataclass(slots=True, eq=False)
class Tree:
    """A filter as the binding reads it: a range or a set of a column, or a group of `parts`."""

    column: Operand  # Of a group, that of its first part.
    lo: int | float | None = None
    hi: int | float | None = None
    lo_open: bool = False
    hi_open: bool = False
    exact: bool = False
    values: Host | None = None
    join: Join = Join.ALL_OF
    parts: tuple["Tree", ...] = ()
    depth: int = 1
    not_null: bool = False  # This and the next take the place of the range.
    ready: ReadyFilter | None = None

    def columns(self) -> Iterator[Operand]:
        if not self.parts:
            yield self.column
        for part in self.parts:
            yield from part.columns()

    def negated(self) -> "Tree":
        if self.join is Join.NONE_OF:
            return joined(Join.ANY_OF, self.parts)
        return _group(Join.NONE_OF, self._members(Join.ANY_OF))

    def _members(self, join: Join) -> tuple["Tree", ...]:
        return self.parts if self.parts and self.join is join else (self,)


def joined(join: Join, trees: tuple[Tree, ...]) -> Tree:
    """A chain of one operator is one group, and so is not deep."""
    if len(trees) == 1:
        return trees[0]
    return _group(join, tuple([member for tree in trees for member in tree._members(join)]))


def _group(join: Join, parts: tuple[Tree, ...]) -> Tree:
    depth = 1 + max([part.depth for part in parts])
    if depth > _MAX_DEPTH:
        raise ResourceExhaustedError(
            f"the filter nests more than {_MAX_DEPTH} deep; make a mask of a part of it first",
            reason="LIMIT_EXCEEDED",
        )
    return Tree(parts[0].column, join=join, parts=parts, depth=depth)


class Filter(NDArrayOperatorsMixin):
    """Keeps the samples whose element of `column` lies between `lo` and `hi`. NaN never does.

    A bound acts as a Python number does in NumPy: it is first rounded to a float column's type.
    Resident arrays also make filters by comparisons, `isin` and `isnull`. They combine with `&`,
    `|` and `~`, and are evaluated by the call that uses them. `numpy.asarray` gives one's bools,
    which all its other operators and methods fetch.
    """

    __slots__ = ("_client", "_tree")
    _client: Any  # That of a resident column, if it has one.
    _tree: Tree
    dtype = np.dtype(bool)
    __hash__ = object.__hash__

    def __init__(
        self,
        column: Elements,
        lo: Bound | None = None,
        hi: Bound | None = None,
        *,
        inclusive: Inclusive = "both",
    ) -> None:
        lo_open, hi_open = choose("inclusive", inclusive, _OPEN_ENDS)
        self._client = getattr(column, "_client", None)
        if has_own_terms(typed_like(getattr(column, "_operand", None))):
            self._tree = column._between(lo, hi, lo_open, hi_open)  # type: ignore[union-attr]
            return
        with checking_arguments:
            self._tree = Tree(
                to_operand("a filter's column", column, nulls_as_nan=True),
                None if lo is None else to_number("a filter's lo", lo),
                None if hi is None else to_number("a filter's hi", hi),
                lo_open and lo is not None,
                hi_open and hi is not None,
            )

    @property
    def shape(self) -> Shape | None:
        """That of its columns, if that is known."""
        return self._tree.column.shape

    def sum(self, *args: Any, **kwargs: Any) -> Any:
        """How many samples pass."""
        if args or kwargs:
            return np.asarray(self).sum(*args, **kwargs)
        return self._its_client()._count_passing(self._tree)

    def any(self, *args: Any, **kwargs: Any) -> Any:
        return self.sum(*args, **kwargs) != 0

    def all(self, *args: Any, **kwargs: Any) -> Any:
        return (~self).sum(*args, **kwargs) == 0

    def __and__(self, other: "Filter | Elements") -> Any:
        return self._with(Join.ALL_OF, other)

    def __or__(self, other: "Filter | Elements") -> Any:
        return self._with(Join.ANY_OF, other)

    __rand__ = __iand__ = __and__
    __ror__ = __ior__ = __or__

    def __invert__(self) -> "Filter":
        return to_filter(self._tree.negated(), self._client)

    def __bool__(self) -> bool:
        if self.shape is not None and math.prod(self.shape) == 1:
            return bool(self.any())
        raise InvalidValueError(
            "the truth of a filter is ambiguous; write (a > 0) & (a < 1) in place of 0 < a < 1 or "
            "`and`, or call any() or all()"
        )

    def __repr__(self) -> str:
        return f"primd.Filter(shape={self.shape})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Host:
        if copy is False:
            raise InvalidValueError("a filter cannot become a NumPy array without a copy")
        return np.asarray(self._its_client().mask(self, resident=False), dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a Filter has no attribute {name!r}")
        return getattr(np.asarray(self), name)

    def __len__(self) -> int:
        return len(np.asarray(self)) if not self.shape else self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self))

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return (np.array, (np.asarray(self),)) if self._client else (to_filter, (self._tree, None))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc in _JOINS and method == "__call__" and not options:
            other = inputs[1] if inputs[0] is self else inputs[0]
            if getattr(other, "dtype", None) == self.dtype and other.shape == self.shape:
                return self._with(_JOINS[ufunc], other)
        if any(isinstance(each, Filter) for each in options.get("out", ())):
            return NotImplemented
        if "where" in options:
            options["where"] = np.asarray(options["where"])
        return getattr(ufunc, method)(*map(_bools_if_filter, inputs), **options)

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if function is np.flatnonzero:
            return self._its_client().flatnonzero(self)
        if function in (np.count_nonzero, np.sum) and len(args) == 1 and not kwargs:
            return self.sum()
        if Filter in map(type, args):  # Else NumPy would call the methods above with its options.
            return function(*map(_bools_if_filter, args), **kwargs)
        return getattr(function, "__wrapped__", function)(*args, **kwargs)

    def _with(self, join: Join, other: "Filter | Elements") -> Any:
        if self._client and _broadcasts(self.shape, other):
            combine = operator.and_ if join is Join.ALL_OF else operator.or_
            return combine(np.asarray(self), np.asarray(other))
        with checking_arguments:
            tree = other._tree if isinstance(other, Filter) else _of_bools(other)
        client = self._client or getattr(other, "_client", None)
        return to_filter(joined(join, (self._tree, tree)), client)

    def _its_client(self) -> Any:
        if self._client is None:
            raise InvalidTypeError(
                "a filter without a resident column has no daemon to run on; pass it to a client's "
                "or a chain's mask or flatnonzero"
            )
        return self._client


Where: TypeAlias = Filter | Iterable[Filter] | None


def to_selection(mask: object, where: object) -> tuple[Operand | None, Tree | None]:
    """A mask may be a filter too."""
    if where is None and mask is None:
        return None, None
    if mask is None and type(where) is Filter:
        return None, where._tree
    entries: tuple[Any, ...] = () if where is None else (where,)
    if isinstance(where, Iterable) and not isinstance(where, Filter):
        entries = tuple(where)
    if isinstance(mask, Filter):
        mask, entries = None, (*entries, mask)
    for entry in entries:
        if not isinstance(entry, Filter):
            raise InvalidTypeError(
                f"where holds a {type(entry).__name__}; it takes filters such as "
                "column.between(lo, hi), and an array of bool goes in mask"
            )
    tree = joined(Join.ALL_OF, tuple([entry._tree for entry in entries])) if entries else None
    return None if mask is None else to_indices("mask", mask), tree


def also(where: Tree | None, tree: Tree) -> Tree:
    return tree if where is None else joined(Join.ALL_OF, (where, tree))


def to_filter(tree: Tree, client: object) -> Filter:
    made = Filter.__new__(Filter)
    made._tree, made._client = tree, client
    return made


def _broadcasts(shape: Shape | None, other: object) -> bool:
    """Whether NumPy would stretch one of them to match the other."""
    its = () if isinstance(other, bool) else getattr(other, "shape", None)
    if shape is None or its is None or its == shape:
        return False
    return all(
        1 in pair or pair[0] == pair[1] for pair in zip(shape[::-1], its[::-1], strict=False)
    )


def _bools_if_filter(value: object) -> object:
    return np.asarray(value) if isinstance(value, Filter) else value


def _of_bools(value: object) -> Tree:
    column = to_operand("what is combined with a filter", value)
    if isinstance(column, View) and column.format == "b" and column.is_typed:
        return Tree(column, 1)
    if not isinstance(column, StepResult) and column.dtype != bool:
        raise InvalidTypeError(
            f"a filter is combined with {column.dtype}, and not with a filter or bools; a "
            "comparison needs brackets, as in (a > 0) & (b > 0)"
        )
    return Tree(column, 0, 0).negated()
