"""The chart before a real API server and StatefulSet controller."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from chart import PROFILES, daemon_of, pod_of, render
from cluster import control_plane
from paths import CHART, HERE
from programs import error_of, output_of


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_namespace("compute")
        yield cluster


@pytest.mark.parametrize("profile", PROFILES)
def test_chart_is_accepted_strictly_and_restricted(cluster, profile):
    objects = render(profile)
    assert output_of(cluster.validate(*objects.values())).count("created") == len(objects)


def test_name_that_yaml_reads_as_a_boolean_is_accepted(cluster):
    output_of(cluster.validate(*render("full", {"fullnameOverride": "on"}).values()))


@pytest.mark.parametrize(
    ("part", "change", "complaint"),
    [
        (daemon_of, {"livenesProbe": {}}, "unknown field"),
        (daemon_of, {"resources": {"limits": {"nvidia.com/gpu": 0.5}}}, "must be an integer"),
        (daemon_of, {"readinessProbe": {"grpc": {"port": "health"}}}, "int32"),
        (daemon_of, {"securityContext": {}}, 'violate PodSecurity "restricted'),
        (pod_of, {"securityContext": {"runAsUser": 0}}, "runAsUser=0"),
        (lambda objects: objects["ServiceMonitor"]["spec"], {"job": "primd"}, "unknown field"),
    ],
    ids=["misspelt", "half a GPU", "named port", "capabilities", "root", "custom resource"],
)
def test_validation_refuses_a_spoilt_chart(cluster, part, change, complaint):
    objects = render("full")
    part(objects).update(change)
    assert complaint in error_of(cluster.validate(*objects.values()))


class Release:
    """Two replicas, for which the test plays the kubelet."""

    def __init__(self, cluster, namespace, *settings):
        self.cluster, self.namespace = cluster, namespace
        self.helm_arguments = ("primd", CHART, "-n", namespace, "--set=replicaCount=2", *settings)
        cluster.add_namespace(namespace)
        self.notes = output_of(cluster.helm("install", *self.helm_arguments))

    def helm(self, command, *settings):
        return self.cluster.helm(command, *self.helm_arguments, *settings)

    def upgrade(self, *settings):
        output_of(self.helm("upgrade", *settings))

    def kubectl(self, *arguments):
        return output_of(self.cluster.kubectl("-n", self.namespace, *arguments))

    def claims(self):
        return self.kubectl("get", "pvc", "-ojsonpath={.items[*].metadata.name}").split()

    def wait_for_no_pods(self):
        self.cluster.wait_for("the pods to go", lambda: not self.kubectl("get", "pods", "-oname"))

    def get(self, kind, name):
        return self.cluster.get(self.namespace, kind, name)

    def uid(self, name):
        pod = self.get("pod", name)
        return pod and pod["metadata"]["uid"]

    def wait_for_pod(self, name, other_than=None):
        self.cluster.wait_for(name, lambda: self.uid(name) not in (None, other_than))
        return self.uid(name)

    def make_ready(self, name, hours_ago):
        since = f"{datetime.now(UTC) - timedelta(hours=hours_ago):%Y-%m-%dT%H:%M:%SZ}"
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
        self.report(name, conditions=[ready])

    def report(self, name, **status):
        patch = json.dumps({"status": {"phase": "Running"} | status})
        command = ("patch", "-n", self.namespace, "pod", name, "--subresource=status", "-p", patch)
        output_of(self.cluster.kubectl(*command))


def test_pods_have_the_names_that_they_advertise_and_the_notes_give(cluster):
    release = Release(cluster, "names")
    release.wait_for_pod("primd-0")
    pod = release.get("pod", "primd-0")["spec"]
    service = release.get("service", pod["subdomain"])
    host = f"{service['metadata']['name']}.names.svc.cluster.local"

    assert service["spec"]["clusterIP"] == "None"
    assert pod["hostname"] == "primd-0"
    assert f"--advertise=$(POD_NAME).{host}:50051" in pod["containers"][0]["args"]
    assert f"{host}:50051" in release.notes
    assert "primd-tls, with tls.crt and tls.key" in release.notes
    assert "primd-tokens, with tokens" in release.notes
    assert "a volume of 100Gi, and may take 2123 s to stop" in release.notes


@pytest.mark.parametrize("profile", PROFILES)
def test_notes_tell_clients_to_set_insecure_only_for_tokens_without_tls(cluster, profile):
    values = f"--values={HERE / 'values' / profile}.yaml"
    notes = output_of(cluster.helm("install", "primd", CHART, values, "--dry-run=server"))
    assert ("PRIMD_INSECURE" in notes.partition("\nNOTES:\n")[2]) == (profile == "mesh")


def test_service_lists_a_pod_that_is_unready_or_stopping(cluster):
    release = Release(cluster, "unready")
    release.wait_for_pod("primd-0")
    kubectl = release.kubectl

    def is_listed(terminating):
        """DNS gives the endpoints that are called ready."""
        found = kubectl("get", "endpointslices", "-ojsonpath={.items[*].endpoints[*].conditions}")
        listed = {"ready": True, "serving": False, "terminating": terminating}
        return json.loads(found or "{}") == listed

    release.report("primd-0", podIP="10.1.0.7", podIPs=[{"ip": "10.1.0.7"}])
    cluster.wait_for("the unready pod", lambda: is_listed(terminating=False))
    kubectl("patch", "pod", "primd-0", "-p", '{"metadata": {"finalizers": ["primd.test/drain"]}}')
    kubectl("delete", "pod", "primd-0", "--wait=false")
    cluster.wait_for("the stopping pod", lambda: is_listed(terminating=True))


def test_update_waits_until_clients_can_have_found_the_new_pod(cluster):
    release = Release(cluster, "update", "--set=minReadySeconds=3600")
    old = {}
    for name in ("primd-0", "primd-1"):
        old[name] = release.wait_for_pod(name)
        release.make_ready(name, hours_ago=2)

    release.upgrade("--set=lanes=2")
    release.wait_for_pod("primd-1", other_than=old["primd-1"])

    def status_is(**counts):
        return counts.items() <= release.get("statefulset", "primd")["status"].items()

    cluster.wait_for("the new pod to count", lambda: status_is(updatedReplicas=1, readyReplicas=1))
    release.make_ready("primd-1", hours_ago=0)
    # The controller writes the status after it has acted on it.
    cluster.wait_for("the controller", lambda: status_is(updatedReplicas=1, readyReplicas=2))
    assert release.uid("primd-0") == old["primd-0"]
    release.make_ready("primd-1", hours_ago=2)
    release.wait_for_pod("primd-0", other_than=old["primd-0"])


AT_ONCE = "--set=podManagementPolicy=Parallel"
CLAIMS = ["state-primd-0", "state-primd-1"]


def test_upgrade_that_adds_volumes_is_refused_with_a_step_that_works(cluster):
    release = Release(cluster, "upgrade", "--set=state.enabled=false")
    old = release.wait_for_pod("primd-0")
    refusal = error_of(release.helm("upgrade", "--set=state.enabled=true"))
    step = re.search(r"`kubectl (.*)`", refusal)[1]
    output_of(cluster.kubectl(*step.split()))
    release.upgrade("--set=state.enabled=true")

    release.wait_for_pod("primd-0", other_than=old)
    volumes = release.get("pod", "primd-0")["spec"]["volumes"]
    assert {"name": "state", "persistentVolumeClaim": {"claimName": CLAIMS[0]}} in volumes
    resize = "--set=state.enabled=true,state.size=200Gi"
    assert "has volumes of 102400Mi" in error_of(release.helm("upgrade", resize))


def test_scaling_down_deletes_a_claim_but_a_pause_keeps_all(cluster):
    release = Release(cluster, "scale", AT_ONCE)
    release.wait_for_pod("primd-1")
    release.upgrade("--set=replicaCount=0")
    release.wait_for_no_pods()
    assert release.claims() == CLAIMS
    refusal = error_of(release.helm("upgrade", "--set=replicaCount=1"))
    assert "state-primd-1 is beyond replicaCount" in refusal

    release.upgrade()
    release.wait_for_pod("primd-1")
    release.kubectl("scale", "statefulset/primd", "--replicas=1")
    cluster.wait_for("the claim to go", lambda: release.claims() == CLAIMS[:1])


def test_reinstall_takes_old_claims_only_when_told_to(cluster):
    release = Release(cluster, "reinstall", AT_ONCE)
    release.wait_for_pod("primd-1")
    output_of(cluster.helm("uninstall", "primd", "-n", release.namespace))
    release.wait_for_no_pods()
    assert release.claims() == CLAIMS
    assert "state-primd-0 is left from earlier pods" in error_of(release.helm("install"))
    labels = "app.kubernetes.io/name=primd,app.kubernetes.io/instance=primd"
    assert len(release.kubectl("get", "pvc", "-l", labels, "-oname").split()) == len(CLAIMS)
    output_of(release.helm("install", "--set=state.reuseClaims=true"))
