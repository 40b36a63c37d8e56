"""With `take-over = true`: carrying on the plan of a chat that has died, and telling of one that is stuck."""

import os
import subprocess
import sys
from datetime import datetime, timedelta

from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.options import Layers, Values
from progressfile.runner.core.quota import Account, exhausted_until
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import brief
from progressfile.runner.registry.entry_file import directory_of
from progressfile.runner.registry.paths import home
from progressfile.runner.registry.run_file import service_variables
from progressfile.runner.registry.settings_files import approved_values
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, transact
from progressfile.runner.registry.window_file import load_window
from progressfile.runner.run.notify import notify
from progressfile.runner.system.processes import started_at

# A busy chat's wake-up is late too, so one that is still there gets more time.
_OVERDUE_IF_GONE = timedelta(minutes=2)
_OVERDUE_IF_THERE = timedelta(hours=1)
_WEEKLY = timedelta(hours=6)  # a limit that lasts longer than this opens a dialog


def tend_chat(entry_id: str, entry: Entry, users: Values, now: datetime) -> str:
    """What was done, if anything. It acts once for each wake-up."""
    wake = instant(entry.get("next_wake_at"))
    deadline = instant(entry.get("until"))
    if not wake or (deadline and deadline <= now):
        return ""
    if _is_gone(entry):
        if now - wake < _OVERDUE_IF_GONE or not _is_first_time(entry_id, entry, "gone"):
            return ""
        fault = _start_run(entry_id, entry)
        if not fault:
            return _tell(entry, users, "taken_over", "has lost its chat, so a run carries it on")
        done = _tell(entry, users, "stopped", "has lost its chat, and no run could start; try `progress run` there")
        return f"{done}: {fault}"

    why = _why_stuck(wake, now)
    if not why or not _is_first_time(entry_id, entry, "stuck"):
        return ""
    return _tell(entry, users, "stopped", f"may need you: {why}")


def _is_gone(entry: Entry) -> bool:
    pid = entry.get("chat_pid")
    since = instant(entry.get("chat_since"))
    if not pid or not since:
        return False
    started = started_at(pid)
    return started is None or started > since.timestamp() + 5


def _why_stuck(wake: datetime, now: datetime) -> str:
    if reset := exhausted_until(load_window(), Account("claude"), 0, now + _WEEKLY):
        return f"its chat has met a limit that lasts until {when(reset, now)}, and a dialog there holds its wake-ups"
    if now - wake > _OVERDUE_IF_THERE:
        return f"its chat has not woken since {when(wake, now)}; it is busy, or shows a dialog"
    return ""


def _is_first_time(entry_id: str, entry: Entry, case: str) -> bool:
    """False too if the chat has been heard from since the entry was read."""
    occasion = f"{case} {entry.get('next_wake_at')}"

    def claim(transaction: Transaction) -> bool:
        if transaction.entry != entry:
            return False
        transaction.state.entry["alerted"] = occasion
        return True

    return entry.get("alerted") != occasion and transact(Target(directory_of(entry), Settings(), entry_id), claim)


def _start_run(entry_id: str, entry: Entry) -> str:
    """Returns what went wrong, if anything did. The chat's work is in the checkout, so the run goes on there."""
    options = ["--detach", "--no-worktree", "--start", "", "--session", entry_id]
    ran = subprocess.run(
        [sys.executable, "-P", "-m", "progressfile.runner", "run", *options],
        cwd=directory_of(entry),
        env={**os.environ, **service_variables(), "PROGRESS_HOME": str(home())},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return brief(ran.stderr.decode(errors="replace") or "it failed", 400) if ran.returncode else ""


def _tell(entry: Entry, users: Values, event: str, message: str) -> str:
    directory = directory_of(entry)
    options = Layers({"user": users, "project": approved_values(directory)}).options()
    settings = Settings(notify=options.notify, notify_urls=options.notify_url)
    task = entry["task_name"]
    return "; ".join([message, *notify(settings, directory, event, task, f"{task} {message}", service_variables())])
