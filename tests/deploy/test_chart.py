"""What the chart promises beyond being valid."""

import json
import re

import pytest
import yaml

from chart import daemon_of, flags_of, pod_of, render, sharing
from paths import CHART, DASHBOARD, DEPLOY, ROOT

BASIC_KINDS = {"StatefulSet", "Service", "PodDisruptionBudget", "NetworkPolicy"}


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def full():
    return render("full")


def test_defaults_need_no_operator(default):
    assert set(default) == BASIC_KINDS


def test_full_values_use_every_template(full):
    assert len(full) == len(list((CHART / "templates").glob("*.yaml")))


def test_pod_gets_one_gpu_and_insists_on_it(default):
    assert daemon_of(default)["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert [each["key"] for each in pod_of(default)["tolerations"]] == ["nvidia.com/gpu"]
    assert flags_of(default)["device"] == "cuda:0"


def test_cpu_mode_asks_for_no_gpu_and_does_not_size_itself_by_the_node():
    objects = render("cpu")
    assert set(daemon_of(objects)["resources"]["limits"]) == {"memory"}
    assert not pod_of(objects)["tolerations"]
    assert flags_of(objects)["max-array-bytes"] == "2GiB"
    assert {"name": "OMP_NUM_THREADS", "value": "2"} in daemon_of(objects)["env"]


def test_secrets_can_be_read_by_the_daemons_group_and_no_other(default):
    pod = pod_of(default)
    assert {volume["secret"]["defaultMode"] for volume in pod["volumes"]} == {0o440}
    assert pod["securityContext"]["fsGroup"] == pod["securityContext"]["runAsGroup"]


def test_pod_gets_neither_service_variables_nor_an_api_token(default):
    assert pod_of(default)["enableServiceLinks"] is False
    assert pod_of(default)["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    ("values", "mebibytes"),
    [
        ({}, 2 * 1024 + 2 * 1024 + 1024 + 4 * 16),
        ({"lanes": 8}, 5120 + 8 * 16),
        ({"limits": {"queuedBytes": "2Gi"}}, 5184 + 2 * 1024),
        ({"limits": {"arrayBytes": "60Gi"}}, 5184),
        ({"limits": {"slots": 8192}}, 5184),
        ({"device": "cpu"}, 5120 + 2048),
        ({"device": "cpu", "limits": {"arrayBytes": "5Ki"}}, 5120 + 1),
        (sharing({"limits": {"memory": "5Gi"}}), 5184),
        ({"resources": {"limits": {"memory": "5185Mi"}}}, 5185),
    ],
    ids=str,
)
def test_memory_limit_follows_from_the_budgets(values, mebibytes):
    resources = daemon_of(render(values=values))["resources"]
    assert resources["limits"]["memory"] == resources["requests"]["memory"] == f"{mebibytes}Mi"


@pytest.mark.parametrize(
    "resources",
    [
        [{"limits": {"memory": "4.5Gi"}, "requests": {"memory": "1Gi"}}],
        [{"requests": {"memory": "4300M"}}],
        [{"limits": {"memory": 5_000_000_000}}],
        [{"limits": {"memory": "3Gi"}}, None, {"limits": {"memory": "2Gi"}}],
    ],
    ids=str,
)
def test_sidecars_with_room_for_shared_memory_keep_their_resources(resources):
    _, *sidecars = pod_of(render(values=sharing(*resources)))["containers"]
    assert [each["resources"] for each in sidecars] == resources


def test_grace_period_outlasts_the_drain(full):
    assert flags_of(full)["grace-seconds"] == "8"
    assert pod_of(full)["terminationGracePeriodSeconds"] == 8 + 120 + 10


@pytest.mark.parametrize(
    ("profile", "seconds"), [("default", 100 * 1024 // 50), ("cpu", 41), ("insecure", 0)]
)
def test_pod_has_the_time_to_save_and_to_load_a_full_volume(profile, seconds):
    objects = render(profile)
    daemon = daemon_of(objects)
    startup = daemon["startupProbe"]
    assert pod_of(objects)["terminationGracePeriodSeconds"] == 75 + seconds
    assert startup["failureThreshold"] * startup["periodSeconds"] - (300 + seconds) in (0, 1)
    assert "terminationGracePeriodSeconds" not in daemon["livenessProbe"]


def test_volume_has_the_given_size_and_class_and_the_daemon_keeps_within_it():
    objects = render("cpu")
    (claim,) = objects["StatefulSet"]["spec"]["volumeClaimTemplates"]
    assert claim["spec"]["storageClassName"] == "fast"
    assert claim["spec"]["resources"]["requests"]["storage"] == "8Gi"
    assert flags_of(objects)["max-state-bytes"] == "8GiB"


def test_default_volume_is_of_the_default_class_and_keeps_its_modes(default):
    (claim,) = default["StatefulSet"]["spec"]["volumeClaimTemplates"]
    assert "storageClassName" not in claim["spec"]  # An empty one would mean no class.
    assert pod_of(default)["securityContext"]["fsGroupChangePolicy"] == "OnRootMismatch"


def test_scheduling_values_reach_the_pod(full):
    given = yaml.safe_load((ROOT / "tests/deploy/values/full.yaml").read_text())
    pod = pod_of(full)
    for key in pod.keys() & given.keys() - {"tolerations", "securityContext"}:
        assert pod[key] == given[key]
    assert {"runtimeClassName", "priorityClassName", "nodeSelector", "affinity"} <= pod.keys()
    assert {"imagePullSecrets", "topologySpreadConstraints"} <= pod.keys()
    assert given["tolerations"][0] in pod["tolerations"]
    assert daemon_of(full)["resources"]["limits"]["nvidia.com/mig-1g.10gb"] == 1


def test_selectors_find_the_pods_whatever_labels_are_added():
    objects = render("full", {"podLabels": {"app.kubernetes.io/name": "other"}})
    labels = objects["StatefulSet"]["spec"]["template"]["metadata"]["labels"]
    for selector in (
        objects["Service"]["spec"]["selector"],
        objects["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"],
        objects["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"],
    ):
        assert selector["app.kubernetes.io/instance"] == "primd"
        assert selector.items() <= labels.items()


def test_network_policy_without_clients_admits_none():
    policy = render(values={"networkPolicy": {"clients": []}})["NetworkPolicy"]["spec"]
    assert [rule["ports"] for rule in policy["ingress"]] == [[{"port": 9464}]]


def test_autoscaler_owns_the_count_and_reads_the_adapters_metric(full):
    adapter = yaml.safe_load((DEPLOY / "prometheus/adapter-values.yaml").read_text())
    (metric,) = full["HorizontalPodAutoscaler"]["spec"]["metrics"]
    assert "replicas" not in full["StatefulSet"]["spec"]
    assert metric["pods"]["metric"]["name"] == adapter["rules"]["custom"][0]["name"]["as"]
    assert metric["pods"]["target"]["averageValue"] == "750m"


def test_service_monitor_gives_the_job_that_the_alerts_look_for(full):
    monitor, service = full["ServiceMonitor"]["spec"], full["Service"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "primd"
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


def test_alerts_of_a_release_watch_only_its_own_pods(full):
    for rule in full["PrometheusRule"]["spec"]["groups"][0]["rules"]:
        selectors = re.findall(r"\b(?:up|(?:primd|process|exposer)_\w+)\b(\{.*?\})?", rule["expr"])
        assert selectors
        for selector in selectors:
            assert 'namespace="compute", service="gpus"' in selector, rule["alert"]


def test_config_map_holds_the_dashboard(full):
    config_map = full["ConfigMap"]
    assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert json.loads(config_map["data"]["primd.json"]) == json.loads(DASHBOARD.read_text())


def test_default_image_is_of_the_projects_version(default):
    version = re.search(r"project\(primd VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert daemon_of(default)["image"] == f"primd:{version}"
    assert f"primd:{version}" in (DEPLOY / "compose.yaml").read_text()
