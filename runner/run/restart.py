"""Starting again the detached runs that should be alive and are not."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import Timeout

from progressfile.parsers.errors import UserError
from progressfile.runner.core.instants import instant, iso, span
from progressfile.runner.job import Job, Target, transact
from progressfile.runner.registry.atomic_write import file_lock
from progressfile.runner.registry.entry_file import Registry, plan_of
from progressfile.runner.registry.paths import state
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_file import save_run
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.run import background as detached
from progressfile.runner.run.notify import notify
from progressfile.runner.run.options import Options

MAX_RESTARTS, RESTARTS_WITHIN = 5, timedelta(hours=2)


def tick(now: datetime) -> dict[str, str]:
    """What was done, by session id."""
    if not any(entry.get("mode") == "detached" for entry in Registry().sessions.values()):
        return {}
    try:
        with file_lock(state() / "tick.lock").acquire(timeout=0):
            done = {session: _tend(session, now) for session in Registry().sessions}
    except Timeout:  # another tick is at it
        return {}
    return {session: what for session, what in done.items() if what}


def _tend(session: str, now: datetime) -> str:
    try:
        entry = Registry().sessions.get(session)
        saved = detached.saved_for(session, entry) if entry and entry["status"] == "active" else None
        if not entry or not saved or run_is_alive(plan_of(entry), load_record(plan_of(entry))):
            return ""
        target = Target(Path(saved["cwd"]), session)
        if gave_up := transact(target, lambda job: _count_restart(job, saved, now)):
            task = entry["task_name"]
            options, message = Options(**saved["options"]), f"{task} needs you: {gave_up}"
            return "; ".join(
                [f"paused: {gave_up}", *notify(options, target.cwd, "stopped", task, message, saved["env"])]
            )
        detached.start(session, entry)
    except UserError as error:  # one broken run must not keep the others down
        return str(error)
    return "restarted"


def _count_restart(job: Job, saved: dict[str, Any], now: datetime) -> str:
    recent = [at for at in saved.get("restarts", []) if now - (instant(at) or now) < RESTARTS_WITHIN]
    giving_up = len(recent) >= MAX_RESTARTS
    save_run(job.batch, job.session or "", {**saved, "restarts": [] if giving_up else [*recent, iso(now)]})
    if not giving_up:
        job.log("restarted")
        return ""
    detail = (
        f"the run died {len(recent) + 1} times within {span(RESTARTS_WITHIN.total_seconds())}; "
        f"see {detached.output_path(job.path)}"
    )
    job.pause("dying", detail)
    return detail
