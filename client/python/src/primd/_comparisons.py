"""Comparisons of the elements on a daemon, which give filters."""

import math
import operator
from collections.abc import Callable, Iterable, Set
from typing import Any

import numpy as np

from primd._dtypes import is_integer
from primd._errors import (
    InvalidTypeError,
    checking_arguments,
)
from primd._filters import Bound, Filter, Inclusive, Join, Tree, joined, to_filter
from primd._inputs import to_host
from primd._native import View
from primd._operands import (
    Elements,
    Operand,
    Remote,
    StepResult,
    to_number,
    typed_like,
)
from primd._routines import Routine, ask, blocking
from primd._tables.values import has_own_terms, to_scalar


class Column(Remote):
    """Elements on the daemon, whose comparisons with numbers are filters, by NumPy's rules."""

    _client: Any  # Unless it is pending.

    def between(self, lo: Bound | None, hi: Bound | None, inclusive: Inclusive = "both") -> Filter:
        """None leaves a side unbounded."""
        return Filter(self, lo, hi, inclusive=inclusive)

    def isin(self, values: Elements | Iterable[Bound]) -> Filter:
        """As `numpy.isin`, with up to 65,536 distinct numbers or times, or any number of labels."""
        if has_own_terms(typed_like(self._operand)):
            return self._filter(self._among(values))
        with checking_arguments:
            given = to_host("values", list(values) if isinstance(values, Set) else values)
        return self._filter(Tree(self._operand, values=np.unique(given)))

    def isnull(self) -> Filter:
        """Keeps the samples that are null or NaN."""
        return self._filter(Tree(self._operand).negated())

    def __lt__(self, other: object) -> Any:
        return self._compared(operator.lt, other)

    def __le__(self, other: object) -> Any:
        return self._compared(operator.le, other)

    def __gt__(self, other: object) -> Any:
        return self._compared(operator.gt, other)

    def __ge__(self, other: object) -> Any:
        return self._compared(operator.ge, other)

    def __eq__(self, other: object) -> Any:
        return self._compared(operator.eq, other)

    def __ne__(self, other: object) -> Any:
        return self._compared(operator.ne, other)

    def _compared_with_elements(self, compare: Callable[[Any, Any], Any], other: object) -> Any:
        return NotImplemented

    def _compared(self, compare: Callable[[Any, Any], Any], other: Any) -> Any:
        is_not = compare is operator.ne
        tree: Tree | None
        if has_own_terms(typed_like(self._operand)) and np.ndim(other) == 0:
            tree = self._compared_in_own_terms(compare, other)
        elif (tree := self._compared_with_number(compare, other)) is None:
            return self._compared_with_elements(compare, other)
        if is_not and (like := typed_like(self._operand)) and like.null_bits is not None:
            tree = joined(Join.ANY_OF, (tree, self._nulls()._tree))
        return self._filter(tree.negated() if is_not else tree)

    def _nulls(self) -> Filter:
        return self._filter(Tree(self._operand, not_null=True).negated())

    def _compared_in_own_terms(self, compare: Callable[[Any, Any], Any], other: object) -> Tree:
        if other is None:
            raise InvalidTypeError("a null passes no comparison; call isnull()")
        if compare in (operator.eq, operator.ne):
            return self._among([other])
        if compare in (operator.lt, operator.le):
            return self._between(None, other, False, compare is operator.lt)
        return self._between(other, None, compare is operator.gt, False)

    @blocking
    def _between(self, lo: object, hi: object, lo_open: bool, hi_open: bool) -> Routine[Tree]:
        column = self._resident()
        with checking_arguments:
            low, high = (None if end is None else to_scalar(column, end) for end in (lo, hi))
            if (low is None) != (lo is None) or (high is None) != (hi is None):
                return Tree(column, 1, 0)  # NaT, with which no comparison holds.
            request = self._client._connection.between(column, low, high, lo_open, hi_open)
        return Tree(column, ready=(yield from ask(request)))

    @blocking
    def _among(self, values: Any) -> Routine[Tree]:
        column = self._resident()
        with checking_arguments:
            if hasattr(values, "to_pylist"):
                values = values.to_pylist()
            scalars = (
                to_scalar(column, one) for one in ([values] if isinstance(values, str) else values)
            )
            request = self._client._connection.among(
                column, [*{s for s in scalars if s is not None}]
            )
        return Tree(column, ready=(yield from ask(request)))

    def _resident(self) -> View:
        if not isinstance(self._operand, View):
            raise InvalidTypeError(
                "pending times or labels cannot be compared; run the chain first"
            )
        return self._operand

    def _compared_with_number(
        self, compare: Callable[[Any, Any], Any], other: object
    ) -> Tree | None:
        """None if it is no number. For `!=`, it gives the opposite."""
        column = self._operand
        # NumPy's own scalars keep their type, where Python's take the column's.
        exact = type(other) not in (int, float, bool)
        if exact and not (isinstance(other, np.number | np.bool_) and np.isrealobj(other)):
            return None
        if type(other) is int and not -(2**63) <= other < 2**64 and _holds_integers(column):
            other = math.inf if other > 0 else -math.inf
        with checking_arguments:
            bound = to_number("the number", other)
        tree = Tree(column, 1, 0)  # It keeps nothing, as a comparison with NaN does.
        if not math.isnan(bound):
            lo = None if compare in (operator.lt, operator.le) else bound
            hi = None if compare in (operator.gt, operator.ge) else bound
            tree = Tree(column, lo, hi, compare is operator.gt, compare is operator.lt, exact)
        return tree

    def _filter(self, tree: Tree) -> Filter:
        return to_filter(tree, getattr(self, "_client", None))


def _holds_integers(column: Operand) -> bool:
    return not isinstance(column, StepResult) and is_integer(column.dtype)
