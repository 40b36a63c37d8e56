"""The registry: one entry per directory. The format is shared with the `wakeup-setup` skill."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from progressfile.runner.instants import iso
from progressfile.runner.registry.paths import digest, state
from progressfile.runner.registry.stored import SCHEMA_VERSION, damaged, encode, read_state

if TYPE_CHECKING:
    from progressfile.runner.registry.writing import Batch


class Armed(TypedDict):
    """The wake-ups that one chat has been told to set."""

    tool: str
    at: str
    last: str  # when the last of them fires
    prompt: str


class Entry(TypedDict):
    """A plain dict, so that keys we don't know survive."""

    session_label: str
    cwd: str
    task_name: str
    progress_file: str
    registered_at: str
    next_wake_at: str | None
    status: str
    reason: NotRequired[str]  # why it paused itself; a person's pause has none
    detail: NotRequired[str]
    pace: NotRequired[str]
    scheduler: NotRequired[str]
    until: NotRequired[str]
    reserve: NotRequired[float]
    on_failure: NotRequired[str]
    section: NotRequired[str]
    by: NotRequired[str]
    mode: NotRequired[str]  # "run" or "detached"; a chat's entry has none
    chat: NotRequired[str]  # the chat that has taken up the plan
    armed: NotRequired[dict[str, Armed]]


_REQUIRED = ("cwd", "task_name", "progress_file", "status")
_TYPES: dict[str, Any] = {
    **dict.fromkeys((*_REQUIRED, "session_label", "reason", "detail", "section", "by", "chat"), str),
    **{"scheduler": str, "reserve": (int, float), "armed": dict},
}


def registry_path() -> Path:
    return state() / "wakeup_sessions.json"


def session_id(directory: Path) -> str:
    return digest(os.path.realpath(directory))


def directory_of(entry: Entry) -> Path:
    return Path(os.path.expanduser(entry["cwd"]))


def plan_of(entry: Entry) -> Path:
    return directory_of(entry) / os.path.expanduser(entry["progress_file"])


def label_of(entry: Entry) -> str:
    return entry.get("session_label") or directory_of(entry).name


def same_file(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def token_of(entry: Entry) -> str:
    """Tells a wake-up for this task from one that a replaced task left behind."""
    return digest(f"{entry['task_name']}\n{os.path.realpath(plan_of(entry))}", 6)


def set_status(entry: Entry, status: str, reason: str = "", detail: str = "") -> None:
    entry["status"] = status
    entry.pop("reason", None)
    entry.pop("detail", None)
    if reason:
        entry["reason"] = reason
    if detail:
        entry["detail"] = detail
    if status != "active":
        entry["next_wake_at"] = None


def stopped_by_itself(entry: Entry) -> bool:
    return entry["status"] == "done" or (entry["status"] == "paused" and bool(entry.get("reason")))


class Registry:
    def __init__(self) -> None:
        path = registry_path()
        self._data = read_state(path) or {"schema_version": SCHEMA_VERSION, "last_updated": None, "sessions": {}}
        if not isinstance(self._data.get("sessions"), dict):
            raise damaged(path, 'no "sessions" object')
        self.sessions: dict[str, Entry] = self._data["sessions"]
        for session, entry in self.sessions.items():
            if fault := _fault(entry):
                raise damaged(path, f"entry {session}: {fault}")
        self._as_read = repr(self.sessions)

    def at(self, directory: Path) -> str | None:
        """The id of this very directory's entry."""
        real = os.path.realpath(directory)
        name = os.path.basename(real)
        for session, entry in self.sessions.items():
            cwd = os.path.expanduser(entry["cwd"])
            if cwd == real or (name in cwd and os.path.realpath(cwd) == real):
                return session
        return session_id(directory) if self.sessions and session_id(directory) in self.sessions else None

    def above(self, directory: Path) -> str | None:
        """The nearest entry upwards. A worktree lies inside its main checkout, so `.git` ends the search."""
        for folder in (directory, *directory.parents):
            if (session := self.at(folder)) or (folder / ".git").exists():
                return session
        return None

    def save(self, batch: Batch, now: datetime) -> None:
        if repr(self.sessions) != self._as_read:
            self._data["last_updated"] = iso(now)
            batch.put(registry_path(), encode(self._data))


def _fault(entry: Any) -> str:
    if not isinstance(entry, dict):
        return "not an object"
    for key, kind in _TYPES.items():
        if (key in _REQUIRED or entry.get(key) is not None) and not isinstance(entry.get(key), kind):
            return f'"{key}" is missing or of the wrong type'
    for held in (entry.get("armed") or {}).values():
        if not isinstance(held, dict) or not held.keys() >= Armed.__annotations__.keys():
            return '"armed" is not as we wrote it'
    if entry["status"] not in ("active", "paused", "done"):
        return '"status" must be active, paused or done'
    return ""
