"""Starts the real daemon, from the folder PRIMD_BIN, on the device PRIMD_DEVICE."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(os.environ.get("PRIMD_BIN", ROOT / "build/bin"))
PATIENCE = 30


def until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.002)


class Daemon:
    def __init__(self, *flags, device=None, shares=True, program="primd", variables=None):
        program = PROGRAMS / program
        if not program.exists():
            raise FileNotFoundError(f"{program} is missing; run ./dev build, or set PRIMD_BIN")
        # As variables, so that flags override them.
        settings = {
            "PRIMD_LISTEN": "127.0.0.1:0",
            "PRIMD_METRICS_LISTEN": "127.0.0.1:0",
            "PRIMD_GRACE_SECONDS": "0",
            "PRIMD_STATE_DIR": "none",
            "PRIMD_DEVICE": device or os.environ.get("PRIMD_DEVICE", "cpu"),
        }
        self._folder = tempfile.TemporaryDirectory()  # With a path short enough for a socket.
        self.shm_socket = f"{self._folder.name}/shm" if shares else None
        if shares:
            settings["PRIMD_SHM_SOCKET"] = self.shm_socket
        self.process = subprocess.Popen(
            [program, *flags],
            env=os.environ
            | settings
            | {name: str(value) for name, value in (variables or {}).items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._lines = []
        for line in self.process.stdout:
            self._lines.append(line)
            if found := re.search(r"serving gRPC on (\S+) and metrics on (\S+)", line):
                self.address, self._metrics_address = found.groups()
                break
        else:
            raise RuntimeError(f"the daemon exited with {self.process.wait()}:\n{self.log()}")
        self._drain = threading.Thread(target=self._keep_reading, daemon=True)
        self._drain.start()

    def _keep_reading(self):
        for line in self.process.stdout:
            self._lines.append(line)

    def log(self):
        return "".join(self._lines)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self._drain.join()
        self.process.stdout.close()
        self._folder.cleanup()

    def pause(self):
        """Waits, since its threads stop one by one."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    @contextmanager
    def paused(self):
        self.pause()
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def requests(self, operation=r"\w+"):
        """How many of them it has answered."""
        return self.metric(rf'primd_requests_total{{.*operation="{operation}".*}}')

    def metric(self, series):
        """The sum of those that match."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self._metrics_address}/metrics") as response:
            text = response.read().decode()
        return sum(
            int(float(count)) for count in re.findall(rf"^{series} (\S+)$", text, re.MULTILINE)
        )
