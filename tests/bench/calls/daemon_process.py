"""Runs a daemon with the default settings, where `primd.serve` would ask for a token."""

import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def daemon(programs: Path, device: str, *flags: str) -> Iterator[tuple[str, str]]:
    """Gives its address, and what it logged until it served."""
    command = [str(programs / "primd"), f"--device={device}", "--grace-seconds=0", *flags]
    command += ["--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while process.stderr and (line := process.stderr.readline()):
                log += line
                if found := re.search(r"serving gRPC on (\S+)", line):
                    threading.Thread(target=process.stderr.read, daemon=True).start()
                    yield found[1], log
                    return
            sys.exit(log)
        finally:
            process.terminate()
            process.wait()
