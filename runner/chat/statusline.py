"""The status line: it records the resets that Claude Code reports, and shows the plan's progress."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import clock_time, instant
from progressfile.runner.core.quota import FIVE_HOUR, Limit, Window, merge
from progressfile.runner.registry.entry_file import Registry, plan_of
from progressfile.runner.registry.json_files import encode, read_json
from progressfile.runner.registry.paths import state
from progressfile.runner.registry.window_file import load_window, save_window
from progressfile.runner.system.clock import utc_now

_LOCK_SECONDS = 1.0  # the next turn brings the same news again


def _merged(payload: dict[str, Any], now: datetime) -> Window | None:
    window = old = load_window()
    for kind, seen in (payload.get("rate_limits") or {}).items():
        if isinstance(seen, dict) and seen.get("resets_at"):
            used = None if seen.get("used_percentage") is None else round(float(seen["used_percentage"]), 1)
            limit = Limit(datetime.fromtimestamp(int(seen["resets_at"]), UTC), used=used)
            window = merge(window, ("claude", kind), limit, now)
    return None if window == old else window


def record_limits(payload: dict[str, Any]) -> None:
    now = utc_now()
    if payload.get("rate_limits") and _merged(payload, now):
        from progressfile.runner.registry.atomic_write import locked

        with locked(_LOCK_SECONDS) as batch:
            if window := _merged(payload, now):
                save_window(batch, window, now)


def _summary(session: str, entry: Entry) -> str:
    """Parsing takes too long for every turn, so the text is kept until the plan changes."""
    facts = plan_of(entry).stat()
    stamp = [facts.st_ino, facts.st_mtime_ns, facts.st_size, entry["task_name"], entry.get("section"), entry.get("by")]
    path = state() / "statusline.json"
    kept: dict[str, Any] = {}
    with suppress(UserError):
        kept = read_json(path) or {}
    if kept.get(session, {}).get("stamp") == stamp:
        return str(kept[session]["text"])
    from progressfile.runner.core.text import brief
    from progressfile.runner.registry.atomic_write import locked
    from progressfile.runner.report.status import phase_text, progress_text, standing

    row = standing(session, entry, utc_now())
    text = f"{brief(entry['task_name'], 30)} {progress_text(row)}"
    if row["phase"] or row.get("error"):
        text += f" · {'unreadable plan' if row.get('error') else brief(phase_text(row), 40)}"
    kept.pop(session, None)
    with suppress(UserError), locked(_LOCK_SECONDS) as batch:
        batch.put(path, encode({**dict(list(kept.items())[-20:]), session: {"stamp": stamp, "text": text}}))
    return text


def progress_line(payload: dict[str, Any]) -> str:
    registry, now, parts = Registry(), utc_now(), []
    cwd = (payload.get("workspace") or {}).get("current_dir") or payload.get("cwd")
    if session := registry.above(Path(cwd) if cwd else Path.cwd()):
        entry = registry.sessions[session]
        parts.append(_summary(session, entry) if plan_of(entry).exists() else "the plan is missing")
        wake = instant(entry.get("next_wake_at"))
        if entry["status"] != "active" or wake:
            parts.append(f"wake-up {clock_time(wake, now)}" if wake else entry["status"])
    used = ((payload.get("rate_limits") or {}).get(FIVE_HOUR) or {}).get("used_percentage")
    return " · ".join(parts + ([] if used is None else [f"5h {used:.0f}%"]))
