"""Runs the image's content as a container engine would, by bubblewrap, in a network of its own."""

import json
import os
import re
import signal
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from paths import DEPLOY, HEALTH_PROTO
from programs import attempt, run, serving, wait_for

_LAST_STAGE = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]
IMAGE_ENV = dict(re.findall(r"^ENV (\w+)=(.*)", _LAST_STAGE, re.MULTILINE))
IMAGE_USER = re.search(r"^USER (\d+):(\d+)", _LAST_STAGE, re.MULTILINE).groups()
IMAGE_VOLUME = re.search(r"^VOLUME (.*)", _LAST_STAGE, re.MULTILINE)[1]
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.*)", _LAST_STAGE, re.MULTILINE)[1])
# Not 127.0.0.1, which would also reach a daemon that listens on loopback alone.
POD_IP = "127.0.0.2"
# Holds the network that the containers share.
_PAUSE = ("sleep", "900")


@dataclass
class Container:
    env: dict = field(default_factory=dict)
    user: tuple = IMAGE_USER
    # Each maps a path in the container to one outside.
    read_only: dict = field(default_factory=dict)
    writable: dict = field(default_factory=dict)


class Sandbox:
    def __init__(self, stack, folder, installation):
        self._stack, self._folder, self._installation = stack, folder, installation
        _, pid = self._spawn("pause", ["bwrap"], "--unshare-net", "--dev-bind", "/", "/", *_PAUSE)
        self._enter = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]
        wait_for("the network", lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n")

    def start(self, container, *arguments):
        """Runs the entry point, as the first process of its namespace."""
        command = (*self._options(container), *ENTRYPOINT, *arguments)
        self.daemon, self.pid = self._spawn("primd", [*self._enter, "bwrap"], *command)

    def terminate(self):
        os.kill(self.pid, signal.SIGTERM)

    def execute(self, container, *command, **options):
        confined = ("bwrap", "--unshare-user", *self._options(container))
        return attempt(*self._enter, *confined, *command, **options)

    def probe(self, port):
        """What a gRPC probe is told, or None."""
        result = attempt(
            *(*self._enter, "grpcurl", "-plaintext", "-connect-timeout=1"),
            *(f"-import-path={HEALTH_PROTO.parent}", f"-proto={HEALTH_PROTO.name}"),
            *(f"{POD_IP}:{port}", "grpc.health.v1.Health/Check"),
        )
        return json.loads(result.stdout)["status"] if result.returncode == 0 else None

    def scrape(self, port):
        request = "printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n'"
        script = f"exec 3<>/dev/tcp/{POD_IP}/{port}; {request} >&3; cat <&3"
        return run(*self._enter, "bash", "-c", script)

    def wait_for(self, what, condition):
        return wait_for(what, condition, self.daemon)

    def _spawn(self, name, bwrap, *arguments):
        path = self._folder / f"{name}.json"
        with path.open("w") as info:
            own = ("--unshare-user", "--die-with-parent", "--info-fd", info.fileno())
            log = self._folder / f"{name}.log"
            server = serving(log, *bwrap, *own, *arguments, pass_fds=[info.fileno()])
            server = self._stack.enter_context(server)
        wait_for(name, lambda: path.read_text().rstrip().endswith("}"), server)
        return server, json.loads(path.read_text())["child-pid"]

    def _options(self, container):
        options = ["--uid", container.user[0], "--gid", container.user[1], "--cap-drop", "ALL"]
        options += ["--unshare-pid", "--as-pid-1", "--clearenv", "--proc", "/proc", "--dev", "/dev"]
        # The machine's /usr stands in for the base image.
        options += ["--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64"]
        image = {"/usr": "/usr", "/opt/primd": self._installation}
        for inside, outside in (image | container.read_only).items():
            options += ["--ro-bind", outside, inside]
        for inside, outside in container.writable.items():
            options += ["--bind", outside, inside]
        for name, value in (IMAGE_ENV | container.env).items():
            options += ["--setenv", name, value]
        return [*options, "--remount-ro", "/", "--remount-ro", "/dev", "--chdir", "/"]


@contextmanager
def sandboxed(folder, installation):
    with ExitStack() as stack:
        yield Sandbox(stack, folder, installation)
