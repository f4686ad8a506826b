"""An operator can find a request by the id that its client has, or by the client's trace."""

import fcntl
import os
import re
import subprocess

import pytest

import primd

from daemons import PATIENCE, PROGRAMS, Daemon, until

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture
def daemon():
    with Daemon("--slow-request-seconds=0") as daemon:
        yield daemon


def line_with(daemon, text):
    until(lambda: text in daemon.log())
    line = next(line for line in daemon.log().splitlines() if text in line)
    return dict(re.findall(r"(\w+)=(\S+)", line))


@pytest.mark.parametrize("transport", ["local", "grpc"])
def test_the_log_has_a_requests_id_tenant_stages_and_trace(daemon, transport):
    with primd.connect(daemon.address, local=transport == "local") as gpu:
        with primd.trace(TRACE), primd.executions() as executions:
            gpu.submit(gpu.cumsum, [1, 2]).result()
        with primd.trace(TRACE), pytest.raises(primd.OutOfBoundsError) as raised:
            gpu.submit(gpu.take, [1, 2], [5]).result()
    (execution,) = executions
    assert execution.replica == daemon.address
    logged = line_with(daemon, f"id={execution.request_id} ")
    expected = {"operation": "scan", "tenant": '"default"', "transport": transport, "outcome": "OK"}
    assert logged.items() >= (expected | {"traceparent": TRACE}).items()
    assert float(logged["queue"]) == pytest.approx(execution.queue_seconds, abs=1e-6)
    assert float(logged["kernel"]) == pytest.approx(execution.kernel_seconds, abs=1e-6)
    failed = line_with(daemon, f"id={raised.value.request_id} ")
    assert (failed["outcome"], failed["traceparent"]) == ("OUT_OF_BOUNDS", TRACE)
    assert daemon.metric("primd_local_requests_total") == (2 if transport == "local" else 0)


def test_a_call_of_its_own_has_them_too(daemon):
    command = [PROGRAMS / "primctl", "--server", daemon.address, "get", "nothing"]
    said = subprocess.run(
        [*command, "--traceparent", TRACE], capture_output=True, text=True, check=False
    )
    logged = line_with(daemon, "id=" + re.search(r"\(request (\w+)\)", said.stderr)[1])
    assert (logged["operation"], logged["traceparent"]) == ("get_array", TRACE)


def test_the_log_is_bounded_and_says_what_it_left_out(daemon):
    with primd.connect(daemon.address) as gpu:
        for future in [gpu.submit(gpu.cumsum, [1]) for _ in range(2000)]:
            future.result()
        until(lambda: gpu.cumsum([1]).any() and "left_out=" in daemon.log())
    assert daemon.log().count("slow request") < 1000 < daemon.metric("primd_slow_requests_total")


def test_a_log_that_no_one_reads_holds_up_neither_calls_nor_the_stop():
    command = [PROGRAMS / "primd", "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"]
    command += ["--device=cpu", "--grace-seconds=0", "--slow-request-seconds=0"]
    reader, writer = os.pipe()
    with os.fdopen(reader) as log, subprocess.Popen(command, stderr=writer) as daemon:
        try:
            address = next(m[1] for line in log if (m := re.search(r"gRPC on (\S+)", line)))
            os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))  # Now it is full.
            with primd.connect(address, timeout=PATIENCE) as gpu:
                assert all(gpu.cumsum([1, turn])[1] == 1 + turn for turn in range(100))
            daemon.terminate()
            assert daemon.wait(PATIENCE) == 0
        finally:
            daemon.kill()
            os.close(writer)


def test_a_quick_request_is_not_logged():
    with Daemon("--slow-request-seconds=3600") as daemon, primd.connect(daemon.address) as gpu:
        gpu.cumsum([1])
        assert daemon.metric("primd_slow_requests_total") == 0


def test_a_trace_must_have_the_standards_form():
    with pytest.raises(primd.InvalidValueError, match="hexadecimal"):
        primd.trace("00-abc\nid=forged")
