"""A daemon that comes back at its address, with its state directory."""

import tempfile
from pathlib import Path

from daemons import PATIENCE, Daemon, until


class Restartable:
    """With `faulty`, its disk goes wrong as tests/server/daemon/faulty_disk.cc says."""

    def __init__(self, *flags, faulty=False):
        self._folder = tempfile.TemporaryDirectory()
        self.state = Path(self._folder.name, "state")
        self._trouble = Path(self._folder.name, "trouble")
        self._flags = (f"--state-dir={self.state}", *flags)
        self._program = "primd_faulty" if faulty else "primd"
        self.address, self.daemon = "127.0.0.1:0", None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._folder.cleanup()

    def start(self, *flags, **variables):
        variables = {"DISK_TROUBLE": self._trouble, "PRIMD_CHECKPOINT_SECONDS": 0.02} | variables
        flags = ("--listen", self.address, *self._flags, *flags)
        self.daemon = Daemon(*flags, program=self._program, variables=variables)
        self.address = self.daemon.address
        return self

    def kill(self):
        if self.daemon:
            self.daemon.__exit__()
        self.daemon = None

    def stop(self):
        """As an orchestrator does. Returns the exit status."""
        self.daemon.process.terminate()
        status = self.daemon.process.wait(PATIENCE)
        self.kill()
        return status

    def restart(self, *flags, **variables):
        assert self.stop() == 0
        self.start(*flags, **variables)

    def crash(self, *flags, **variables):
        self.kill()
        self.start(*flags, **variables)

    def trouble(self, kind):
        draft = self._trouble.with_suffix(".draft")
        draft.write_text(kind)
        draft.replace(self._trouble)

    def files(self, folder):
        return sorted((self.state / folder).iterdir())


def await_state(array, state="saved"):
    until(lambda: array.info().save_state == state)


def states(gpu):
    return {info.name: info.save_state for info in gpu.arrays() if info.name}
