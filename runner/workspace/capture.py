"""From two snapshots to the edits between them."""

import os
import stat
from pathlib import Path

from progressfile.runner.workspace import change as reasons
from progressfile.runner.workspace.change import Change, Edit, Version
from progressfile.runner.workspace.listing import TooLarge, is_below
from progressfile.runner.workspace.snapshots import MOST_BYTES, Snapshot, Snapshots, Stored


def add_attempt(change: Change, snapshots: Snapshots, before: Snapshot, after: Snapshot, died_at: float | None) -> None:
    """Add what happened between the snapshots. `died_at` is the last sign of life, if the run has crashed."""
    change.staged_by_owner.update(path for path in before.staged if path not in change.edits)
    for path in before.nested.keys() | after.nested.keys():
        if before.nested.get(path) != after.nested.get(path):
            change.left[path] = reasons.NESTED
    for path in set(before.too_large) ^ set(after.too_large):
        change.left[path] = reasons.TOO_LARGE

    pairs = {}
    for path in _changed_paths(snapshots, before, after):
        if died_at is None or _changed_at(Path(change.root), path) <= died_at:
            pairs[path] = (before.paths.get(path), after.paths.get(path))
        elif not (Path(change.root) / path).is_dir():
            change.left[path] = reasons.AFTER_CRASH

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


def _changed_at(root: Path, path: str) -> float:
    """For a path that is gone, the nearest folder above it has to say."""
    there = next(place for place in (root / path, *(root / path).parents) if os.path.lexists(place))
    facts = os.lstat(there)
    return max(facts.st_mtime, facts.st_ctime)


def _version(stored: Stored | None, contents: dict[str, bytes]) -> Version | None:
    if stored is None:
        return None
    mode, content, _ = stored
    return Version(mode, contents[content] if stat.S_ISREG(mode) else os.fsencode(content))
