"""The status line: it records the resets that Claude Code reports, and shows the plan's progress.

It runs on every turn, so the lock and the parsers are imported only when there is news.
"""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import clock_time, instant
from progressfile.runner.core.quota import FIVE_HOUR, Limit, Window, merge
from progressfile.runner.registry.entry_file import Registry, plan_of
from progressfile.runner.registry.json_files import encode, read_json, stamp
from progressfile.runner.registry.paths import record_path, state
from progressfile.runner.registry.window_file import load_window, save_window
from progressfile.runner.system.clock import utc_now

_LOCK_SECONDS = 1.0  # the next turn brings the same news again
_TEXTS_KEPT = 20


def record_limits(payload: dict[str, Any]) -> None:
    now = utc_now()
    if not payload.get("rate_limits") or not _window_with_news(payload, now):
        return
    from progressfile.runner.registry.atomic_write import locked

    with locked(_LOCK_SECONDS) as batch:
        if window := _window_with_news(payload, now):
            save_window(batch, window, now)


def _window_with_news(payload: dict[str, Any], now: datetime) -> Window | None:
    """None if the payload says nothing new."""
    old = load_window()
    window = old
    for kind, seen in payload["rate_limits"].items():
        if isinstance(seen, dict) and seen.get("resets_at"):
            window = merge(window, ("claude", kind), _limit(seen), now)
    return None if window == old else window


def _limit(seen: dict[str, Any]) -> Limit:
    reset = datetime.fromtimestamp(int(seen["resets_at"]), UTC)
    if seen.get("used_percentage") is None:
        return Limit(reset)
    return Limit(reset, used=round(float(seen["used_percentage"]), 1))


def progress_line(payload: dict[str, Any]) -> str:
    workspace = payload.get("workspace") or {}
    cwd = workspace.get("current_dir") or payload.get("cwd") or Path.cwd()
    registry = Registry(validate=False)
    parts = []
    if entry_id := registry.above(Path(cwd)):
        parts += _entry_parts(entry_id, registry.entries[entry_id])
    five_hour = (payload.get("rate_limits") or {}).get(FIVE_HOUR) or {}
    if five_hour.get("used_percentage") is not None:
        parts.append(f"5h {five_hour['used_percentage']:.0f}%")
    return " · ".join(parts)


def _entry_parts(entry_id: str, entry: Entry) -> list[str]:
    parts = [_kept_text(entry_id, entry) if plan_of(entry).exists() else "the plan is missing"]
    if wake := instant(entry.get("next_wake_at")):
        parts.append(f"wake-up {clock_time(wake, utc_now())}")
    elif entry["status"] != "active":
        parts.append(entry["status"])
    return parts


def _kept_text(entry_id: str, entry: Entry) -> str:
    """Parsing takes too long for every turn, so the text is kept until the plan or its record changes."""
    plan = plan_of(entry)
    version = [stamp(plan, record_path(plan)), entry["task_name"], entry.get("section"), entry.get("by")]
    path = state() / "statusline.json"
    kept: dict[str, Any] = {}
    with suppress(UserError):
        kept = read_json(path) or {}
    old = kept.pop(entry_id, {})
    if old.get("stamp") == version:
        return str(old["text"])

    from progressfile.runner.registry.atomic_write import locked

    text = _plan_text(entry_id)
    kept = dict(list(kept.items())[-_TEXTS_KEPT:])
    kept[entry_id] = {"stamp": version, "text": text}
    with suppress(UserError), locked(_LOCK_SECONDS) as batch:
        batch.put(path, encode(kept))
    return text


def _plan_text(entry_id: str) -> str:
    from progressfile.runner.core.text import brief
    from progressfile.runner.report.status import standing_of

    standing = standing_of(entry_id, Registry(), utc_now())
    text = f"{brief(standing.entry['task_name'], 30)} {standing.progress_text()}"
    if standing.error:
        return f"{text} · unreadable plan"
    if standing.phase:
        return f"{text} · {brief(standing.phase_text(), 40)}"
    return text
