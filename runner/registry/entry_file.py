"""The registry: one entry per directory. The format is shared with the `wakeup-setup` skill."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from progressfile.runner.core.entry import Armed, Entry
from progressfile.runner.core.instants import iso
from progressfile.runner.registry.json_files import SCHEMA_VERSION, damaged, encode, read_state
from progressfile.runner.registry.paths import digest, state

if TYPE_CHECKING:
    from progressfile.runner.registry.atomic_write import Batch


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
