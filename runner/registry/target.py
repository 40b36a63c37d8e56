"""Who asks, and about which plan."""

from pathlib import Path
from typing import NamedTuple

from progressfile.runner.core.entry import Entry
from progressfile.runner.core.settings import Settings
from progressfile.runner.registry.entry_file import Registry, plan_of, same_file, token_of

_USUAL_NAMES = ("PROGRESS.md", "PLAN.md", "plan.md", "tasks.md", "task_plan.md", "TODO.md", "ROADMAP.md")


class Target(NamedTuple):
    cwd: Path
    settings: Settings
    entry_id: str | None = None
    token: str | None = None  # with it, an entry for another task does not count
    file: Path | None = None  # a plan to work on without an entry
    chat: str = ""
    chat_pid: int = 0
    worker: str = ""
    is_run: bool = False
    holds_run_lock: bool = False
    last_entry: Entry | None = None  # lets a run tidy up after its entry has been removed


class Located(NamedTuple):
    entry: Entry
    entry_id: str  # empty for a stand-in, which is never saved
    worker: str
    registered: bool = True


def locate(target: Target, registry: Registry) -> Located | None:
    entry_id = target.entry_id or registry.above(target.cwd) or ""
    entry = registry.entries.get(entry_id)
    if target.file:
        return _stand_in(target, target.file, entry_id, entry)
    worker = target.worker or entry_id
    if entry and target.token in (None, token_of(entry)):
        return Located(entry, entry_id, worker)
    if target.last_entry:
        return Located(target.last_entry.copy(), "", worker, registered=False)
    return None


def _stand_in(target: Target, file: Path, entry_id: str, entry: Entry | None) -> Located:
    stand_in: Entry = {
        "cwd": str(target.cwd),
        "task_name": file.stem,
        "progress_file": str(file),
        "status": "active",
        "scheduler": "none",
        "by": "auto",
    }
    if not entry or not same_file(plan_of(entry), file):
        return Located(stand_in, "", target.worker or "default")
    # It is the entry's own plan, so it is read and checked as the entry would.
    stand_in["cwd"] = entry["cwd"]
    stand_in["section"] = entry.get("section")
    stand_in["by"] = entry.get("by")
    return Located(stand_in, "", target.worker or entry_id)


def registration_hint(cwd: Path) -> str:
    for name in _USUAL_NAMES:
        if (cwd / name).is_file():
            return f"to use {name}, run `progress register --file {name}`"
    return "start one with `progress init TASK`, or use yours with `progress register --file PLAN`"
