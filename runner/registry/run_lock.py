"""Whether a run owns a plan: its lock, and the processes that a killed run leaves behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from progressfile.parsers.errors import UserError
from progressfile.runner.core.record import Attempt, Record
from progressfile.runner.registry.atomic_write import file_lock
from progressfile.runner.registry.paths import digest, plan_folder

PATIENCE_SECONDS = 0.5  # `run_is_alive` holds the lock for an instant


def process_tag(plan: Path, attempt_id: str) -> str:
    """Marks every process of one attempt, so that ending them leaves all others alone."""
    return digest(f"{plan_folder(plan)}{attempt_id}")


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


def agent_survives(plan: Path, record: Record) -> bool:
    """A free lock does not prove that the run's agent is dead."""
    if not record.run_pid:
        return False
    from progressfile.runner.system.processes import members  # psutil is slow to load

    working = (attempt for attempt in record.attempts().values() if attempt.may_edit_plan)
    return any(members(process_tag(plan, attempt.id), _leader(attempt)) for attempt in working)


def end_survivors(plan: Path, record: Record) -> int:
    """End what a killed run has left running. Returns how many processes that was."""
    if not record.run_pid:
        return 0
    from progressfile.runner.system.processes import end_tree

    attempts = record.attempts().values()
    return sum(end_tree(process_tag(plan, attempt.id), _leader(attempt)) for attempt in attempts)


def _leader(attempt: Attempt) -> int | None:
    """The pid of the attempt's agent, unless another process has that pid by now."""
    from progressfile.runner.system.processes import started_at

    if attempt.pid and started_at(attempt.pid) == attempt.started:
        return attempt.pid
    return None
