"""What is sent again, how often and when, and what never is."""

from concurrent.futures import ThreadPoolExecutor, wait

import grpc
import numpy as np
import pytest

import primd

from daemons import PATIENCE, Daemon, until
from parity import assert_same
from relay import Relay

Code = grpc.StatusCode
FULL = Code.RESOURCE_EXHAUSTED, "QUEUE_FULL"
AN_HOUR_MS = 3_600_000

both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["unary", "streamed"])


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as pool:
        yield pool


@pytest.mark.parametrize(
    ("refusal", "retries", "attempts", "retry_after"),
    [
        ((*FULL, 2), 3, 4, 0.002),
        ((*FULL, 2), 0, 1, 0.002),
        ((*FULL, -1), 3, 1, None),
        ((Code.RESOURCE_EXHAUSTED, "QUOTA_FULL"), 3, 1, None),
        ((Code.RESOURCE_EXHAUSTED,), 3, 4, None),
        ((Code.RESOURCE_EXHAUSTED, None, None, "Received message larger than max"), 3, 1, None),
        ((Code.CANCELLED, "CANCELLED"), 3, 1, None),
        ((Code.UNAUTHENTICATED,), 3, 1, None),
        *(((code,), 1, 2, None) for code in (Code.UNAVAILABLE, Code.CANCELLED, Code.UNKNOWN)),
    ],
)
def test_only_a_hint_or_a_loss_is_retried(stalling, refusal, retries, attempts, retry_after):
    with primd.connect(stalling.address, retries=retries) as gpu:
        stalling.refusal = refusal
        with pytest.raises(primd.Error) as raised:
            gpu.info()
    assert (len(stalling.metadata) - 1, raised.value.retry_after) == (attempts, retry_after)


def test_a_call_that_a_stopping_server_drops_is_not_blamed_on_its_caller(stalling):
    with primd.connect(stalling.address, retries=0) as gpu:
        stalling.refusal = (Code.CANCELLED,)
        with pytest.raises(primd.UnavailableError, match="dropped the call"):
            gpu.info()


def test_a_streamed_request_is_retried_within_the_same_bound(stalling):
    with primd.connect(stalling.address, retries=2, timeout=PATIENCE) as gpu:
        future, stream = gpu.submit(gpu.cumsum, [1]), stalling.accept()
        for _ in range(3):
            stream.refuse(*stream.receive().requests, *FULL, hint_ms=3)
        assert (future.exception().reason, future.exception().retry_after) == ("QUEUE_FULL", 0.003)


def test_no_pause_reaches_past_the_deadline(stalling):
    with primd.connect(stalling.address, timeout=PATIENCE) as gpu:
        stalling.refusal = (*FULL, AN_HOUR_MS)
        with pytest.raises(primd.ResourceExhaustedError):
            gpu.info()
        future, stream = gpu.submit(gpu.cumsum, [1]), stalling.accept()
        stream.refuse(*stream.receive().requests, *FULL, hint_ms=AN_HOUR_MS)
        assert future.exception().retry_after == 3600


def pause_a_future(stalling, gpu, streamed):
    """Returns it, and its stream if it has one."""
    if not streamed:
        stalling.refusal = (*FULL, AN_HOUR_MS)
        future = gpu.submit(gpu.info)
        until(lambda: stalling.refused)
        stalling.refusal = None
        gpu.info()  # Its answer comes behind the refusal, so that has arrived.
        del stalling.metadata[-1]
        return future, None
    future, behind = gpu.submit(gpu.cumsum, [1]), gpu.submit(gpu.cumsum, [2])
    stream = stalling.accept()
    refused, answered = stream.receive().requests
    stream.refuse(refused, *FULL, hint_ms=AN_HOUR_MS)
    stream.echo(answered)
    behind.result(PATIENCE)
    return future, stream


@both_ways
def test_cancelling_ends_a_pause(stalling, streamed):
    with primd.connect(stalling.address) as gpu:
        future, _ = pause_a_future(stalling, gpu, streamed)
        assert future.cancel()
        assert wait([future], PATIENCE).done == {future}
        assert len(stalling.metadata) == 2


@both_ways
def test_closing_ends_a_pause_with_one_last_attempt(stalling, pool, streamed):
    gpu = primd.connect(stalling.address)
    future, stream = pause_a_future(stalling, gpu, streamed)
    stalling.refusal = (*FULL, 7)
    closed = pool.submit(gpu.close)
    if streamed:
        stream.refuse(*stream.receive().requests, *FULL, hint_ms=7)
    closed.result(PATIENCE)
    assert future.exception(0).retry_after == 0.007
    assert len(stalling.metadata) == (2 if streamed else 3)


@both_ways
@pytest.mark.parametrize("reason", ["DRAINING", "DEVICE_FAILED"])
def test_after_a_daemon_says_that_it_leaves_a_new_connection_finds_another(
    stalling, daemon, reason, streamed
):
    with Relay(stalling.address) as relay, relay.connect() as gpu:
        relay.target, stalling.refusal = daemon.address, (Code.UNAVAILABLE, reason, 1)
        if streamed:
            future, stream = gpu.submit(gpu.cumsum, [1, 2]), stalling.accept()
            stream.refuse(*stream.receive().requests, *stalling.refusal)
            assert future.result().tolist() == [1, 3]
        assert gpu.info().devices
        assert relay.connections == 2


@both_ways
@pytest.mark.parametrize("fill_id", [None, ("writer", 1)], ids=["without an id", "with an id"])
def test_a_fill_whose_answer_is_lost_counts_once(gpu, daemon, pool, name, fill_id, streamed):
    seen = gpu.accumulator(primd.EvenBins(1, (0, 1)), name=name)
    with Relay(daemon.address) as relay, relay.connect() as client:
        total = client.open_accumulator(name)
        client.submit(client.cumsum, [1]).result()
        relay.mute()
        future = (client if streamed else pool).submit(total.fill, np.array([0.5]), fill_id=fill_id)
        until(lambda: seen.snapshot().counts.any())
        relay.cut()
        if fill_id is None:
            assert isinstance(future.exception(PATIENCE), primd.UnavailableError)
        else:
            assert future.result(PATIENCE) is False
    assert seen.snapshot().counts.tolist() == [1]
    seen.delete()


@both_ways
@pytest.mark.parametrize("how", ["assign", "scan", "scatter"])
def test_a_write_whose_answer_is_lost_is_not_repeated(gpu, daemon, pool, name, how, streamed):
    seen = gpu.put([1, 1], name=name)
    with Relay(daemon.address) as relay, relay.connect() as client:
        a = client.open(name)
        write = {
            "assign": lambda: a.__setitem__(slice(None), [1, 2]),
            "scan": lambda: client.cumsum(a, out=a),
            "scatter": lambda: client.scatter([2], [1], a),
        }[how]
        client.submit(client.cumsum, [1]).result()
        relay.mute()
        future = (client if streamed else pool).submit(write)
        until(lambda: seen.numpy()[1] == 2)
        seen[:] = [5, 5]
        relay.cut()
        error = future.exception(PATIENCE)
        assert (type(error), error.retry_after) == (primd.UnavailableError, None)
    assert seen.numpy().tolist() == [5, 5]
    seen.delete()


def test_the_chunks_of_a_read_outlive_their_connections(small_daemon):
    values = np.arange(5000)
    with Relay(small_daemon.address) as relay, relay.connect() as gpu:
        held, cuts = gpu.put(values), [relay.cut]
        with primd.progress(lambda *_: cuts and cuts.pop()()):
            assert_same(held.numpy(), values)


@both_ways
def test_a_write_that_never_left_waits_for_a_daemon(pool, streamed):
    with Daemon(device="cpu") as first:
        gpu = primd.connect(first.address, retries=40, timeout=PATIENCE)
        a = gpu.put([1])
    with gpu:
        with primd.deadline(0.1), pytest.raises(primd.Error):
            gpu.info()  # By its end, gRPC knows that the connection is gone.
        future = (gpu if streamed else pool).submit(a.__setitem__, slice(None), [2])
        with Daemon("--listen", first.address, device="cpu"):
            assert future.exception().reason == "LOST_ARRAY"
