"""`progress tick`: starting again the detached runs that should be alive and are not."""

from datetime import datetime, timedelta
from pathlib import Path

from filelock import Timeout
from msgspec.structs import replace

from progressfile.parsers.errors import UserError
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.events import Pause
from progressfile.runner.core.instants import instant, iso, span
from progressfile.runner.core.transitions import PauseReason
from progressfile.runner.registry.atomic_write import file_lock
from progressfile.runner.registry.entry_file import Registry, plan_of
from progressfile.runner.registry.paths import state
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_file import run_file
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.registry.settings_files import users_values
from progressfile.runner.registry.transaction import Transaction, transact
from progressfile.runner.run import background
from progressfile.runner.run.notify import notify
from progressfile.runner.run.take_over import tend_chat

MAX_RESTARTS = 5
RESTARTS_WITHIN = timedelta(hours=2)


def tick(now: datetime) -> dict[str, str]:
    """What was done, by entry id."""
    if not any(entry.get("mode") == "detached" or _belongs_to_a_chat(entry) for entry in Registry().entries.values()):
        return {}
    try:
        with file_lock(state() / "tick.lock").acquire(timeout=0):
            done = {entry_id: _tend(entry_id, now) for entry_id in Registry().entries}
    except Timeout:  # another tick is at it
        return {}
    return {entry_id: what for entry_id, what in done.items() if what}


def _tend(entry_id: str, now: datetime) -> str:
    try:
        entry = Registry().entries.get(entry_id)
        if entry and _belongs_to_a_chat(entry):
            return _tend_chat(entry_id, entry, now)
        return _restart_if_dead(entry_id, now)
    except (UserError, OSError) as error:  # one broken run must not keep the others down
        return str(error)


def _belongs_to_a_chat(entry: Entry) -> bool:
    return entry["status"] == "active" and bool(entry.get("chat")) and not entry.get("mode")


def _tend_chat(entry_id: str, entry: Entry, now: datetime) -> str:
    users = users_values(now)
    return tend_chat(entry_id, entry, users, now) if users.get("take-over") else ""


def _restart_if_dead(entry_id: str, now: datetime) -> str:
    entry = Registry().entries.get(entry_id)
    if not entry or entry["status"] != "active":
        return ""
    saved = background.saved_for(entry_id, entry)
    if not saved or run_is_alive(plan_of(entry), load_record(plan_of(entry))):
        return ""

    gave_up = transact(background.target_of(entry_id, saved), _count_restart, lambda: now)
    if not gave_up:
        background.start(entry_id, entry)
        return "restarted"
    task = entry["task_name"]
    faults = notify(saved.settings, Path(saved.cwd), "stopped", task, f"{task} needs you: {gave_up}", saved.env)
    return "; ".join([f"paused: {gave_up}", *faults])


def _count_restart(transaction: Transaction) -> str:
    """Returns why we give up, if we do."""
    now = transaction.now
    file = run_file(transaction.entry_id)
    recent = [at for at in file.value.restarts if now - (instant(at) or now) < RESTARTS_WITHIN]
    if len(recent) < MAX_RESTARTS:
        file.save(transaction.batch, replace(file.value, restarts=(*recent, iso(now))))
        transaction.log("restarted")
        return ""
    file.save(transaction.batch, replace(file.value, restarts=()))
    period = span(RESTARTS_WITHIN.total_seconds())
    output = background.output_path(transaction.path)
    transaction.apply(Pause(PauseReason.DYING, f"{len(recent) + 1} times within {period}; see {output}"))
    return transaction.entry.get("detail") or "the entry is paused"
