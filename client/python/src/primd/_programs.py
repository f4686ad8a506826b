"""The programs that a self-contained wheel holds, and a private daemon."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from primd._client import Client
from primd._connect import connect
from primd._errors import InvalidTypeError, PreconditionError, UnavailableError

_BUNDLED = Path(__file__).parent / "_bin"
_POLL_SECONDS = 0.005
_STOP_SECONDS = 5
_PIPE_BYTES = 4096  # They fit without a reader, and the daemon refuses so long a token.


def run(name: str) -> NoReturn:
    """Replaces this process by the bundled program."""
    os.execv(_BUNDLED / name, [name, *sys.argv[1:]])


def serve(*flags: str, device: str = "auto") -> Client:
    """Starts a private daemon, and returns a client of it. The daemon ends with that client.

    `device` and the `flags`, such as "--max-array-bytes=2GiB", are the daemon's. It listens on a
    free port of loopback, shares memory, and admits only callers with its token. That is
    PRIMD_TOKEN, which workers inherit, or else a secret of this process.

    The program is the wheel's own, or else `primd` on the PATH.
    """
    if not all(isinstance(flag, str) for flag in (*flags, device)):
        raise InvalidTypeError("the daemon's flags and its device must be strings")
    program = shutil.which("primd", path=_BUNDLED) or shutil.which("primd")
    if program is None:
        raise PreconditionError(
            "this package has no daemon in it; install the wheel that `./dev package` writes, or "
            "put primd on the PATH"
        )
    token = os.environ.get("PRIMD_TOKEN") or secrets.token_hex(32)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="primd-"))
        stack.callback(_remove, folder, os.getpid())
        tokens = _pipe_of(f"default {token}\n")  # A file could outlive this process.
        stack.callback(os.close, tokens)
        # As variables, so that flags override them. Those of another daemon or client stay out.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PRIMD_")} | {
            "PRIMD_LISTEN": "127.0.0.1:0",
            "PRIMD_METRICS_LISTEN": "127.0.0.1:0",
            "PRIMD_DEVICE": device,
            "PRIMD_TOKEN_FILE": f"/dev/fd/{tokens}",
            "PRIMD_SHM_SOCKET": str(folder / "shm"),
            "PRIMD_PARENT_PID": str(os.getpid()),
            "PRIMD_GRACE_SECONDS": "0",
            "PRIMD_STATE_DIR": "none",
        }
        with (folder / "log").open("wb") as log:
            # In a session of its own, so that Ctrl-C ends a call and not the daemon.
            daemon = subprocess.Popen(
                [program, *flags],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                pass_fds=[tokens],
            )
        stack.callback(_stop, daemon, os.getpid())
        client = connect(_await_address(daemon, folder / "log"), token, tls=False)
        client._at_end.enter_context(stack.pop_all())
        return client


def _pipe_of(text: str) -> int:
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(text[:_PIPE_BYTES])
    return reading


def _await_address(daemon: subprocess.Popen[bytes], log: Path) -> str:
    while True:
        ended, text = daemon.poll() is not None, log.read_text(errors="replace")
        if found := re.search(r"serving gRPC on (\S+) and", text):
            return found[1]
        if ended:
            raise UnavailableError(f"the daemon did not start: {text.strip()}")
        time.sleep(_POLL_SECONDS)


def _stop(daemon: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() != owner:  # A forked child's exit leaves it alone.
        return
    daemon.terminate()
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(_STOP_SECONDS)
    daemon.kill()
    daemon.wait()


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
