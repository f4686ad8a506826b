"""Plays the kubelet for the first pod of a rendered chart."""

import re
import tempfile
from pathlib import Path

from chart import daemon_of, flags_of, pod_of
from credentials import issue_all
from sandbox import POD_IP, Container

TOKEN = "a-token-of-physics"


def project(folder, files):
    """Writes a Secret's volume, and swaps one link to change all its files at once."""
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, text in files.items():
        (version / name).write_text(text)
        (version / name).chmod(0o440)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")


class Pod:
    def __init__(self, sandbox, folder, objects):
        self.sandbox, self.folder = sandbox, folder
        self.spec, self.daemon, self.flags = pod_of(objects), daemon_of(objects), flags_of(objects)
        self.name = objects["StatefulSet"]["metadata"]["name"] + "-0"
        self.service = self.flags["advertise"].removeprefix("$(POD_NAME).")
        host = self.service.partition(":")[0]
        issue_all(folder, host)
        (folder / "hosts").write_text(f"{POD_IP} {host} {self.name}.{host}\n")
        for volume in self.spec["volumes"] or []:
            self._make(volume)
        for claim in objects["StatefulSet"]["spec"].get("volumeClaimTemplates", []):
            self._make(claim["metadata"])
        self.start()

    def start(self):
        """Runs the daemon's container, on the volumes as they are."""
        container = self._container(self.daemon)
        # The daemon can read its limit, as either version of cgroups gives it. Nothing enforces it.
        limit = self.daemon["resources"]["limits"]["memory"]
        limit_file = self.folder / "limit"
        limit_file.write_text(str(int(limit[:-2]) << {"Mi": 20, "Gi": 30}[limit[-2:]]))
        for file in ("memory.max", "memory/memory.limit_in_bytes"):
            container.read_only[f"/sys/fs/cgroup/{file}"] = limit_file
        arguments = [
            re.sub(r"\$\((\w+)\)", lambda reference: container.env[reference[1]], argument)
            for argument in self.daemon["args"]
        ]
        self.sandbox.start(container, *arguments)

    def volume(self, name):
        return self.folder / f"{name}.volume"

    def probe(self, kind):
        return self.sandbox.probe(self.daemon[f"{kind}Probe"]["grpc"]["port"])

    def wait_until_started(self):
        self.sandbox.wait_for("the startup probe", lambda: self.probe("startup") == "SERVING")

    def primctl(self, *arguments, token=TOKEN, env=None, **options):
        """Calls the Service from the pod's last container, which may be a sidecar."""
        container = self._container(self.spec["containers"][-1])
        container.read_only |= {"/etc/hosts": self.folder / "hosts", "/client": self.folder}
        container.env["PRIMD_SERVER"] = self.service
        if "token-file" in self.flags:
            container.env["PRIMD_TOKEN"] = token
        if "tls-cert" in self.flags:
            container.env["PRIMD_TLS_CA"] = "/client/ca.pem"
        if "tls-client-ca" in self.flags:
            container.env["PRIMD_TLS_CLIENT_CERT"] = "/client/client.pem"
            container.env["PRIMD_TLS_CLIENT_KEY"] = "/client/client.key"
        container.env |= env or {}
        return self.sandbox.execute(container, "primctl", *arguments, **options)

    def _make(self, volume):
        folder = self.volume(volume["name"])
        folder.mkdir()
        if "secret" in volume:
            files = {"tls.crt": "server.pem", "tls.key": "server.key", "ca.crt": "ca.pem"}
            keys = {key: (self.folder / file).read_text() for key, file in files.items()}
            keys["tokens"] = f"physics {TOKEN}\n"
            project(folder, {item["path"]: keys[item["key"]] for item in volume["secret"]["items"]})

    def _container(self, spec):
        assert spec["securityContext"]["readOnlyRootFilesystem"]
        user = self.spec["securityContext"]
        container = Container(user=(user["runAsUser"], user["runAsGroup"]))
        fields = {"metadata.name": self.name}
        for variable in spec.get("env", []):
            value = variable.get("value") or fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            container.env[variable["name"]] = value
        for mount in spec.get("volumeMounts") or []:
            mounts = container.read_only if mount.get("readOnly") else container.writable
            mounts[mount["mountPath"]] = self.volume(mount["name"])
        return container
