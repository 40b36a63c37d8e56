"""What an agent has done with git to the owner's work. It may have been asked to, so the owner is told and decides."""

from collections.abc import Collection

from progressfile.runner.workspace.change import Change
from progressfile.runner.workspace.repository import Repository
from progressfile.runner.workspace.snapshots import Snapshot


def note_harm(change: Change, before: Snapshot, after: Snapshot, owners: Collection[str]) -> None:
    """`owners` are the files that held uncommitted work of the owner's when the attempt began."""
    unsaved = set(after.unsaved)
    contents = {after.paths[path] for path in unsaved if path in after.paths}
    for path in change.edits.keys() & (set(before.unsaved) - unsaved):
        is_saved = change.prefix + path in change.committed or before.paths[path] in contents
        # To delete a file that an earlier phase has made is ordinary work.
        if not is_saved and (path in owners or path in after.paths):
            change.discarded.add(path)
    change.owners_committed.update(path for path in owners if change.prefix + path in change.committed)


def note_dropped_commits(change: Change, repository: Repository, old_head: str, new_head: str) -> None:
    if old_head not in ("", new_head) and repository.common_ancestor(old_head, new_head) != old_head:
        change.dropped_commit = change.dropped_commit or old_head
