"""Arrays in shared memory: as operands and results, and how long they last."""

import fcntl
import os
import socket
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import numpy as np
import pytest

import primd

import wire
from daemons import PATIENCE, Daemon
from parity import DTYPES, assert_same
from relay import Relay


def share(gpu, values):
    values = np.asarray(values)
    array = gpu.shared_zeros(values.shape, values.dtype)
    array[...] = values
    return array


@pytest.fixture
def relayed(small_daemon):
    with Relay(small_daemon.address) as relay, relay.connect() as client:
        yield client, relay


@contextmanager
def attach(daemon, values, *, sealed):
    """Shares memory as a client in another language would, and gives the response and the file."""
    request = wire.AttachRequest(version=1, size_bytes=values.nbytes).SerializeToString()
    with (
        os.fdopen(os.memfd_create("test", os.MFD_ALLOW_SEALING), "w+b", buffering=0) as file,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection,
    ):
        file.write(values.tobytes())
        if sealed:
            fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
        connection.settimeout(PATIENCE)
        connection.connect(daemon.shm_socket)
        socket.send_fds(connection, [request], [file.fileno()])
        yield wire.AttachResponse.FromString(connection.recv(4096)), file


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_shared_array_is_numpys_own_and_starts_as_zeros(gpu, dtype):
    for shape in ((), 0, (3, 0), (2, 3)):
        a = gpu.shared_zeros(shape, dtype)
        assert type(a) is np.ndarray
        assert_same(a, np.zeros(shape, dtype))
        a[...] = 1
        assert_same(gpu.cumsum(a), np.cumsum(a))


def test_no_element_crosses_the_wire_whatever_the_operation(relayed, rng):
    small, relay = relayed
    a, out, order, weights = small.shared_zeros((4, 100, 100), np.int64)
    a[:], weights[:] = rng.integers(0, 9, (2, 100, 100))
    order.flat = rng.permutation(a.size)
    flat, flat_out, indices = a.reshape(-1), out.reshape(-1), order.reshape(-1)
    held, total = small.zeros(a.shape, a.dtype), small.accumulator([0, 4, 9], dtype=a.dtype)
    chain = small.chain()
    twice = chain.cumsum(chain.cumsum(a)).into(flat_out)

    def check(call, expected):
        before = relay.bytes
        assert_same(call(), expected)
        assert relay.bytes - before < 3000

    check(lambda: small.cumsum(a, 1, out=out), np.cumsum(a, 1))
    check(lambda: small.scan(a, keys=order, out=flat_out), flat)
    check(lambda: small.cumsum(out, 0, out=out), np.cumsum(a, 0))
    check(lambda: small.histogram(a, 5, weights=weights), np.histogram(a, 5, weights=weights))
    check(lambda: small.histogram2d(flat, indices, 3), np.histogram2d(flat, indices, 3))
    check(lambda: small.bincount(flat, mask=weights.reshape(-1)), np.bincount(a[weights != 0]))
    check(lambda: small.count(a, 3, region=np.s_[5:, :70]).counts, np.histogram(a[5:, :70], 3)[0])
    check(lambda: total.fill(a) and total.snapshot().counts, np.histogram(a, [0, 4, 9])[0])
    check(lambda: small.take(flat, indices, dst=flat_out), flat[indices])
    check(lambda: small.scatter(flat, indices, flat_out)[indices], flat)
    check(lambda: small.memcpy(a, [800], [79_200], out)[:99], a[1:])
    check(lambda: chain.run(twice)[0], np.cumsum(np.cumsum(a)))
    check(lambda: small.put(a).numpy(out), a)
    check(lambda: held.__setitem__(np.s_[50:], a[:50]) or held[50:].numpy(out[:50]), a[:50])
    check(lambda: small.cumsum(held, 0, out=out)[50:], np.cumsum(a[:50], 0))


def test_shared_arrays_need_not_fit_the_device(small, rng):
    a = share(small, rng.integers(0, 9, 200_000))
    expected = np.cumsum(a)
    assert_same(small.bincount(a), np.bincount(a))
    assert small.submit(small.cumsum, a, out=a).result() is a
    assert_same(a, expected)


VIEWS = {
    "whole": lambda a: a,
    "rows": lambda a: a[3:11],
    "gaps": lambda a: a[:, ::3],
    "reversed": lambda a: a[::-1],
    "transposed": lambda a: a.T,
    "swapped": lambda a: a.view(a.dtype.newbyteorder()),
    "misaligned": lambda a: a.reshape(-1).view(np.uint8)[1:-3].view(a.dtype),
    "private": lambda a: a.copy(),
}


@pytest.mark.parametrize("client", ["gpu", "small"])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_view_gives_numpys_answers(request, client, view, rng):
    gpu = request.getfixturevalue(client)
    a, out = map(view, gpu.shared_zeros((2, 30, 40), np.int32))
    a[...] = rng.integers(0, 9, a.shape)
    plain, sums = np.array(a, np.int32), np.cumsum(a, 0, np.int32)
    assert_same(gpu.cumsum(a), np.cumsum(plain))
    assert_same(gpu.histogram(a, 4), np.histogram(plain, 4))
    chain = gpu.chain()
    for write, expected in [
        (lambda: gpu.scan(a, axis=0, out=out), sums),
        (lambda: gpu.scan(plain, axis=0, out=out), sums),
        (lambda: gpu.scan(a, axis=0, dtype=np.int64, out=out), sums),
        (lambda: gpu.take(a, np.arange(len(a))[::-1], dst=out), plain[::-1]),
        (lambda: gpu.put(a).numpy(out), plain),
        (lambda: chain.run(chain.cumsum(a, 0, np.int32).into(out))[0], sums),
    ]:
        out[...] = -1
        assert write() is out
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("client", ["gpu", "small"])
def test_a_result_may_overlap_its_operands_as_in_numpy(request, client, rng):
    gpu = request.getfixturevalue(client)
    a = share(gpu, rng.integers(0, 9, 1000))
    expected = np.cumsum(a[:-1])
    assert_same(gpu.cumsum(a[:-1], out=a[1:]), expected)
    expected = a[::-1].copy()
    assert_same(gpu.take(a, np.arange(1000)[::-1], dst=a), expected)


def test_a_step_sees_what_earlier_steps_wrote(gpu):
    a, b = gpu.shared_zeros((2, 4), np.int64)
    chain = gpu.chain()
    chain.cumsum([1, 1, 1, 1], out=a)
    chain.take(a, [3, 2, 1, 0], dst=b)
    assert chain.run(chain.cumsum(b))[0].tolist() == [4, 7, 9, 10]
    with pytest.raises(primd.InvalidValueError, match="C-contiguous"):
        chain.run(chain.cumsum(b[::2]))


@pytest.mark.parametrize("step", [1, 2])
def test_a_place_must_match_its_result(gpu, step):
    for kind, place in [(TypeError, np.zeros(2 * step)), (ValueError, np.zeros(step, int))]:
        chain, out = gpu.chain(), share(gpu, place)[::step]
        with pytest.raises(kind):
            chain.run(chain.count([1, 2], 2).counts.into(out))
        with pytest.raises(kind):
            gpu.put([1, 2]).numpy(out)


@pytest.mark.parametrize("step", [1, 2])
def test_a_scan_takes_the_type_of_its_place(gpu, step):
    chain, out = gpu.chain(), gpu.shared_zeros(2 * step, np.uint8)[::step]
    chain.run(chain.cumsum([200, 100]).into(out))
    assert out.tolist() == [200, 44]


def test_another_client_takes_a_shared_array_as_any_other(gpu, small):
    a = share(gpu, np.arange(2000).reshape(40, 50))
    assert_same(small.count(a, 3, region=np.s_[2:, 3:]).counts, np.histogram(a[2:, 3:], 3)[0])
    expected = np.cumsum(a, 0)
    assert_same(small.cumsum(a, 0, out=a), expected)


def test_a_region_lasts_as_long_as_any_view_and_no_longer():
    def mappings():
        return Path("/proc/self/maps").read_text().count("memfd:primd")

    with Daemon("--max-regions=1") as daemon, primd.connect(daemon.address) as gpu:
        assert (gpu.info().shm_socket, gpu.info().limits.max_regions) == (daemon.shm_socket, 1)
        view = share(gpu, [1, 2, 3])[1:]
        with pytest.raises(primd.ResourceExhaustedError, match="max_regions"):
            gpu.shared_zeros(1)
        assert gpu.cumsum(view).tolist() == [2, 5]
        before = mappings()
        del view
        assert mappings() < before
        last = share(gpu, [4])
    assert last.tolist() == [4]


def test_a_restart_loses_the_region_but_not_its_elements():
    with Daemon(device="cpu") as first:
        gpu = primd.connect(first.address)
        a = share(gpu, [1, 2])
    with gpu, Daemon("--listen", first.address, device="cpu"), primd.deadline(PATIENCE):
        while isinstance(error := gpu.submit(gpu.cumsum, a).exception(), primd.UnavailableError):
            pass
        assert (type(error), error.reason) == (primd.NotFoundError, "UNKNOWN_REGION")
        assert gpu.cumsum(share(gpu, a)).tolist() == [1, 3]


def test_a_daemon_that_shares_nothing_says_so():
    with Daemon("--shm-socket=none", shares=False) as daemon, primd.connect(daemon.address) as gpu:
        assert gpu.info().shm_socket is None
        with pytest.raises(primd.PreconditionError, match="--shm-socket"):
            gpu.shared_zeros(1)


def test_the_socket_can_be_elsewhere_but_must_be_this_daemons(daemon, small_daemon, tmp_path):
    moved = Path(daemon.shm_socket).with_name("moved")
    moved.symlink_to(daemon.shm_socket)
    with primd.connect(daemon.address, shm_socket=moved) as gpu:
        assert gpu.cumsum(share(gpu, [1, 2])).tolist() == [1, 3]
    for path in (tmp_path / "absent", small_daemon.shm_socket):
        with (
            primd.connect(daemon.address, shm_socket=path) as gpu,
            pytest.raises(primd.PreconditionError, match="same node"),
        ):
            gpu.shared_zeros(1)


@pytest.mark.parametrize(
    ("shape", "dtype", "kind"),
    [
        (-1, float, primd.InvalidValueError),
        (1.5, float, primd.InvalidTypeError),
        (1, complex, primd.InvalidTypeError),
        ((1 << 40, 1 << 40), float, primd.InvalidValueError),
        (1 << 60, np.uint8, primd.ResourceExhaustedError),
    ],
)
def test_a_bad_allocation_is_refused(gpu, shape, dtype, kind):
    with pytest.raises(kind):
        gpu.shared_zeros(shape, dtype)


@pytest.mark.parametrize("as_result", [False, True])
@pytest.mark.parametrize(
    ("change", "code", "reason"),
    [
        ({"region": 12345}, "NOT_FOUND", "UNKNOWN_REGION"),
        ({"offset_bytes": 4}, "INVALID_ARGUMENT", "INVALID_VALUE"),
        ({"offset_bytes": 24}, "OUT_OF_RANGE", "OUT_OF_BOUNDS"),
        ({"offset_bytes": 2**64 - 8}, "OUT_OF_RANGE", "OUT_OF_BOUNDS"),
        ({"count": 2**61 + 1}, "OUT_OF_RANGE", "OUT_OF_BOUNDS"),
        ({"type": 0}, "INVALID_ARGUMENT", "MISSING_FIELD"),
    ],
)
def test_the_daemon_refuses_a_bad_slice(daemon, change, code, reason, as_result):
    values = np.arange(1, 5, dtype=np.int64)
    with (
        attach(daemon, values, sealed=True) as (attached, file),
        grpc.insecure_channel(daemon.address) as channel,
    ):
        bad = {"region": attached.region, "type": "ELEMENT_TYPE_I64", "count": 2} | change
        request = wire.ScanRequest(input={"shared": bad})
        if as_result:
            request = wire.ScanRequest(input={"ints": [5, 6]}, output_to={"into_shared": bad})
        scan = channel.unary_unary("/primd.v1.PrimdService/Scan")
        with pytest.raises(grpc.RpcError) as raised:
            scan(request.SerializeToString(), PATIENCE)
        assert os.pread(file.fileno(), values.nbytes, 0) == values.tobytes()
    trailers = dict(raised.value.trailing_metadata())
    assert (raised.value.code().name, trailers["primd-reason"]) == (code, reason)


def test_the_daemon_refuses_memory_that_is_not_sealed(daemon):
    with attach(daemon, np.zeros(1), sealed=False) as (refusal, _):
        assert refusal.failure.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
        assert refusal.failure.reason == "INVALID_DESCRIPTOR"


def test_a_step_takes_the_indices_that_an_earlier_one_wrote(gpu):
    indices = gpu.shared_zeros(3, np.int64)
    indices[:] = [-1, -1, -99]
    chain = gpu.chain()
    chain.cumsum([0, 1, 1], out=indices)
    assert chain.run(chain.take([10, 20, 30], indices))[0].tolist() == [10, 20, 30]


def test_floats_that_an_earlier_step_writes_cannot_be_cast_on_the_host(gpu):
    floats = gpu.shared_zeros(3)
    chain = gpu.chain()
    chain.cumsum(np.ones(3), out=floats)
    sums = chain.cumsum(floats, dtype=int)
    with pytest.raises(primd.InvalidValueError, match="earlier step"):
        chain.run(sums)


@pytest.mark.parametrize("as_future", [False, True])
def test_a_call_that_has_timed_out_writes_nothing_later(as_future):
    with Daemon(device="cpu") as daemon, primd.connect(daemon.address) as gpu:
        values, out = gpu.shared_zeros((2, 2**23 + 1), np.int64)
        values[:] = 1
        for seconds in (0.002, 0.005, 0.01, 0.02):
            with suppress(TimeoutError), primd.deadline(seconds):
                if as_future:
                    gpu.submit(gpu.cumsum, values, out=out).result()
                else:
                    gpu.cumsum(values, out=out)
            out[::-1] = -1
            assert gpu.cumsum(out)[-1] == -out.size  # The daemon sees the pages again.
            assert (out == -1).all()
        assert gpu.cumsum(values, out=out)[-1] == out.size


def test_a_fill_that_has_timed_out_never_counts_what_is_written_later():
    with Daemon(device="cpu") as daemon, primd.connect(daemon.address) as gpu:
        samples, total = gpu.shared_zeros(2**23), gpu.accumulator([0, 1, 2])
        for seconds in (0.002, 0.005, 0.01, 0.02):
            samples[:] = 0
            gpu.cumsum(samples[:1])
            with suppress(TimeoutError), primd.deadline(seconds):
                total.fill(samples)
            samples[::-1] = 1
        counts = total.numpy()
        assert (counts[0] % samples.size, counts[1]) == (0, 0)
