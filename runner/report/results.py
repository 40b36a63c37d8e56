"""What the night has made: the size of each phase's change, and what is known of the checks."""

import os
from collections import Counter
from datetime import datetime
from itertools import chain
from pathlib import Path

from msgspec import Struct

from progressfile.runner.core.instants import clock_time
from progressfile.runner.core.state import State
from progressfile.runner.report.timeline import Dated
from progressfile.runner.workspace.change import Change, Edit
from progressfile.runner.workspace.change_file import load_change
from progressfile.runner.workspace.files import read_version
from progressfile.runner.workspace.repository import find_repository


class Size(Struct):
    files: int
    added: int
    removed: int


def kept_change(state: State, plan: Path, identity: str) -> Change | None:
    name = state.of(identity).kept_change
    return load_change(plan, name) if name else None


def size_of(change: Change) -> Size:
    """A line that has only moved within its file is not counted."""
    files = change.files()
    size = Size(len(files), 0, 0)
    for edit in files.values():
        before, after = _lines(edit)
        size.added += (after - before).total()
        size.removed += (before - after).total()
    return size


def _lines(edit: Edit) -> list[Counter[bytes]]:
    return [Counter(version.data.splitlines() if version and b"\0" not in version.data else ()) for version in edit]


def checks_now(night: list[Dated], state: State, plan: Path, now: datetime) -> str:
    """A report starts no check, so this says what the last one found, and whether that still holds."""
    ended = [(at, line) for at, line in night if line["event"] in ("done", "check_passed")]
    done = [position for position, (_, line) in enumerate(ended) if line["event"] == "done"]
    if not done:
        return ""
    at, last = ended[done[-1]]
    passed = ended[done[-1] - 1][1] if done[-1] else {}
    if passed.get("event") != "check_passed" or passed.get("identity") != last.get("identity"):
        return f"unknown, since no check ran after phase {last['phase']}, the last to end"
    commands = " and ".join(f"`{command}`" for command in passed["commands"])
    text = f"{commands} passed at {clock_time(at, now)}, after the last phase that is done"
    if _has_changed_since(at, night, state, plan, last["identity"]):
        return f"unknown; {text}, but the tree may have changed since"
    if state.approvals.in_force.every not in passed["commands"]:
        return f"{text}; no check ran on the whole (see --verify)"
    return f"green; {text}"


def _has_changed_since(moment: datetime, night: list[Dated], state: State, plan: Path, identity: str) -> bool:
    change = kept_change(state, plan, identity)
    if not change or any(at >= moment and line["event"] == "not_set_aside" for at, line in night):
        return True
    if any(phase.open_change and not phase.change_is_in_job for phase in state.record.phases.values()):
        return True
    root = Path(change.root)
    if any(read_version(root, path) != edit.after for path, edit in change.files().items()):
        return True
    repository = find_repository(root) if root.is_dir() else None
    if not repository:
        return False
    # Setting a later phase aside writes files too, so only what comes after the night's last event counts.
    night_ended = max(at for at, line in night if line["event"] in ("done", "set_aside", "commit")).timestamp() + 2
    times = [_changed_at(path) for path in repository.tracked(root) if path != plan]
    return max([*times, repository.head_time()]) > night_ended


def _changed_at(path: Path) -> float:
    """A deletion leaves only its folder's time."""
    there = next(place for place in chain([path], path.parents) if os.path.lexists(place))
    return there.lstat().st_mtime
