"""The local path: when a client takes it, and what a client there can do to the daemon."""

import ctypes
import os
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import primd

import wire
from daemons import PATIENCE, PROGRAMS, Daemon, until
from rings import CONTROL, DOWN, LAST, READ, RING, UP, WRITTEN, RingClient, get_ticket, show

TOKEN = "a-token-that-is-long-enough"


@pytest.fixture(autouse=True)
def _by_default(monkeypatch):
    monkeypatch.delenv("PRIMD_LOCAL", raising=False)


def transports_of(gpu):
    with primd.executions() as executions:
        assert gpu.cumsum([1, 2]).tolist() == [1, 3]
        assert gpu.submit(gpu.cumsum, [1, 2]).result().tolist() == [1, 3]
    return {execution.transport for execution in executions}


def scan_of(size, tag=1):
    return wire.TaggedRequest(tag=tag, scan={"input": {"type": 5, "data": bytes(size)}})


def descriptors_of(daemon):
    return len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))


@pytest.mark.parametrize(
    ("flags", "options", "transport"),
    [
        ((), {}, "local"),
        (("--shm-socket", "none"), {}, "grpc"),
        ((), {"local": False}, "grpc"),
        ((), {"shm_socket": "/no/such/socket"}, "grpc"),
    ],
)
def test_it_is_taken_unasked_where_it_can_be(flags, options, transport):
    with Daemon(*flags, shares=False) as daemon, primd.connect(daemon.address, **options) as gpu:
        assert transports_of(gpu) == {transport}


def test_a_sidecar_takes_it_whatever_name_its_daemon_advertises():
    with Daemon() as first:
        port = first.address.rpartition(":")[2]
    flags = ("--listen", f"127.0.0.1:{port}", "--advertise", f"pod.invalid:{port}")
    with Daemon(*flags) as daemon, primd.connect(daemon.address) as gpu:
        assert transports_of(gpu) == {"local"}


def test_primctl_takes_it_unless_told_not_to(daemon):
    command = [PROGRAMS / "primctl", "--server", daemon.address, "bench", "--seconds=0.05"]
    for flags, variables, tickets in (
        ([], {}, 1),
        (["--no-local"], {}, 0),
        ([], {"PRIMD_LOCAL": "0"}, 0),
    ):
        before = daemon.requests("get_ticket")
        subprocess.run(
            [*command, *flags], env=os.environ | variables, check=True, capture_output=True
        )
        assert min(daemon.requests("get_ticket") - before, 1) == tickets


def test_a_socket_that_is_not_the_daemons_sees_no_token_and_gets_no_call(tmp_path, small_daemon):
    (tmp_path / "tokens").write_text(f"alice {TOKEN}\n")
    heard = []

    def pretend():
        connection, _ = listener.accept()
        with connection, os.fdopen(os.memfd_create("rings"), "wb") as memory:
            memory.truncate(CONTROL + 2 * RING)
            heard.append(connection.recv(4096))
            answer = wire.AttachResponse(proof="a guess").SerializeToString()
            socket.send_fds(connection, [answer], [memory.fileno()])
            heard.append(connection.recv(4096))

    with (
        Daemon("--token-file", tmp_path / "tokens") as daemon,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
    ):
        listener.bind(f"\0pretender-{os.getpid()}")
        listener.listen()
        listener.settimeout(PATIENCE)
        pretender = threading.Thread(target=pretend)
        pretender.start()
        for path in (f"@pretender-{os.getpid()}", small_daemon.shm_socket):
            with primd.connect(daemon.address, TOKEN, shm_socket=path) as gpu:
                assert transports_of(gpu) == {"grpc"}
        pretender.join()
    assert TOKEN.encode() not in heard[0]
    assert heard[1] == b""


def test_a_ticket_is_good_once(daemon):
    ticket, answers = get_ticket(daemon.address), []
    for _ in range(2):
        connection, answer, files = show(ticket)
        connection.close()
        for file in files:
            os.close(file)
        answers.append((answer.proof, answer.failure.reason, len(files)))
    assert answers == [(ticket.proof, "", 1), ("", "UNAUTHENTICATED", 0)]


def test_a_message_may_be_longer_than_the_ring_and_the_last_ends_the_stream(daemon):
    with RingClient(daemon.address) as client:
        client.send(scan_of(RING + 1, tag=7))
        client.write(struct.pack("<I", LAST))
        (response,) = client.receive().responses
        assert (response.tag, len(response.scan.output.data)) == (7, 8 * (RING + 1))
        assert response.scan.execution.local
        assert client.receive() == wire.Failure()


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda client: client.set_count(UP, WRITTEN, RING + 1), "INVALID_VALUE"),
        (lambda client: client.set_count(UP, WRITTEN, 2**64 - 1), "INVALID_VALUE"),
        (lambda client: client.write(struct.pack("<I", LAST - 1)), "LIMIT_EXCEEDED"),
        (lambda client: client.write(b"\2\0\0\0\x0a\x7f"), "MALFORMED_MESSAGE"),
    ],
)
def test_rubbish_ends_its_own_stream_with_the_reason(daemon, gpu, harm, reason):
    with RingClient(daemon.address) as client:
        harm(client)
        assert client.receive().reason == reason
    assert gpu.cumsum([1, 2]).tolist() == [1, 3]


def test_clients_that_scribble_stop_or_die_hold_up_no_other_and_leave_nothing(rng):
    with Daemon("--max-streams=5") as daemon, primd.connect(daemon.address) as gpu:
        transports_of(gpu)
        before = descriptors_of(daemon)
        for _ in range(10):
            with (
                RingClient(daemon.address) as deaf,
                RingClient(daemon.address) as halting,
                RingClient(daemon.address) as scribbler,
            ):
                deaf.send(scan_of(RING))
                halting.write(struct.pack("<I", 1 << 20) + b"part")
                scribbler.send(scan_of(RING))
                scribbler.memory[:] = rng.bytes(CONTROL + 2 * RING)
                scribbler.set_count(DOWN, READ, 2**63)
                assert transports_of(gpu) == {"local"}
            until(lambda: descriptors_of(daemon) <= before + 2)
        until(lambda: daemon.metric("primd_queued_bytes") == 0)
        until(lambda: Path(f"/proc/{daemon.process.pid}/maps").read_text().count("memfd:") == 1)


def test_a_client_that_pauses_amid_a_message_loses_its_room_and_hears_to_send_again():
    flags = ("--max-message-bytes=4MiB", "--max-buffered-bytes=16MiB")
    with Daemon(*flags) as daemon, ExitStack() as stack:
        halting = [stack.enter_context(RingClient(daemon.address)) for _ in range(4)]
        idle = stack.enter_context(RingClient(daemon.address))
        for client in halting:
            client.write(struct.pack("<I", 4 << 20) + b"part")
        for client in halting:
            failure = client.receive()
            assert "paused amid a message" in failure.message
            assert failure.retry_after_ms > 0
        idle.send(scan_of(1))
        assert idle.receive().responses[0].HasField("scan")


def test_pings_set_no_thread_spinning():
    with Daemon("--spin-microseconds=1000000") as daemon, RingClient(daemon.address) as client:

        def pollers_sleep():
            tasks = Path(f"/proc/{daemon.process.pid}/task").glob("*/stat")
            return all(task.read_text().rpartition(") ")[2][0] != "R" for task in tasks)

        until(pollers_sleep)
        client.socket.send(b"?")
        assert client.socket.recv(1) == b"!"
        assert any(time.sleep(0.01) or pollers_sleep() for _ in range(50))


def test_a_withdrawn_token_ends_its_stream(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text(f"alice {TOKEN}\n")
    with Daemon("--token-file", tokens) as daemon, RingClient(daemon.address, TOKEN) as client:
        tokens.write_text(f"alice another-{TOKEN}\n")

        def is_refused():
            client.send(scan_of(1))
            return getattr(client.receive(), "reason", "") == "UNAUTHENTICATED"

        until(is_refused)


def test_a_daemon_that_stops_says_so_and_waits_for_no_deaf_client():
    with Daemon() as daemon, RingClient(daemon.address) as deaf, RingClient(daemon.address) as idle:
        deaf.send(scan_of(RING))
        until(lambda: deaf.count(DOWN, WRITTEN) > RING)
        daemon.process.terminate()
        assert idle.receive().draining
        assert idle.receive().reason == "DRAINING"
        assert daemon.process.wait(PATIENCE) == 0


def test_calls_go_on_by_grpc_when_the_rings_break():
    with Daemon() as daemon, primd.connect(daemon.address) as gpu:
        before = rings_of_this_process()
        assert transports_of(gpu) == {"local"}
        (start,) = rings_of_this_process() - before
        ctypes.memset(start + READ, 0x7F, 8)  # Far more than was ever written.
        until(lambda: transports_of(gpu) == {"grpc"})


def rings_of_this_process():
    lines = (line for line in Path("/proc/self/maps").read_text().splitlines() if "memfd:" in line)
    spans = ([int(end, 16) for end in line.split()[0].split("-")] for line in lines)
    return {start for start, end in spans if end - start == CONTROL + 2 * RING}
