"""Starting a child, and ending all that it has started."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import IO

import psutil

from progressfile.runner.system.platform import own_session, process_group

_GRACE_SECONDS = 3
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn the first signal into an exception, and let no later one cut the clean-up short."""
    raised = False

    def handle(number: int, _frame: FrameType | None) -> None:
        nonlocal raised
        if not raised:
            raised = True
            raise Interrupted(number)

    # What nohup has told us to ignore stays ignored.
    wanted = [n for n in _SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, handle) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _variable(tree: str) -> str:
    return f"PROGRESS_TREE_{tree.upper()}"


@contextmanager
def child(
    command: str | Sequence[str],
    cwd: Path | None,
    env: Mapping[str, str],
    stdin: IO[bytes] | int,
    output: IO[bytes] | int,
    tree: str = "",
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a shell line or an argument list. Nothing that it started outlives the block."""
    tree = tree or os.urandom(6).hex()
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=cwd,
        env={**env, _variable(tree): "1"},
        stdin=stdin,
        stdout=output,
        stderr=subprocess.STDOUT,
        **own_session(),
    )
    try:
        yield process
    finally:
        try:
            end_tree(tree, process.pid)
        except Interrupted:
            end_tree(tree, process.pid)
            raise
        process.wait()


def started_at(pid: int) -> float | None:
    with suppress(psutil.Error):
        return psutil.Process(pid).create_time()
    return None


def members(tree: str, leader: int | None) -> list[psutil.Process]:
    """Descent misses orphans and the group misses `setsid`; the inherited variable finds both."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            led = leader is not None and leader in (process.pid, process_group(process.pid))
            if process not in found and (led or _variable(tree) in process.environ()):
                found.update([process, *process.children(recursive=True)])
    return [process for process in found if process.pid != os.getpid() and _alive(process)]


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_tree(tree: str, leader: int | None) -> int:
    """Ask, then insist. Returns how many processes there were."""
    found = members(tree, leader)
    for process in found:
        with suppress(psutil.Error):
            process.terminate()
    left, deadline = found, time.monotonic() + _GRACE_SECONDS
    while (left := list(filter(_alive, left))) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in {*left, *members(tree, leader)} if found else ():
        with suppress(psutil.Error):
            process.kill()
    return len(found)
