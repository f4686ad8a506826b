"""What a daemon says about itself, its arrays and its requests."""

from dataclasses import dataclass, field

from primd._dtypes import DType


@dataclass(frozen=True, kw_only=True)
class Device:
    """A GPU, or the host's cores. Its arrays take `array_bytes` of `max_array_bytes`.

    They could take `free_bytes` more. `replica` is the address that its daemon advertises.
    """

    id: str
    name: str
    memory_bytes: int
    lanes: int
    max_array_bytes: int
    array_bytes: int
    free_bytes: int = field(default=0, compare=False)
    uuid: str = field(default="", compare=False)
    replica: str = ""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is set by the daemon's flag of that name. It is 0 if the daemon does not report it."""

    max_message_bytes: int
    max_bins: int
    max_queued_requests: int
    max_queued_bytes: int
    max_touched_bytes: int
    max_steps: int
    max_arrays: int
    max_stream_requests: int
    max_regions: int
    max_region_bytes: int
    max_streams: int = 0
    max_connections: int = 0
    max_calls_per_connection: int = 0
    max_buffered_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class ServerInfo:
    """A daemon. Its `instance_id` changes when it restarts. `shm_socket` is None if it has none.

    `tenant` is who it takes this client for, and `address` the one that it advertises. If it
    `saves`, named arrays outlast its restarts.
    """

    version: str
    commit: str
    instance_id: str
    devices: tuple[Device, ...]
    limits: Limits
    shm_socket: str | None
    tenant: str = "default"
    address: str = ""
    saves: bool = False


@dataclass(frozen=True, kw_only=True)
class ArrayInfo:
    """A resident array. It lives for `lease` seconds after its last use; if None, until deleted.

    `address` is the one that its replica advertises. An accumulator counts `sample_dtypes`.
    A table has `columns`, and its `shape` is its number of rows.

    `save_state` is "unnamed", "off", "pending", "saved", "failing", "behind" or "lost", and
    `save_detail` says why for the last three. `checkpoint_time` is when it was last saved, as
    `time.time` counts.
    """

    name: str | None
    dtype: DType
    shape: tuple[int, ...]
    version: int
    lease: float | None
    device: str
    accumulator: bool
    address: str = field(default="", compare=False)
    sample_dtypes: tuple[DType, ...] = field(default=(), compare=False)
    columns: int = 0
    save_state: str = field(default="unnamed", compare=False)
    save_detail: str | None = field(default=None, compare=False)
    checkpoint_time: float | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How a request ran: in a batch of `batch_size`, after `queue_seconds`, for `run_seconds`.

    The other seconds are parts of `run_seconds`. Its `transport` is "grpc" or "local". The daemon
    that advertises the address `replica` logs the `request_id` if the request is slow.
    """

    device: str
    batch_size: int
    queue_seconds: float
    run_seconds: float
    transfer_in_seconds: float
    kernel_seconds: float
    transfer_out_seconds: float
    transport: str = "grpc"
    request_id: str = ""
    replica: str = ""
