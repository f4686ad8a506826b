"""How to get a client."""

import math
import os
import weakref
from collections.abc import Sequence

from primd import _catalog
from primd._call_settings import to_seconds
from primd._client import Client, to_token
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._native import Connection
from primd._operands import to_integer
from primd._tls import Tls, as_bytes, is_set, to_tls

_DEFAULT_ADDRESS = "127.0.0.1:50051"
_MOST_RETRIES = 2**31 - 1

_clients: "weakref.WeakKeyDictionary[Client, None]" = weakref.WeakKeyDictionary()  # In order.


def connect(
    address: str | Sequence[str] | None = None,
    token: str | None = None,
    *,
    timeout: float | None = None,
    lease: float = 60.0,
    shm_socket: str | os.PathLike[str] | None = None,
    tls: Tls | bool | None = None,
    retries: int = 6,
    insecure: bool | None = None,
    proxy: str | None = None,
    local: bool | None = None,
) -> "Client":
    """Connects to a daemon or to its replicas, or raises UnavailableError.

    `address` is HOST:PORT, by default PRIMD_SERVER or else 127.0.0.1:50051. Replicas are a host
    with several addresses, or a list: a sequence, or one string with commas. They share the calls
    that use no array, and the others go where their arrays are.

    `token` is by default PRIMD_TOKEN. Every call may take `timeout` seconds. If this process dies,
    the daemon frees its unnamed arrays after `lease` seconds. `shm_socket` is where this process
    finds the daemon's socket for shared memory, if not at the path that the daemon gives.

    `tls` is False for plain text, True to trust the system's authorities, or a `Tls`. By default it
    is plain, unless PRIMD_TLS, PRIMD_TLS_CA, PRIMD_TLS_CLIENT_CERT, PRIMD_TLS_CLIENT_KEY or
    PRIMD_TLS_SERVER_NAME says otherwise. Without TLS anyone on the way could read the token, so it
    then goes only to loopback, unless `insecure` or else PRIMD_INSECURE is true.

    `proxy`, by default PRIMD_PROXY, is the URL of an HTTP proxy. No other variable sets one.
    Calls to a daemon on this node go through shared memory, unless `local` or else PRIMD_LOCAL is
    false.

    A request is sent up to `retries` more times, after ever longer pauses: if the daemon says that
    it changed nothing and may succeed later, or if the connection failed and the request never left
    or writes to nothing that exists. For attempts that meet a closing connection, see
    docs/security.md.
    """
    if address is None:
        address = os.environ.get("PRIMD_SERVER") or _DEFAULT_ADDRESS
    if token is None:
        token = os.environ.get("PRIMD_TOKEN", "")
    address, secure = _to_address(address), to_tls(tls)
    with checking_arguments:
        connection = Connection(
            address,
            to_token(token),
            None if secure is None else as_bytes(secure),
            b"" if shm_socket is None else os.fsencode(shm_socket),
            math.inf if timeout is None else to_seconds("timeout", timeout),
            _catalog.to_lease(lease),
            min(to_integer("retries", retries), _MOST_RETRIES),
            is_set("PRIMD_INSECURE") if insecure is None else bool(insecure),
            os.fsencode(os.environ.get("PRIMD_PROXY", "") if proxy is None else proxy),
            is_set("PRIMD_LOCAL", "1") if local is None else bool(local),
        )
    client = Client(connection, address, secure)
    try:
        client.info()
    except BaseException:
        client.close()
        raise
    _clients[client] = None
    return client


def open_clients() -> list["Client"]:
    """The newest first."""
    clients = (reference() for reference in reversed(_clients.keyrefs()))
    return [client for client in clients if client and not client._connection.closed]


def _to_address(address: object) -> str:
    entries = [address] if isinstance(address, str) else address
    if not isinstance(entries, Sequence) or not all(isinstance(entry, str) for entry in entries):
        raise InvalidTypeError("the address must be a string, or a sequence of strings")
    if not entries:
        raise InvalidValueError("the list of daemons is empty; it must have a HOST:PORT")
    for entry in entries:
        if "," in entry and len(entries) > 1:
            raise InvalidValueError(f"the list of daemons has {entry!r}; each must be HOST:PORT")
    return _catalog.to_name(",".join(entries))
