"""Child processes that cannot outlive us, and ports for them."""

import fcntl
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Asks the kernel to kill the child when its parent dies, however that happens, and then becomes the program.
_TETHER = (
    "import ctypes, os, sys; ctypes.CDLL(None).prctl(1, 9); "
    "os.getppid() == int(sys.argv[1]) and os.execv(sys.argv[2], sys.argv[2:])"
)
_ports_given: set[int] = set()


class SandboxError(Exception):
    pass


@cache
def _port_locks() -> int:
    """A byte for each port, locked by the process that gave it out, so that sandboxes can run at once."""
    path = Path(tempfile.gettempdir()) / f"berth-ports-{os.getuid()}"
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def free_port() -> int:
    """From below the ephemeral range, so that no outgoing connection takes it before it is used."""
    locks = _port_locks()
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            if port not in _ports_given:
                _ports_given.add(port)
                return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition: Callable[[], T | None], what: str = "", timeout: float = 30) -> T:
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise SandboxError(f"gave up after {timeout:g}s waiting for {what or condition}")
        time.sleep(0.04)
    return found


class Process:
    """Start it from the main thread: the tether is to the thread, not to the whole process."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        self._command = [sys.executable, "-I", "-S", "-c", _TETHER, str(os.getpid()), *map(str, command)]
        self._env = os.environ | dict(env or {})
        self.start()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._child.poll()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                start_new_session=True,
            )

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def stop(self, number: int = signal.SIGKILL) -> int:
        self.send_signal(number)
        return self._child.wait(30)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_until(self, condition: Callable[[], object], timeout: float = 120) -> None:
        def met() -> object:
            if self._child.poll() is not None:
                raise SandboxError(
                    f"{self.log.stem} exited with {self._child.returncode}:\n{self.output()[-3000:]}"
                )
            return condition()

        wait_for(met, f"{self.log.stem} to be ready", timeout)
