"""Child processes that do not outlive their parent."""

import ctypes
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

_GRACE_S = 10
_PR_SET_PDEATHSIG = 1
_LAST_LINES = 3


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    log_path: Path

    def log(self) -> str:
        return self.log_path.read_text("utf-8", "replace")

    def why_ended(self) -> str | None:
        if self.process.poll() is None:
            return None
        last = " ".join(line[:400] for line in self.log().splitlines()[-_LAST_LINES:])
        return f"{self.log_path.stem} ended with status {self.process.returncode}. {last}".strip()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def spawn(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    output: IO[bytes] | None = None,
    folder: Path | None = None,
) -> subprocess.Popen[bytes]:
    die_with_parent = None
    if sys.platform == "linux":  # Even if the parent is killed outright.
        die_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL))
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        cwd=folder,
        env=environment,
        start_new_session=True,  # Ctrl-C reaches the parent alone, which stops them in order.
        preexec_fn=die_with_parent,
    )


def end(processes: Sequence[subprocess.Popen[bytes]], grace_s: float) -> None:
    """Ask them all to stop, and kill those that have not in time."""
    deadline = time.monotonic() + grace_s
    try:
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
    finally:
        for process in processes:
            process.kill()
            process.wait()


@contextmanager
def child(
    command: Sequence[str], log_path: Path, environment: Mapping[str, str] | None = None
) -> Iterator[Child]:
    """Run a command in the log's folder until the block ends."""
    with log_path.open("wb") as log:
        process = spawn(command, environment, log, log_path.parent)
    try:
        yield Child(process, log_path)
    finally:
        end([process], _GRACE_S)
