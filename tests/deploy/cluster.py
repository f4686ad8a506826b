"""A Kubernetes control plane on loopback. It has no nodes, so no pod ever runs."""

import json
import secrets
from contextlib import ExitStack, contextmanager

import yaml

from credentials import issue
from paths import HERE
from programs import attempt, free_ports, output_of, serving, wait_for


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.servers = []

    def kubectl(self, *arguments, stdin=""):
        own = (f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}")
        return attempt("kubectl", *own, *arguments, stdin=stdin)

    def helm(self, *arguments):
        own = f"--kubeconfig={self.kubeconfig}"
        return attempt("helm", own, *arguments, env={"HOME": str(self.folder)})

    def get(self, namespace, kind, name):
        """The object, or None."""
        found = self.kubectl("get", "-n", namespace, kind, name, "-ojson", "--ignore-not-found")
        return json.loads(output_of(found) or "null")

    def add_namespace(self, name):
        # "enforce" judges only pods, and "warn" also the templates of pods.
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        metadata = {"name": name, "labels": labels}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        output_of(self.kubectl("create", "-f-", stdin=json.dumps(namespace)))

    def validate(self, *objects):
        strictly = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
        # As documents: kubectl would validate a List by itself.
        return self.kubectl("create", *strictly, "-f-", stdin=yaml.safe_dump_all(objects))

    def wait_for(self, what, condition):
        return wait_for(what, condition, *self.servers)


def _write_access(cluster, port):
    folder, token = cluster.folder, secrets.token_hex()
    issue(folder, "ca")
    issue(folder, "api", "subjectAltName=IP:127.0.0.1", signer="ca")
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": f"{folder}/ca.pem"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster.kubeconfig.touch(mode=0o600)
    cluster.kubeconfig.write_text(json.dumps(config))


@contextmanager
def control_plane(folder):
    cluster = Cluster(folder)
    port, *etcd_ports = free_ports(3)
    store, peer = (f"http://127.0.0.1:{each}" for each in etcd_ports)
    _write_access(cluster, port)
    with ExitStack() as stack:

        def start(program, *flags):
            server = serving(folder / f"{program}.log", program, *flags)
            cluster.servers.append(stack.enter_context(server))

        start(
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--tls-cert-file={folder}/api.pem",
            f"--tls-private-key-file={folder}/api.key",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=test",
            f"--service-account-key-file={folder}/api.pem",
            f"--service-account-signing-key-file={folder}/api.key",
            "--service-cluster-ip-range=10.0.0.0/24",
        )
        cluster.wait_for("the API", lambda: cluster.kubectl("get", "--raw=/readyz").returncode == 0)
        start(
            "kube-controller-manager",
            f"--kubeconfig={cluster.kubeconfig}",
            "--controllers=statefulset,serviceaccount,endpointslice,garbagecollector,pvc-protection",
            "--leader-elect=false",
            "--secure-port=0",
        )
        definitions = f"--filename={HERE / 'operator-crds.yaml'}"
        output_of(cluster.kubectl("create", definitions))
        established = ("wait", "--for=condition=Established", definitions)
        cluster.wait_for("the definitions", lambda: cluster.kubectl(*established).returncode == 0)
        yield cluster
