"""The daemon, started with the arguments, variables and volumes that the chart renders."""

import json
import re

import pytest

from chart import render
from pod import Pod, project
from programs import error_of, output_of
from sandbox import Container

SHARE = ("bench", "--data=shared", "--sizes=64KiB", "--concurrency=1", "--seconds=0.1")
SIDECARS = [{"name": "camera"}]


@pytest.fixture
def start(sandbox, tmp_path):
    def start(profile, **values):
        pod = Pod(sandbox, tmp_path, render(profile, {"device": "cpu"} | values))
        pod.wait_until_started()
        return pod

    return start


def test_containers_are_not_root_and_can_write_nowhere(sandbox):
    assert output_of(sandbox.execute(Container(), "id", "-u")) == "65532\n"
    for path in ("/file", "/opt/primd/file", "/dev/file"):
        assert "Read-only" in error_of(sandbox.execute(Container(), "touch", path))


@pytest.mark.parametrize("profile", ["default", "full", "insecure", "mesh"])
def test_daemon_passes_its_probes_serves_and_stops(start, profile):
    pod = start(profile)
    assert pod.probe("readiness") == pod.probe("liveness") == "SERVING"
    (pod.folder / "numbers.txt").write_text("3\n1\n4\n")
    output_of(pod.primctl("put", "/client/numbers.txt", "--name=numbers"))
    assert output_of(pod.primctl("scan", "@numbers")).split() == ["3", "4", "8"]
    assert json.loads(output_of(pod.primctl("--json", "info")))["address"] == (
        f"{pod.name}.{pod.service}"
    )
    (port,) = (each["containerPort"] for each in pod.daemon["ports"] if each["name"] == "metrics")
    assert "primd_build_info" in pod.sandbox.scrape(port)

    pod.sandbox.terminate()
    pod.sandbox.wait_for("the probe to fail", lambda: pod.probe("readiness") == "NOT_SERVING")
    assert pod.sandbox.daemon.exit_code() == 0


def test_named_array_outlasts_a_restart_and_a_deleted_one_stays_deleted(start):
    pod = start("default", shutdown={"graceSeconds": 0})
    (pod.folder / "numbers.txt").write_text("3\n1\n4\n")
    for name in ("kept", "deleted"):
        output_of(pod.primctl("put", "/client/numbers.txt", f"--name={name}"))
    output_of(pod.primctl("rm", "deleted"))
    pod.sandbox.terminate()
    assert pod.sandbox.daemon.exit_code() == 0

    pod.start()
    pod.wait_until_started()
    assert output_of(pod.primctl("scan", "@kept")).split() == ["3", "4", "8"]
    assert "deleted" not in output_of(pod.primctl("ls"))
    assert (pod.volume("state") / "state").stat().st_mode & 0o777 == 0o700


def test_pod_without_a_volume_gives_the_alerts_on_saving_nothing_to_fire_on(start):
    pod = start("insecure")
    (pod.folder / "numbers.txt").write_text("3\n")
    output_of(pod.primctl("put", "/client/numbers.txt", "--name=numbers"))
    scrape = pod.sandbox.scrape(9464)
    assert re.findall(r'primd_named_arrays\{state="(\w+)"\} [^0]', scrape) == ["off"]
    assert "primd_state_" not in scrape


def test_changed_secret_takes_effect_without_a_restart(start):
    pod = start("default")
    new = "the-next-token-of-physics"
    assert "token" in error_of(pod.primctl("info", token=new))
    project(pod.volume("tokens"), {"tokens": f"physics {new}\n"})
    pod.sandbox.wait_for("the new token", lambda: pod.primctl("info", token=new).returncode == 0)
    assert "token" in error_of(pod.primctl("info"))


def test_sidecar_shares_memory(start):
    output_of(start("full").primctl(*SHARE))


def test_sidecar_gets_no_shared_region_unless_the_values_allow_it(start):
    assert "max_region_bytes" in error_of(start("default", sidecars=SIDECARS).primctl(*SHARE))


@pytest.mark.parametrize(
    ("profile", "values", "transport"),
    [
        ("default", {"sidecars": SIDECARS}, "local"),
        ("mesh", {}, "local"),
        # Without a slot, a blocking call of this size is too large for a stream.
        ("default", {"sidecars": SIDECARS, "limits": {"slots": 0}}, "grpc"),
    ],
    ids=str,
)
def test_sidecar_on_loopback_takes_the_local_path(start, profile, values, transport):
    pod = start(profile, **values)
    (pod.folder / "samples").write_bytes(bytes(1 << 20))
    env = {"PRIMD_SERVER": "127.0.0.1:50051"}
    if "tls-cert" in pod.flags:
        env["PRIMD_TLS_SERVER_NAME"] = pod.service.partition(":")[0]
    count = ("--json", "histogram", "/client/samples", "--dtype=u8", "--integers")
    answer = json.loads(output_of(pod.primctl(*count, env=env)))
    assert (answer["counts"], answer["execution"]["transport"]) == ([1 << 20], transport)


def test_token_without_tls_needs_insecure_except_on_loopback(start):
    pod = start("mesh")
    unset = {"PRIMD_INSECURE": ""}
    assert "without TLS" in error_of(pod.primctl("info", env=unset))
    output_of(pod.primctl(*SHARE, env=unset | {"PRIMD_SERVER": "127.0.0.1:50051"}))


def test_quotas_are_the_charts_and_not_the_daemons_shares_of_its_limit(start):
    limits = {"queuedBytes": "256Mi", "bufferedBytes": "256Mi", "arrayBytes": "128Mi", "slots": 3}
    pod = start("default", limits=limits, memoryOverhead="384Mi")
    info = json.loads(output_of(pod.primctl("--json", "info")))
    metrics = dict(re.findall(r"^(primd_\w+)\S* (\S+)", pod.sandbox.scrape(9464), re.MULTILINE))
    assert float(metrics["primd_device_memory_bytes"]) == 1536 << 20
    assert float(metrics["primd_resident_quota_bytes"]) == 128 << 20
    assert float(metrics["primd_slots_limit"]) == 3
    assert int(info["limits"]["max_queued_bytes"]) == 256 << 20


def test_pod_without_its_gpu_exits_rather_than_serve_from_the_cpu(sandbox, tmp_path):
    Pod(sandbox, tmp_path, render())
    assert sandbox.daemon.exit_code() == 1
    assert "cuda:0" in json.loads(sandbox.daemon.log().splitlines()[-1])["message"]
