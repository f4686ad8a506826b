"""The compose files and the image's settings, as far as they go without a container engine."""

import json

import pytest
import yaml

from paths import DEPLOY
from programs import run
from sandbox import IMAGE_USER, IMAGE_VOLUME, Container


def services(*files):
    options = [f"--file={DEPLOY / file}" for file in ("compose.yaml", *files)]
    return json.loads(run("docker-compose", *options, "config", "--format=json"))["services"]


@pytest.fixture(scope="module")
def plain():
    return services()


def mounts_of(service):
    volumes = service["volumes"]
    return {each["target"]: DEPLOY / each["source"] for each in volumes if each["type"] == "bind"}


def test_image_refuses_to_start_unguarded(sandbox):
    sandbox.start(Container())
    assert sandbox.daemon.exit_code() != 0
    assert "--insecure" in sandbox.daemon.log()


def test_images_user_owns_the_folder_of_its_volume():
    made = "--owner={} --group={} --mode=0700 {}\nVOLUME".format(*IMAGE_USER, IMAGE_VOLUME)
    assert made in (DEPLOY / "Dockerfile").read_text()


def test_daemon_passes_its_health_check_and_saves_in_a_named_volume(sandbox, plain, tmp_path):
    service = plain["primd"]
    (volume,) = service["volumes"]
    assert (volume["type"], volume["target"]) == ("volume", IMAGE_VOLUME)
    folder = tmp_path / volume["source"]
    folder.mkdir()
    container = Container(env=service["environment"], writable={IMAGE_VOLUME: folder})
    sandbox.start(container, *service["command"])
    _, *check = service["healthcheck"]["test"]
    sandbox.wait_for("health", lambda: sandbox.execute(container, *check).returncode == 0)
    assert (folder / "state/names").is_dir()


def test_ports_are_published_on_loopback_alone(plain):
    assert {port["host_ip"] for each in plain.values() for port in each["ports"]} == {"127.0.0.1"}


def test_gpu_file_drops_the_limit_of_the_cpu_and_allows_longer_to_save(plain):
    service = services("compose.gpu.yaml")["primd"]
    assert service["environment"] == {"PRIMD_DEVICE": "cuda:0"}
    assert service["volumes"] == plain["primd"]["volumes"]
    assert (plain["primd"]["stop_grace_period"], service["stop_grace_period"]) == ("2m0s", "36m0s")


def test_prometheus_accepts_its_mounted_files(plain, tmp_path):
    for target, source in mounts_of(plain["prometheus"]).items():
        (tmp_path / target.removeprefix("/etc/prometheus/")).write_text(source.read_text())
    assert "1 rule files found" in run("promtool", "check", "config", tmp_path / "prometheus.yaml")


def test_grafana_is_pointed_at_prometheus_and_the_dashboard(plain):
    mounts = mounts_of(plain["grafana"])

    def provisioned(kind):
        (file,) = mounts[f"/etc/grafana/provisioning/{kind}"].iterdir()
        return yaml.safe_load(file.read_text())

    port = plain["prometheus"]["ports"][0]["target"]
    assert provisioned("datasources")["datasources"][0]["url"] == f"http://prometheus:{port}"
    folder = provisioned("dashboards")["providers"][0]["options"]["path"]
    assert json.loads(mounts[f"{folder}/primd.json"].read_text())["uid"] == "primd"
