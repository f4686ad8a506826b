"""Arrays, tables and accumulators pickle by reference, and without credentials.

The other side uses a client that is open to the same address, or else makes one with its own
variables. It does so at the array's first use, since a pool's worker that raises while it unpickles
a task loses the task.
"""

import copyreg
import threading
from functools import partial
from typing import Any

from primd._accumulator import Accumulator
from primd._array import Array, Window
from primd._client import Client
from primd._connect import connect, open_clients
from primd._native import View
from primd._routines import Routine, ask, blocking
from primd._tables.table import Table
from primd._tls import Tls, to_tls

_lock = threading.Lock()
_made: dict[str, Client] = {}  # They stay open, for the tasks to come.


def way_to(client: Client) -> tuple[str, Tls | None]:
    """The arguments with which another process calls `client_for`."""
    return client.address, client._tls and Tls(
        ca=client._tls.ca, server_name=client._tls.server_name
    )


def _reduce(array: Array | Table) -> tuple[Any, ...]:
    if "_operand" not in vars(array):  # It is only passing through, as Dask's scheduler has it.
        return _restore, (type(array), *vars(array)["_attach"].args)
    client: Any = array._client
    place = (*way_to(client), array._operand.handle, array._operand.shape)
    return _restore, (type(array), array._window, *place)


def _restore(kind: type[Any], window: Window, *place: Any) -> Any:
    array = object.__new__(kind)
    array._window, array._attach = window, partial(_attach, window, *place)
    return array


def _attach(
    window: Window, address: str, tls: Tls | None, handle: tuple[str, str, int], shape: Any
) -> tuple[Client, View]:
    client = client_for(address, tls)
    return client, window.of(_open(client, handle), shape)


@blocking
def _open(client: Client, handle: tuple[str, str, int]) -> Routine[View]:
    return (yield from ask(client._connection.open_handle(*handle)))


def client_for(address: str, tls: Tls | None) -> Client:
    with _lock:
        for client in open_clients():
            if client.address == address:
                return client
        _made[address] = connect(address, tls=to_tls(None) or tls)
        return _made[address]


copyreg.pickle(Array, _reduce)
copyreg.pickle(Accumulator, _reduce)
copyreg.pickle(Table, _reduce)
