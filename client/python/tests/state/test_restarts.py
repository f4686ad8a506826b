"""What clients see of a daemon that stops, crashes or cannot save."""

import json
import pickle
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

import primd

from daemons import PATIENCE, PROGRAMS, until
from restarts import Restartable, await_state, states

NEVER = {"PRIMD_CHECKPOINT_SECONDS": 3600}
BINS = primd.EvenBins(10, (0, 10))


@pytest.fixture
def server():
    with Restartable(faulty=True) as server:
        yield server.start(**NEVER)


@pytest.fixture
def gpu(server):
    with primd.connect(server.address, timeout=PATIENCE) as gpu:
        yield gpu


def primctl(address, *words):
    command = [PROGRAMS / "primctl", "--server", address, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def reason_of(call, *arguments, **options):
    with pytest.raises(primd.Error) as raised:
        call(*arguments, **options)
    return raised.value.reason


def test_a_graceful_stop_keeps_what_has_a_name_and_its_handles(server, gpu):
    array, unnamed = gpu.put(np.arange(400_000).reshape(2, -1), "array"), gpu.put([1])
    accumulator = gpu.accumulator(BINS, name="accumulator")
    gpu.put([1], "deleted").delete()
    gpu.put([2], "first").publish("second", lease=600)
    array[1, 5] = -1
    accumulator.fill([1, 1, 7], fill_id=("writer", 4))
    pickled, before = pickle.dumps(array), gpu.arrays()
    server.restart()

    assert gpu.arrays() == [info for info in before if info.name]
    assert set(states(gpu).values()) == {"saved"}
    assert array[1, 4:7].numpy().tolist() == [200_004, -1, 200_006]
    assert pickle.loads(pickled)[1, 5] == -1
    assert not accumulator.fill([1, 1, 7], fill_id=("writer", 4))
    assert accumulator.fill([3], fill_id=("writer", 3))
    accumulator += gpu.accumulator(BINS)
    assert accumulator.numpy().tolist() == [0, 2, 0, 1, 0, 0, 0, 1, 0, 0]
    assert reason_of(unnamed.numpy) == "LOST_ARRAY"


def test_a_new_array_never_answers_to_an_old_handle(server, gpu):
    kept, dropped = gpu.put([1], "kept"), gpu.put([2])
    server.restart()
    made = [gpu.put([3]) for _ in range(3)]
    assert reason_of(dropped.numpy) == "LOST_ARRAY"
    assert [each.publish("kept", if_taken="existing")[0] for each in made] == [kept[0]] * 3


def test_tables_share_their_labels_and_keep_their_types(server, gpu):
    pa = pytest.importorskip("pyarrow")
    given = pa.table(
        {
            "label": ["a" * 5000, None, "b"],
            "time": pa.array([1, 2, None], pa.timestamp("ms", "Europe/Paris")),
            "count": pa.array([None, 5, 6], pa.int8()),
        },
        metadata={"source": "a test"},
    )
    table = gpu.put_table(given, "whole")
    part = table.take([2, 0]).publish("part")
    gpu.take(table["label"], [2]).publish("copy")
    used = gpu.info().devices[0].array_bytes
    server.restart()
    assert pa.table(table).equals(given, check_metadata=True)
    assert pa.table(part).equals(given.take([2, 0]))
    assert gpu.info().devices[0].array_bytes == used
    table.delete()
    server.restart()
    assert pa.array(gpu.open("copy")).to_pylist() == ["b"]


def test_after_a_crash_an_accumulator_is_behind_until_its_checkpoint_is_accepted(server, gpu):
    accumulator = gpu.accumulator(BINS)
    accumulator.fill([0], fill_id=("writer", 0))
    await_state(accumulator.publish("counts"))
    accumulator.fill([1], fill_id=("writer", 1))
    seen = accumulator.info()
    assert (seen.save_state, seen.checkpoint_time) == (
        "pending",
        pytest.approx(time.time(), abs=60),
    )

    for restart in (server.crash, server.restart):
        restart()
        assert states(gpu) == {"counts": "behind"}
        assert server.daemon.metric('primd_named_arrays{state="behind"}') == 1
        joined = gpu.accumulator(BINS, name="counts", if_taken="existing")
        for use in (accumulator.snapshot, lambda: joined.fill([2])):  # noqa: B023
            with pytest.raises(primd.BehindError, match=r"'counts' is behind.*accept_checkpoint"):
                use()
    assert "primctl accept" in primctl(server.address, "get", "counts").stderr
    assert primctl(server.address, "accept", "counts").returncode == 0
    assert [accumulator.fill([n], fill_id=("writer", n)) for n in (0, 1)] == [False, True]
    assert accumulator.info().version > seen.version
    server.restart()
    assert accumulator.numpy()[:3].tolist() == [1, 1, 0]


def test_a_lost_name_is_made_anew_unless_that_would_hide_lost_writes(server, gpu):
    server.restart("--max-state-bytes=4KiB")
    large = np.arange(1000)
    gpu.put(large, "read"), gpu.put(large, "failed"), gpu.put(large, "deleted")
    written = gpu.put(large, "written")
    written[0] = 5
    await_state(written, "failing")
    assert "--max-state-bytes" in written.info().save_detail
    assert "'written' is not saved" in primctl(server.address, "ls").stdout
    assert server.daemon.metric("primd_state_failures_total") >= 1
    server.crash()

    assert set(states(gpu).values()) == {"lost"}
    assert reason_of(written.numpy) == reason_of(gpu.open, "read") == "LOST_ARRAY"
    assert reason_of(gpu.put, [1], "written", if_taken="existing") == "LOST_ARRAY"
    assert reason_of(written.accept_checkpoint) == "LOST_ARRAY"
    gpu.delete("deleted")
    gpu.put([1], "read", if_taken="existing"), gpu.put([2], "failed")
    gpu.put([3], "written", if_taken="replace")
    server.restart()
    assert {name: gpu.open(name)[0] for name in states(gpu)} == {
        "read": 1,
        "failed": 2,
        "written": 3,
    }


def test_a_stop_that_cannot_save_all_fails(server, gpu):
    array = gpu.put([1, 2], "array")
    await_state(array)
    array[0] = 3
    server.trouble("full")
    assert server.stop() == 1
    server.trouble("")
    server.start()
    assert states(gpu) == {"array": "behind"}


def test_the_last_checkpoint_makes_room_for_the_next_at_a_stop(server, gpu):
    server.restart("--max-state-bytes=12KiB")
    array = gpu.put(np.arange(1000), "array")
    await_state(array)
    array[0] = 7
    await_state(array, "failing")
    server.restart()
    assert array[0] == 7


def test_saving_goes_on_once_the_disk_has_room(server, gpu):
    server.restart()
    server.trouble("full")
    array = gpu.put([1, 2], "array")
    await_state(array, "failing")
    server.trouble("")
    await_state(array)
    server.crash()
    assert array.numpy().tolist() == [1, 2]


def test_a_full_disk_costs_no_array_that_was_saved(server, gpu):
    written, renamed, same = (gpu.put([n], name) for n, name in enumerate(("w", "r", "s")))
    for array in (written, renamed, same):
        await_state(array)
    server.trouble("full")
    written[0] = 7
    same.publish("s")
    assert reason_of(renamed.publish, "new") == "STATE_UNWRITABLE"
    server.kill()
    server.trouble("")
    server.start()
    assert states(gpu) == {"w": "behind", "r": "saved", "s": "saved"}


def test_a_deletion_that_cannot_be_recorded_fails_each_time_and_so_does_the_stop(server, gpu):
    await_state(gpu.put([1], "array"))
    server.trouble("read-only")
    assert reason_of(gpu.delete, "array") == "STATE_UNWRITABLE"
    assert server.stop() == 1


def test_fills_from_before_the_name_count_as_lost_writes(server, gpu):
    server.restart("--max-state-bytes=4KiB")
    accumulator = gpu.accumulator(primd.EvenBins(1000, (0, 1)))
    accumulator.fill([0.5])
    accumulator.publish("counts")
    server.crash()
    assert reason_of(gpu.accumulator, BINS, name="counts", if_taken="existing") == "LOST_ARRAY"


def test_a_put_that_meets_a_restart_before_it_has_its_name_is_made_again(server, gpu):
    server.restart("--max-message-bytes=64KiB")
    restarts = [server.restart]

    def restart_at_the_end(done, total):
        if done == total and restarts:
            restarts.pop()("--max-message-bytes=64KiB")

    with primd.connect(server.address) as client:
        client.put([1], "other")
        with primd.progress(restart_at_the_end):
            array = client.put(np.arange(100_000), "array")
        assert (restarts, array[-1]) == ([], 99_999)


def test_a_write_is_refused_if_a_restart_would_undo_it_in_silence(server, gpu):
    array = gpu.put([1, 2], "array")
    await_state(array)
    server.trouble("read-only")
    assert reason_of(array.__setitem__, 0, 3) == "STATE_UNWRITABLE"
    assert array.numpy().tolist() == [1, 2]
    assert reason_of(gpu.put, [1], "other") == "STATE_UNWRITABLE"
    server.trouble("")
    array[0] = 3
    server.restart()
    assert array.numpy().tolist() == [3, 2]


def test_an_accumulator_that_is_filled_without_a_pause_gets_checkpoints(server, gpu):
    server.restart()
    accumulator = gpu.accumulator(primd.EvenBins(1 << 21, (0, 1)), name="busy")
    start = time.time()
    until(
        lambda: accumulator.fill([0.5]) and (accumulator.info().checkpoint_time or 0) > start + 0.2
    )


def test_a_name_whose_lease_runs_out_does_not_return(server):
    with primd.connect(server.address) as gpu:
        gpu.put([1]).publish("brief", lease=0.2)
    until(lambda: not server.files("names") and not server.files("arrays"))


def test_a_lone_daemons_clients_wait_for_it(server, gpu):
    array = gpu.put([1, 2], "array")
    with (
        primd.connect(server.address) as stranger,
        primd.connect(server.address, timeout=PATIENCE) as newcomer,
    ):
        assert server.stop() == 0
        waiting = [gpu.submit(array.numpy), gpu.submit(gpu.cumsum, [1, 1])]
        waiting.append(newcomer.submit(lambda: newcomer.open("array").numpy()))
        for _ in range(2):  # Each takes as long as retries alone would last.
            assert reason_of(stranger.open, "array") == "UNAVAILABLE"
        with primd.deadline(0.2):
            assert reason_of(array.numpy) in ("UNAVAILABLE", "DEADLINE_EXCEEDED")
        server.start()
        assert [future.result().tolist() for future in waiting] == [[1, 2]] * 3


def fill_until(stop, address, worker, rounds):
    """Each of the workers fills in a way of its own. Returns what it was told that it had added."""
    rng, total = np.random.default_rng(worker), np.zeros(10, int)
    with primd.connect(address, local=worker % 2 == 0) as gpu:
        accumulator = gpu.open_accumulator("counts")
        while rounds[worker] < 100_000 and not stop.wait(0.002):
            samples = rng.integers(0, 10, (20, 20, 20, 50_000, 50_000, 20)[worker]).astype(float)
            fill_id = (f"worker-{worker}", rounds[worker])
            if worker == 1:
                gpu.submit(accumulator.fill, samples, fill_id=fill_id).result()
            elif worker == 5:
                gpu.accumulator(BINS, name="counts", if_taken="existing").fill(
                    samples, fill_id=fill_id
                )
            else:
                accumulator.fill(samples, fill_id=None if worker == 2 else fill_id)
            total += np.bincount(samples.astype(int), minlength=10)
            rounds[worker] += 1
    return total


@pytest.mark.parametrize("message_bytes", ["64KiB", "64MiB"])
def test_workers_fill_one_accumulator_through_a_rolling_restart(message_bytes):
    flags = (f"--max-message-bytes={message_bytes}", "--max-array-bytes=1GiB")
    stop, rounds = threading.Event(), [0] * 6
    with ExitStack() as stack:
        replicas = [stack.enter_context(Restartable(*flags)).start(**NEVER) for _ in range(3)]
        address = ",".join(replica.address for replica in replicas)
        gpu = stack.enter_context(primd.connect(address))
        accumulator = gpu.accumulator(BINS, name="counts")
        holder = accumulator.info().address
        pool = stack.enter_context(ThreadPoolExecutor(len(rounds)))
        stack.callback(stop.set)
        workers = [pool.submit(fill_until, stop, address, n, rounds) for n in range(len(rounds))]

        def await_fills():
            before = list(rounds)
            until(
                lambda: all(
                    n > m + 2 or w.done() for n, m, w in zip(rounds, before, workers, strict=True)
                )
            )

        for replica in replicas * 2:
            await_fills()
            assert replica.stop() == 0
            time.sleep(1.2 if replica.address == holder else 0)  # Longer than retries last.
            replica.start(**NEVER)
        await_fills()
        stop.set()
        assert np.array_equal(sum(worker.result() for worker in workers), accumulator.numpy())


def test_primctl_shows_every_replica_and_names_one_that_is_away():
    with Restartable() as one, Restartable() as other:
        address = f"{one.start().address},{other.start().address}"
        for name, server in (("here", one), ("there", other)):
            with primd.connect(server.address) as gpu:
                await_state(gpu.put([1], name))
        listed = json.loads(primctl(address, "ls", "--json").stdout)["arrays"]
        assert {(a["name"], a["replica"], a["save_state"]) for a in listed} == {
            ("here", one.address, "saved"),
            ("there", other.address, "saved"),
        }
        described = json.loads(primctl(address, "info", "--json").stdout)["replicas"]
        assert {each["address"] for each in described} == {one.address, other.address}

        other.stop()
        info, listing = primctl(address, "info"), primctl(address, "ls")
        assert one.address in info.stdout
        assert f"{other.address} does not answer" in info.stdout
        assert listing.returncode == 1
        assert "here" in listing.stdout
        assert f"{other.address} does not answer" in listing.stderr
