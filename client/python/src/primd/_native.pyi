"""The C++ client, as client/python/native binds it."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, Generic, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray

from primd._info import ArrayInfo, Execution, ServerInfo

_T_co = TypeVar("_T_co", covariant=True)
_Task = TypeVar("_Task")
_Host: TypeAlias = NDArray[Any]
_Logs: TypeAlias = tuple[list[Execution], ...]
_Places: TypeAlias = Mapping[str, To | View | _Host]
_Results: TypeAlias = dict[str, Any]

@final
class To(Enum):
    HOST = 0
    NEW_ARRAY = 1
    NOWHERE = 2

@final
class View:
    """Consecutive elements of a resident array, which it keeps alive."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def handle(self) -> tuple[str, str, int]: ...
    def slice(self, offset: int, count: int, /) -> View: ...
    def reshape(self, shape: tuple[int, ...], /) -> View: ...
    def at_version(self, version: int, /) -> View: ...

@final
class Home:
    """Which replica and device a new array goes to."""

    def __init__(self, near: View | None = None, for_name: str = "") -> None: ...

@final
class Stop:
    """Ends the calls that were given it, and any that will be."""

    def request(self) -> None: ...

@final
class Request(Generic[_T_co]):
    """A call with its arguments. It is made when it is waited for, or an Inbox starts it."""

    @property
    def timeout(self) -> float: ...
    def wait(
        self,
        seconds: float,
        stop: Stop | None,
        logs: _Logs,
        progress: Callable[[int, int], object] | None,
    ) -> _T_co: ...

@final
class Inbox(Generic[_Task]):
    def start(
        self, task: _Task, request: Request[Any], seconds: float, stop: Stop, logs: _Logs, /
    ) -> bool:
        """Returns False if the request can only be waited for."""

    def flush(self) -> None:
        """Waits until all those calls have started."""

    def take(self) -> list[tuple[_Task, object]]:
        """Waits for tasks to end, each with a result or an exception. Empty after `close`."""

    def close(self) -> None: ...

@final
class Connection:
    def __init__(
        self,
        address: str,
        token: bytes,
        tls: tuple[bytes, ...] | None,
        shm_socket: bytes,
        timeout: float,
        lease: float,
        retries: int,
        insecure: bool,
        proxy: bytes,
        local: bool,
    ) -> None: ...
    @property
    def closed(self) -> bool: ...
    def close(self) -> None:
        """Ends every call with ClosedError, and deletes the client's unnamed arrays."""

    def stop_retrying(self) -> None: ...
    def set_token(self, token: bytes, /) -> None: ...
    def shares(self, array: _Host, /) -> bool:
        """Whether its daemon can use these elements where they are."""

    def scan(self, step: object, places: _Places, chain: object) -> Request[_Results]: ...
    def count(self, step: object, places: _Places, chain: object) -> Request[_Results]: ...
    def fill(self, step: object, places: _Places, chain: object) -> Request[_Results]: ...
    def copy(self, step: object, places: _Places, chain: object) -> Request[_Results]: ...
    def select(self, step: object, places: _Places, chain: object) -> Request[_Results]: ...
    def quantile(self, step: object, places: _Places, chain: object) -> Request[_Results]: ...
    def add(
        self, accumulator: View, sums: list[_Host | None], fill_id: tuple[str, int] | None
    ) -> Request[bool]: ...
    def run(self, steps: tuple[Request[_Results], ...], /) -> Request[list[_Results]]: ...
    def accumulator(self, first_count: object, home: Home, /) -> Request[View]: ...
    def accumulator_like(self, model: View, /) -> Request[View]: ...
    def snapshot(self, accumulator: View, /) -> Request[_Results]: ...
    def info(self) -> Request[ServerInfo]: ...
    def put(self, values: _Host, home: Home, /) -> Request[View]: ...
    def zeros(self, element_type: int, shape: tuple[int, ...], home: Home, /) -> Request[View]: ...
    def share(self, nbytes: int, /) -> Request[NDArray[np.uint8]]: ...
    def write(self, into: View, values: _Host, /) -> Request[object]: ...
    def read(self, array: View, place: To | _Host, /) -> Request[Any]: ...
    def name(
        self, array: View, name: str, if_taken: int, lease: float | None, /
    ) -> Request[View]: ...
    def open(self, name: str, /) -> Request[View]: ...
    def open_handle(self, address: str, instance_id: str, id: int, /) -> Request[View]: ...
    def describe(self, array: View, /) -> Request[ArrayInfo]: ...
    def arrays(self, prefix: str, /) -> Request[list[ArrayInfo]]: ...
    def delete_named(self, name: str, /) -> Request[list[ArrayInfo]]: ...
    def delete(self, array: View, /) -> Request[None]: ...

def is_shared(array: _Host, /) -> bool:
    """Whether some daemon can use these elements where they are."""
