"""The run lock: whether a `run` owns a plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from progressfile.parsers.errors import UserError
from progressfile.runner.core.state import Record
from progressfile.runner.registry.atomic_write import file_lock
from progressfile.runner.registry.paths import digest, plan_folder

PATIENCE_SECONDS = 0.5  # `run_is_alive` holds the lock for an instant


def tree_name(plan: Path) -> str:
    """Marks every process that a run of this plan starts."""
    return digest(plan_folder(plan))


@contextmanager
def owning(plan: Path) -> Iterator[None]:
    lock = file_lock(plan_folder(plan) / "run.lock")
    try:
        lock.acquire(timeout=PATIENCE_SECONDS, poll_interval=0.01)
    except Timeout:
        message = "a run is already working on this plan; see `progress status`, or stop it with `progress pause`"
        raise UserError(message, file=plan) from None
    try:
        yield
    finally:
        lock.release()


def run_is_alive(plan: Path, record: Record) -> bool:
    if not record.run_pid:
        return False
    try:
        with file_lock(plan_folder(plan) / "run.lock").acquire(timeout=0.02, poll_interval=0.01):
            return False
    except OSError:  # a timeout, or a sandbox that keeps us from the lock
        return True


def surviving_leader(record: Record) -> int | None:
    """The pid of a dead run's agent, if that pid still is that agent."""
    from progressfile.runner.system.processes import started_at

    pid, started = record.attempt.get("pid"), record.attempt.get("started")
    return pid if isinstance(pid, int) and started and started_at(pid) == started else None


def agent_survives(plan: Path, record: Record) -> bool:
    """A free lock does not prove that the run's agent is dead."""
    if not record.attempt:
        return False
    from progressfile.runner.system.processes import members

    return bool(members(tree_name(plan), surviving_leader(record)))


def end_survivors(plan: Path, record: Record) -> int:
    """End what a killed run has left running. Returns how many processes that was."""
    if not record.run_pid:
        return 0
    from progressfile.runner.system.processes import end_tree

    return end_tree(tree_name(plan), surviving_leader(record))
