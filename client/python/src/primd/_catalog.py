"""Finds and names resident arrays."""

from collections.abc import Callable
from enum import Enum
from typing import Literal, NamedTuple, Self, TypeAlias

from primd._call_settings import to_seconds
from primd._errors import (
    InvalidTypeError,
    InvalidValueError,
    NameTakenError,
    NotFoundError,
    checking_arguments,
    choose,
)
from primd._native import Connection, Home, Request, View
from primd._routines import Routine, ask

IfTaken: TypeAlias = Literal["fail", "replace", "existing"]

_IF_TAKEN = {"fail": 1, "replace": 2, "existing": 3}  # As on the wire.
_LONGEST_LEASE_SECONDS = 365 * 24 * 3600


class Kind(Enum):
    ARRAY = "an array"
    ACCUMULATOR = "an accumulator"
    TABLE = "a table"


def to_lease(value: object) -> float:
    seconds = to_seconds("lease", value)
    if not 0 < seconds <= _LONGEST_LEASE_SECONDS:
        raise InvalidValueError(f"lease is {seconds} s; it must be above 0, and at most a year")
    return seconds


def to_name(value: object) -> str:
    if not isinstance(value, str):
        raise InvalidTypeError(f"a name must be a string, not {type(value).__name__}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidValueError(f"the name {value!r} is not valid Unicode") from None
    return value


def open_named(connection: Connection, name: object, kind: Kind) -> Routine[View]:
    view = yield from ask(connection.open(to_name(name)))
    return (yield from _checked(connection, view, kind))


def _checked(connection: Connection, view: View, kind: Kind) -> Routine[View]:
    """An accumulator will do as an array."""
    if kind is not Kind.ACCUMULATOR and view.is_table == (kind is Kind.TABLE):
        return view
    info = yield from ask(connection.describe(view))
    if info.accumulator and kind is Kind.ACCUMULATOR:
        return view
    found = "a table, which open_table gives" if view.is_table else "a plain array"
    raise InvalidTypeError(f"{info.name!r} is {found}, not {kind.value}")


class Naming(NamedTuple):
    name: str
    if_taken: int
    lease: float | None
    kind: Kind  # What an existing array must be.

    @classmethod
    def of(cls, name: object, if_taken: object, lease: object, kind: Kind) -> Self:
        seconds = None if lease is None else to_lease(lease)
        return cls(to_name(name), choose("if_taken", if_taken, _IF_TAKEN), seconds, kind)

    def publish(self, connection: Connection, view: View) -> Routine[View]:
        """Returns the array that has the name afterwards."""
        named = yield from ask(connection.name(view, self.name, self.if_taken, self.lease))
        if named.handle == view.handle:
            return named
        return (yield from _checked(connection, named, self.kind))

    def make_and_publish(
        self, connection: Connection, make: Callable[[Home], Request[View]]
    ) -> Routine[View]:
        """Looks first, so that nothing is uploaded in vain. Only the naming is atomic."""
        if self.if_taken != _IF_TAKEN["replace"]:
            try:
                existing = yield from ask(connection.open(self.name))
            except NotFoundError:
                pass
            else:
                if self.if_taken == _IF_TAKEN["fail"]:
                    raise NameTakenError(f"another array is called {self.name!r}; see if_taken")
                return (yield from _checked(connection, existing, self.kind))
        with checking_arguments:
            request = make(Home(for_name=self.name))
        made = yield from ask(request)
        return (yield from self.publish(connection, made))
