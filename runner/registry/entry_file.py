"""The registry: one entry per directory. The format is shared with the `wakeup-setup` skill."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import iso
from progressfile.runner.registry.json_files import damaged, encode, read_state
from progressfile.runner.registry.paths import digest, state

if TYPE_CHECKING:
    from progressfile.runner.registry.atomic_write import Batch


def registry_path() -> Path:
    return state() / "wakeup_sessions.json"


def entry_id_for(directory: Path) -> str:
    return digest(os.path.realpath(directory))


def directory_of(entry: Entry) -> Path:
    return Path(os.path.expanduser(entry["cwd"]))


def plan_of(entry: Entry) -> Path:
    return directory_of(entry) / os.path.expanduser(entry["progress_file"])


def is_in_worktree(entry: Entry, directory: Path) -> bool:
    worktree = entry.get("worktree")
    return worktree is not None and Path(os.path.realpath(directory)).is_relative_to(worktree)


def label_of(entry: Entry) -> str:
    return entry.get("session_label") or directory_of(entry).name


def same_file(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def token_of(entry: Entry) -> str:
    """Tells a wake-up for this task from one that a replaced task left behind."""
    return digest(f"{entry['task_name']}\n{os.path.realpath(plan_of(entry))}", 6)


class Registry:
    def __init__(self, *, validate: bool = True) -> None:
        """The hooks glance at it on every turn of a chat. They skip the validation, whose library is slow to load."""
        path = registry_path()
        self._data = read_state(path) or {"schema_version": 1, "last_updated": None, "sessions": {}}
        if not isinstance(self._data.get("sessions"), dict):
            raise damaged(path, 'no "sessions" object')
        self.entries: dict[str, Entry] = self._data["sessions"]
        self._as_read = repr(self.entries)
        if validate:
            from progressfile.runner.registry.codec import convert

            for entry_id, entry in self.entries.items():
                convert(entry, Entry, path, part=f"entry {entry_id}")

    def at(self, directory: Path) -> str | None:
        """The id of this very directory's entry."""
        real = os.path.realpath(directory)
        name = os.path.basename(real)
        for entry_id, entry in self.entries.items():
            cwd = os.path.expanduser(entry["cwd"])
            # Resolving every entry's path would be slow, so the name has to fit first.
            if cwd == real or (name in cwd and os.path.realpath(cwd) == real):
                return entry_id
        if self.entries and entry_id_for(directory) in self.entries:
            return entry_id_for(directory)
        return None

    def above(self, directory: Path) -> str | None:
        """The nearest entry upwards. A worktree may lie inside its main checkout, so `.git` ends the search."""
        for folder in (directory, *directory.parents):
            if entry_id := self.at(folder):
                return entry_id
            if (folder / ".git").exists():
                break
        return self._with_worktree_around(directory)

    def _with_worktree_around(self, directory: Path) -> str | None:
        for entry_id, entry in self.entries.items():
            if is_in_worktree(entry, directory):
                return entry_id
        return None

    def save(self, batch: Batch, now: datetime) -> None:
        if repr(self.entries) != self._as_read:
            self._data["last_updated"] = iso(now)
            batch.put(registry_path(), encode(self._data))
