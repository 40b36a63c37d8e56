"""From two snapshots to the edits between them."""

import os
import stat
from functools import cache
from pathlib import Path

from progressfile.runner.workspace import change as reasons
from progressfile.runner.workspace.change import Change, Edit, Version
from progressfile.runner.workspace.listing import TooLarge, is_below
from progressfile.runner.workspace.snapshots import MOST_BYTES, Snapshot, Snapshots, Stored

_CLOCK_LAG_SECONDS = 0.02


def add_attempt(change: Change, snapshots: Snapshots, before: Snapshot, after: Snapshot, died_at: float | None) -> None:
    """Add what happened between the snapshots. `died_at` is the last sign of life, if the run has crashed."""
    root = Path(change.root)
    change.staged_by_owner.update(set(before.staged) - change.edits.keys() - change.staged_by_agent)
    if died_at is None:  # else the owner may have staged them since
        change.staged_by_agent.update(set(after.staged) - set(before.staged))
        for path in change.staged_by_owner & before.staged.keys():
            if (path, before.staged[path]) not in after.staged.items():
                change.staged_over.setdefault(path, before.staged[path])
    for path in before.nested.keys() | after.nested.keys():
        if before.nested.get(path) != after.nested.get(path):
            change.left[path] = reasons.NESTED
    for path in set(before.too_large) ^ set(after.too_large):
        change.left[path] = reasons.TOO_LARGE

    changed = _changed_paths(snapshots, before, after)
    excused = dict.fromkeys(_once_ignored(root, changed, before, after), reasons.WAS_IGNORED)
    if died_at is not None:
        excused |= dict.fromkeys(_changed_after(died_at, root, changed), reasons.AFTER_CRASH)
    change.left |= {path: reason for path, reason in excused.items() if not (root / path).is_dir()}
    pairs = {path: (before.paths.get(path), after.paths.get(path)) for path in changed if path not in excused}

    files = [stored for pair in pairs.values() for stored in pair if stored and stat.S_ISREG(stored[0])]
    if sum(size for _, _, size in files) > MOST_BYTES:
        raise TooLarge(f"the attempt has changed more than {MOST_BYTES // 1000**2} MB")
    contents = snapshots.contents(blob_id for _, blob_id, _ in files)
    for path, (old, new) in pairs.items():
        try:
            change.add(path, Edit(_version(old, contents), _version(new, contents)))
        except KeyError:
            change.left[path] = reasons.UNKNOWN


def _changed_paths(snapshots: Snapshots, before: Snapshot, after: Snapshot) -> list[str]:
    changed = {path for path, stored in after.paths.items() if before.paths.get(path) != stored}
    changed.update(before.paths.keys() - after.paths.keys())
    passed_over = {*before.passed_over, *after.passed_over}
    kept = [path for path in changed if not is_below(path, passed_over)]
    # An ignored file can get into a snapshot by appearing just after git has listed the ignored ones.
    ignored = snapshots.lister.ignored_among([path for path in kept if path in after.paths])
    return sorted(set(kept) - ignored)


def _once_ignored(root: Path, changed: list[str], before: Snapshot, after: Snapshot) -> list[str]:
    """No snapshot has an ignored file, so taking it out after a move would take the only one."""
    gone = set(before.passed_over) - set(after.passed_over)
    if all(os.path.lexists(root / path) for path in gone):
        return []
    known = set(before.paths.values())
    new = [path for path in changed if path not in before.paths and after.paths[path] not in known]
    new = [path for path in new if os.path.lexists(root / path)]
    # A move keeps a file's time. The file system's clock may lag a little behind ours.
    return [path for path in new if os.lstat(root / path).st_mtime < before.taken_at - _CLOCK_LAG_SECONDS]


def _changed_after(moment: float, root: Path, paths: list[str]) -> list[str]:
    def is_later(place: Path) -> bool:
        facts = os.lstat(place)
        return max(facts.st_mtime, facts.st_ctime) > moment

    @cache
    def has_lost_one_later(folder: Path) -> bool:
        """A deletion leaves only its folder's time. So does a newer file there, such as the plan."""
        return is_later(folder) and not (folder.is_dir() and any(map(is_later, folder.iterdir())))

    later = []
    for path in paths:
        there = next(place for place in (root / path, *(root / path).parents) if os.path.lexists(place))
        judge = is_later if there == root / path else has_lost_one_later
        if judge(there):
            later.append(path)
    return later


def _version(stored: Stored | None, contents: dict[str, bytes]) -> Version | None:
    if stored is None:
        return None
    mode, content, _ = stored
    return Version(mode, contents[content] if stat.S_ISREG(mode) else os.fsencode(content))
