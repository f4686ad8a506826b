"""What operations take: elements on the host, in a resident array, or from an earlier step."""

import operator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from primd._dtypes import element_type_of
from primd._errors import InvalidTypeError, InvalidValueError
from primd._inputs import Host as Host
from primd._inputs import is_arrow_buffer, to_host, untyped
from primd._native import View

Shape: TypeAlias = tuple[int, ...]
Number: TypeAlias = int | float | np.number[Any] | np.bool_


@dataclass(frozen=True, eq=False)
class StepResult:
    """A result of an earlier step of a chain."""

    chain: object
    index: int
    field: str
    shape: Shape | None  # If it is known before the chain runs.
    like: View | None = None  # The column whose logical type it has.


Operand: TypeAlias = Host | View | StepResult


class Remote:
    """Elements that are on the daemon."""

    _operand: View | StepResult

    @property
    def _writeable(self) -> bool:
        return False


Elements: TypeAlias = ArrayLike | Remote


def to_operand(name: str, value: object, *, nulls_as_nan: bool = False) -> Operand:
    """Copies no array: strides and byte order are dealt with as it is sent."""
    if type(value) is np.ndarray:
        element_type_of(value.dtype, name)
        return value
    if isinstance(value, Remote):
        return value._operand
    if isinstance(value, (View, StepResult)):
        return value
    return to_host(name, value, nulls_as_nan=nulls_as_nan)


def typed_like(operand: object) -> View | None:
    """The column whose logical type it has, if it has one."""
    if type(operand) is View:
        return operand if operand.is_typed else None
    return operand.like if type(operand) is StepResult else None


def to_source(name: str, value: object) -> Operand:
    """As `to_operand`, for a copy, to which it does not matter what bytes stand for."""
    return np.asarray(value) if is_arrow_buffer(value) else to_operand(name, value)


def to_indices(name: str, value: object) -> Operand:
    """As `to_operand`, but an empty list counts as integers."""
    operand = to_operand(name, value)
    is_empty_list = isinstance(value, (list, tuple)) and 0 in (operand.shape or ())
    return np.asarray(value, np.int64) if is_empty_list else operand


def to_offsets(name: str, value: object) -> Operand:
    """As `to_indices`, but bytes are more likely a buffer of wider integers than the offsets."""
    if isinstance(value, (bytes, bytearray, memoryview)) and memoryview(value).itemsize == 1:
        raise untyped(name)
    return to_indices(name, value)


def check_aligned(name: str, column: Operand, shape: Shape | None) -> None:
    """The daemon compares only lengths, and would pair a matrix with its transpose."""
    if shape is None or column.shape is None or min(len(shape), len(column.shape)) < 2:
        return
    if column.shape != shape:
        raise InvalidValueError(
            f"{name} has the shape {column.shape}; it must be flat, or have the shape {shape}",
            reason="INVALID_SHAPE",
        )


def to_integer(name: str, value: Any, least: int = 0) -> int:
    try:
        integer = operator.index(value)
    except TypeError:
        raise InvalidTypeError(f"{name} is {value!r}; it must be an integer") from None
    if not least <= integer < 2**64:
        raise InvalidValueError(f"{name} is {integer}; it must be between {least} and 2^64 - 1")
    return integer


def to_number(name: str, value: Any) -> int | float:
    """An integer stays one if 64 bits can hold it."""
    if type(value) is float:
        return value
    if type(value) is not int and getattr(value, "ndim", None) == 0:
        value = to_host(name, value).item()
    if not isinstance(value, (int, float)):
        raise InvalidTypeError(f"{name} is {value!r}; it must be an int or a float")
    return int(value) if isinstance(value, int) and -(2**63) <= value < 2**64 else float(value)
