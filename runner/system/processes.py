"""Starting a child, and ending all that it has started.

A child and its descendants are called a tree. Each tree has a name, which its processes inherit in the environment.
"""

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

    previous_handlers = {}
    for number in _SIGNALS:
        # What nohup has told us to ignore stays ignored.
        ignored = signal.getsignal(number) == signal.SIG_IGN
        if number == signal.SIGINT or not ignored:
            previous_handlers[number] = signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _tree_variable(tree: str) -> str:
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
        env={**env, _tree_variable(tree): "1"},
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
            # Only the first signal raises, so this second try runs to its end.
            end_tree(tree, process.pid)
            raise
        process.wait()


def started_at(pid: int) -> float | None:
    try:
        return psutil.Process(pid).create_time()
    except psutil.Error:
        return None


def members(tree: str, leader: int | None) -> list[psutil.Process]:
    """The live processes of a tree. `leader` is the pid of the child that began it."""
    found = set()
    for process in psutil.process_iter():
        if process in found:
            continue
        with suppress(psutil.Error, OSError):
            if _belongs(process, tree, leader):
                found.update([process, *process.children(recursive=True)])
    return [process for process in found if process.pid != os.getpid() and _is_alive(process)]


def _belongs(process: psutil.Process, tree: str, leader: int | None) -> bool:
    if leader is not None and leader in (process.pid, process_group(process.pid)):
        return True
    # An orphan has lost its parent, and `setsid` leaves the group, but both keep their environment.
    return _tree_variable(tree) in process.environ()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def end_tree(tree: str, leader: int | None) -> int:
    """Terminate a tree's processes, and kill those that do not exit in time. Returns how many there were."""
    found = members(tree, leader)
    if not found:
        return 0
    for process in found:
        with suppress(psutil.Error):
            process.terminate()
    survivors = _wait_for_exit(found)
    # Look again, since they may have started more processes in the meantime.
    for process in {*survivors, *members(tree, leader)}:
        with suppress(psutil.Error):
            process.kill()
    return len(found)


def _wait_for_exit(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Returns those that are still alive after the grace period."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        processes = [process for process in processes if _is_alive(process)]
        if not processes or time.monotonic() >= deadline:
            return processes
        time.sleep(0.02)
