"""Where each registered plan stands."""

from datetime import datetime, timedelta
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Status
from progressfile.parsers.plan.parse import require_phases
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.quota import FIVE_HOUR, Window
from progressfile.runner.core.text import brief
from progressfile.runner.registry.entry_file import label_of, plan_of
from progressfile.runner.registry.plan_file import blame, overlay, read_plan
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.registry.window_file import MAIN, describe

Row = dict[str, Any]
_OVERDUE_AFTER = timedelta(minutes=2)
_KINDS = {FIVE_HOUR: "5-hour window", "seven_day": "weekly limit", "undated": "limit with no reset given"}


def standing(session: str, entry: Entry, now: datetime) -> Row:
    """One broken plan gets an `error`, and hides no other."""
    row: Row = {"id": session, **entry, "session_label": label_of(entry), "counts": None, "phase": None}
    row["run_alive"] = False
    path = plan_of(entry)
    try:
        record = load_record(path)
        row["run_alive"] = run_is_alive(path, record)
        _, plan = read_plan(path, entry.get("section"), entry.get("by"))
        overlay(plan, record)
        with blame(path):
            require_phases(plan)
    except (UserError, OSError) as error:
        row["error"] = str(error)
    else:
        for ticked in filter(record.is_unchecked_tick, plan.phases):
            ticked.status = Status.IN_PROGRESS
        row["counts"] = plan.counts()
        first = (p for status in (Status.IN_PROGRESS, Status.PENDING) for p in plan.phases if p.status is status)
        if phase := next(first, None):
            row["phase"] = {"id": phase.id, "title": phase.title, "status": phase.status, "line": phase.line}
    wake = instant(entry.get("next_wake_at")) if entry["status"] == "active" else None
    row["overdue"] = wake is not None and now - wake > _OVERDUE_AFTER
    return row


def progress_text(row: Row) -> str:
    counts = row["counts"]
    if not counts:
        return "?"
    return f"{counts['done']}/{sum(counts.values())}" + (f", {counts['failed']} failed" if counts["failed"] else "")


def phase_text(row: Row) -> str:
    if row.get("error"):
        return brief(row["error"], 300)
    return brief(f"{row['phase']['id']}: {row['phase']['title']}", 80) if row["phase"] else "—"


def state_text(row: Row) -> str:
    if row["status"] != "active":
        return str(row["status"]) + (f" ({row['reason']})" if row.get("reason") else "")
    if row["run_alive"]:
        return "run alive"
    return "run not alive" if row.get("mode") else "active"


def wake_text(row: Row, now: datetime) -> str:
    wake = instant(row.get("next_wake_at")) if row["status"] == "active" else None
    return "—" if not wake else f"overdue: {when(wake, now)}" if row["overdue"] else when(wake, now)


def window_json(window: Window, now: datetime) -> dict[str, Any]:
    """An expired value is unknown."""
    live = {key: limit for key, limit in window.items() if limit.reset > now}
    main = live.get(MAIN)
    return describe(live) | {"known": bool(main and not main.guessed), "used": main and main.used}


def window_lines(window: Window, now: datetime) -> list[str]:
    lines = []
    for (agent, kind), limit in sorted(window.items()):
        if limit.reset > now:
            name = _KINDS.get(kind, kind.replace("seven_day_", "weekly limit for "))
            used = "" if limit.used is None else f", {limit.used:.0f}% used"
            source = f"a guess: {limit.source}" if limit.guessed else limit.source
            lines.append(f"{agent.title()} {name}: resets {when(limit.reset, now)}{used} ({source})")
    return lines or ["Reset: unknown; tell it with `progress window set TIME`"]
