"""Three daemons on loopback, a proxy before them, and a load to put on them."""

import itertools
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np

from daemons import PATIENCE, ROOT, Daemon, until
from placement import ranked

_MOST_ROUNDS = 100_000


class Replicas:
    """Their limits make a few thousand elements a large input. `apart` gives each its own host."""

    def __init__(self, *flags, apart=False, message_bytes="16KiB"):
        self._flags = (f"--max-message-bytes={message_bytes}", *flags)
        self.daemons = {}  # Those that run, by address.
        self.addresses = []
        with ExitStack() as on_failure:
            on_failure.push(self)
            for n in (1, 2, 3):
                port = self.addresses[0].rpartition(":")[2] if apart and n > 1 else 0
                self.addresses.append(self.start(f"127.0.0.{n if apart else 1}:{port}"))
            on_failure.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for address in list(self.daemons):
            self.kill(address)

    def start(self, address, *flags):
        daemon = Daemon("--listen", address, *self._flags, *flags, device="cpu")
        self.daemons[daemon.address] = daemon
        return daemon.address

    def kill(self, address):
        self.daemons.pop(address).__exit__()

    def stop(self, address):
        """As an orchestrator does."""
        process = self.daemons[address].process
        process.terminate()
        assert process.wait(PATIENCE) == 0
        self.kill(address)

    def requests(self, operation):
        return [daemon.requests(operation) for daemon in self.daemons.values()]

    def await_all(self, gpu):
        """Until the client's calls reach every replica that runs."""
        waiting = set(self.daemons)
        until(lambda: waiting.discard(gpu.info().address) or not waiting)

    def group_on(self, address):
        """One whose first choice that is."""
        groups = (f"group{n}" for n in itertools.count())
        return next(group for group in groups if ranked(group, self.addresses)[0] == address)


@contextmanager
def closed_port():
    """An address that refuses connections, and that no one else can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@contextmanager
def haproxy(replicas):
    """Runs the configuration that users copy, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        settings = {f"PRIMD_REPLICA_{n}": at for n, at in enumerate(replicas.addresses, 1)}
        settings["PRIMD_FRONT"] = f"fd@{listener.fileno()}"
        command = ["haproxy", "-db", "-f", ROOT / "deploy/haproxy/haproxy.cfg"]
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        process = subprocess.Popen(command, env=os.environ | settings, pass_fds=[listener.fileno()])
    try:
        yield address
    finally:
        process.kill()
        process.wait()


@contextmanager
def load(gpu):
    """Calls of every form on host data, until the block ends. It raises if one fails or is wrong.

    It gives a function that waits for another round of each.
    """
    forms = (_small_calls, _futures, _cut_calls)
    rounds, done = dict.fromkeys(forms, 0), threading.Event()

    def repeat(form):
        rng = np.random.default_rng(1)
        while rounds[form] < _MOST_ROUNDS and not done.wait(0.002):
            form(gpu, rng)
            rounds[form] += 1

    def await_round():
        before = dict(rounds)
        until(lambda: all(rounds[f] > before[f] + 1 or workers[f].done() for f in forms))

    with ThreadPoolExecutor(len(forms)) as pool:
        workers = {form: pool.submit(repeat, form) for form in forms}
        try:
            yield await_round
        finally:
            done.set()
            for worker in workers.values():
                worker.result()


def _small_calls(gpu, rng):
    a = rng.integers(0, 9, 20)
    assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
    assert np.array_equal(gpu.bincount(a), np.bincount(a))


def _futures(gpu, rng):
    rows = rng.integers(0, 9, (20, 5))
    futures = [gpu.submit(gpu.cumsum, row) for row in rows]
    assert np.array_equal([future.result() for future in futures], np.cumsum(rows, axis=1))


def _cut_calls(gpu, rng):
    a, order = rng.integers(0, 9, 4000), rng.permutation(4000)
    assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
    assert np.array_equal(gpu.bincount(a), np.bincount(a))
    assert np.array_equal(gpu.take(a, order), a[order])
