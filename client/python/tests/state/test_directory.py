"""The state directory: where it is, who may use it, and what an earlier release left in it."""

import shutil
import stat
import sys
from pathlib import Path

import numpy as np
import pytest

import primd

from daemons import Daemon, until
from restarts import Restartable, await_state, states

VERSION_1 = Path(__file__).with_name("version-1")  # Written by `fill`. It must never change.
SAMPLES = np.array([-1, 0.5, 2, 2, 30, 99.5, 100, 1e4, np.nan])
BINS = {
    "even": primd.EvenBins(8, (0, 100)),
    "edges": primd.EdgeBins([0, 0.5, 0.75, 2, 30, 30.5, 99, 1e3]),
    "log": primd.LogBins(12, (0.1, 1e5)),
}
INTEGERS = primd.EvenBins(5, (0, 5))


def labelled():
    pa = pytest.importorskip("pyarrow")
    days = pa.array([0, None, 19_000], pa.date32())
    return pa.table({"label": ["é", None, "b"], "day": days, "x": [1.5, 2.5, None]})


def accumulators(gpu, named):
    """Each with its arguments of a fill."""

    def make(name, *bins, **options):
        return gpu.accumulator(*bins, name=name if named else None, **options)

    made = {name: (make(name, bins), [SAMPLES], {}) for name, bins in BINS.items()}
    return made | {
        "integers": (make("integers", INTEGERS, dtype="u1"), [np.arange(7, dtype="u1")], {}),
        "plane": (
            make("plane", BINS["even"], BINS["log"], y_dtype="f4", weighted=True),
            [SAMPLES, SAMPLES[::-1].astype("f4")],
            {"weights": np.arange(9.0)},
        ),
    }


def fill(gpu):
    gpu.put(np.arange(6, dtype="f2").reshape(2, 3), "plain/../array")
    gpu.put_table(labelled(), "table")
    for accumulator, samples, options in accumulators(gpu, named=True).values():
        for number in (1, 2, 9):
            accumulator.fill(*samples, fill_id=("writer", number), **options)


@pytest.fixture
def server():
    with Restartable() as server:
        yield server


def test_a_directory_of_version_1_opens_whole(server):
    shutil.copytree(VERSION_1, server.state)
    with primd.connect(server.start().address) as gpu:
        assert list(states(gpu).values()) == ["saved"] * 7
        array = gpu.open("plain/../array").numpy()
        assert (array.dtype, array.tolist()) == ("f2", [[0, 1, 2], [3, 4, 5]])
        for name, (fresh, samples, options) in accumulators(gpu, named=False).items():
            kept = gpu.open_accumulator(name)
            added = [kept.fill(*samples, fill_id=("writer", n), **options) for n in (2, 3, 9)]
            assert added == [False, True, False]
            kept.merge(fresh)
            for _ in range(4):
                fresh.fill(*samples, **options)
            found, expected = kept.snapshot(), fresh.snapshot()
            for result in ("counts", "flow", "squares", "flow_bins"):
                np.testing.assert_array_equal(getattr(found, result), getattr(expected, result))
            assert found.counts.sum() > 0
        expected = labelled()
        assert sys.modules["pyarrow"].table(gpu.open_table("table")).equals(expected)


def test_each_damaged_file_costs_only_its_own_name():
    files = [path.relative_to(VERSION_1) for path in sorted(VERSION_1.glob("*/*"))]
    for number, file in enumerate(files):
        with Restartable() as server:
            shutil.copytree(VERSION_1, server.state)
            contents = (VERSION_1 / file).read_bytes()
            flipped = bytes([contents[0] ^ 1]) + contents[1:] if contents else b""
            (server.state / file).write_bytes(flipped if number % 2 else contents[:-1])
            if not contents:
                (server.state / file).unlink()
            server.start()
            troubled = "lost" if contents else "behind"
            assert server.daemon.metric(f'primd_named_arrays{{state="{troubled}"}}') == 1, file
            assert server.daemon.metric('primd_named_arrays{state="saved"}') == 6


def test_only_the_owner_can_read_it_and_no_name_becomes_a_path(server):
    with primd.connect(server.start().address) as gpu:
        await_state(gpu.put([1], "../../secret"))
        everything = [server.state, *server.state.parent.rglob("*")]
        assert not [path for path in everything if stat.S_IMODE(path.stat().st_mode) & 0o077]
        assert not [path for path in everything if "secret" in path.name]
        gpu.delete("../../secret")
        until(lambda: not server.files("arrays"))


def test_a_directory_that_is_in_use_or_newer_or_someone_elses_stops_the_daemon(server, tmp_path):
    server.start()
    with pytest.raises(RuntimeError, match=r"(?s)exited with 1.*another daemon is using it"):
        Daemon(f"--state-dir={server.state}")
    server.stop()
    (server.state / "format-1").rename(server.state / "format-2")
    with pytest.raises(RuntimeError, match="it has format 2, and this release reads 1"):
        server.start()
    (tmp_path / "arrays").mkdir()
    (tmp_path / "arrays/7").write_text("someone's")
    with pytest.raises(RuntimeError, match="it has files in arrays/"):
        Daemon(f"--state-dir={tmp_path}")
    with pytest.raises(RuntimeError, match="cannot make it"):
        Daemon(f"--state-dir={tmp_path}/arrays/7/state")
    assert (tmp_path / "arrays/7").exists()


def by_default(home, address):
    variables = {"HOME": home, "XDG_STATE_HOME": "", "PRIMD_STATE_DIR": ""}
    return Daemon(f"--advertise={address}", variables=variables)


def test_by_default_each_advertised_address_has_a_folder_of_the_users(tmp_path):
    for address, expected in (("one:1", {}), ("other:1", {}), ("one:1", {"array": "saved"})):
        with by_default(tmp_path, address) as daemon, primd.connect(daemon.address) as gpu:
            assert states(gpu) == expected
            await_state(gpu.put([1], "array", if_taken="existing"))
    assert sorted(path.name for path in tmp_path.glob(".local/state/primd/*")) == [
        "one_1",
        "other_1",
    ]


def test_a_default_folder_that_cannot_be_made_shows_everywhere(tmp_path):
    (tmp_path / "file").touch()
    with by_default(tmp_path / "file", "one:1") as daemon, primd.connect(daemon.address) as gpu:
        assert "a restart will lose all named arrays" in daemon.log()
        assert gpu.put([1], "array").info().save_state == "failing"
        assert daemon.metric('primd_named_arrays{state="failing"}') == 1


def test_tenants_get_back_all_that_they_held_and_nothing_of_each_others(server, tmp_path):
    tokens = {tenant: tenant * 16 for tenant in "abc"}
    (tmp_path / "tokens").write_text("".join(f"{t} {token}\n" for t, token in tokens.items()))
    flags = (f"--token-file={tmp_path}/tokens", "--max-array-bytes=64KiB")
    sizes = {"a": 32 << 10, "b": 16 << 10, "c": 8 << 10}  # In no other order could they be taken.
    server.start(*flags)
    for tenant, size in sizes.items():
        with primd.connect(server.address, tokens[tenant]) as gpu:
            gpu.zeros(size, "u1", name="same")
    server.restart(*flags)
    for tenant, size in sizes.items():
        with primd.connect(server.address, tokens[tenant]) as gpu:
            assert (gpu.open("same").size, gpu.info().devices[0].array_bytes) == (size, size)


def test_an_array_for_which_there_is_no_room_stays_on_the_disk(server):
    with primd.connect(server.start().address) as gpu:
        array = gpu.put(np.arange(10_000), "array")
        server.restart("--max-array-bytes=4KiB")
        with pytest.raises(primd.NotFoundError, match="a larger quota would load it"):
            array.numpy()
        with pytest.raises(primd.NotFoundError, match="a larger quota would load it"):
            gpu.put([1], "array")
        server.restart()
        assert array[-1] == 9999


def test_a_tenant_that_cannot_call_takes_no_memory_and_loses_nothing(server, tmp_path):
    (tmp_path / "tokens").write_text(f"a {'a' * 16}\n")
    with primd.connect(server.start(f"--token-file={tmp_path}/tokens").address, "a" * 16) as gpu:
        array = gpu.put([1, 2], "array")
        server.restart()
        with primd.connect(server.address) as other:
            assert other.info().devices[0].array_bytes == 0
        server.restart(f"--token-file={tmp_path}/tokens")
        assert array[1] == 2


def test_tables_that_came_to_share_labels_on_fewer_devices_open_on_more(server):
    pa = pytest.importorskip("pyarrow")
    with primd.connect(server.start("--device=cpu,cpu").address) as gpu:
        table = gpu.put_table(labelled(), near=gpu.devices()[1]).publish("whole")
        server.restart("--device=cpu")
        table.take([0]).publish("part")
        server.restart("--device=cpu,cpu")
        assert pa.table(gpu.open_table("part")).equals(labelled().take([0]))
        assert pa.table(table).equals(labelled())
