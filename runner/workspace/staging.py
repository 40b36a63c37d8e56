"""What a phase's commit holds: its change on top of HEAD, without anything of the owner's."""

import hashlib
import os
import stat
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.workspace.change import MIXED, Change, Edit, Inseparable, Version, applied
from progressfile.runner.workspace.files import read_version
from progressfile.runner.workspace.git import git, hash_files
from progressfile.runner.workspace.patch import git_mode
from progressfile.runner.workspace.repository import Blob, Repository
from progressfile.runner.workspace.unfit_files import unfit

_SAME_TO_GIT = "git sees no change in it, as when only its line ends differ"


class Staging(NamedTuple):
    blobs: dict[str, Blob | None]  # by path from the top; None deletes the file
    left: dict[str, str]  # by path in the project, with the reason
    merged: set[str]  # the paths in the project from which the owner's changes had to be taken out


def stage(repository: Repository, change: Change, *, is_worktree: bool) -> Staging:
    tracks_folder = cache(lambda path: repository.tracks_folder(repository.prefix + path))
    edits = change.files()
    in_head = repository.blobs(repository.head(), [repository.prefix + path for path in edits])
    staging = Staging({}, dict(change.left), set())
    versions = {}
    for path, edit in edits.items():
        full_path = repository.prefix + path
        base = _before_agents_commits(change, full_path, in_head.get(full_path))
        if excuse := _excuse(change, path, edit, tracks_folder, is_new=base is None):
            name, reason = excuse
            if base != in_head.get(full_path):
                reason += ", yet the agent has committed it"
            staging.left[name] = reason
            continue
        try:
            versions[full_path] = _on_top_of(repository, full_path, base, edit)
        except Inseparable:
            if not is_worktree:
                staging.left[path] = MIXED
                continue
            versions[full_path] = edit.after  # the rest is from --setup or a check, and not the owner's
        if versions[full_path] != edit.after:
            staging.merged.add(path)

    blob_ids = _store(repository, versions, in_head, edits)
    has_modes = repository.setting("core.fileMode", default=True)
    for full_path, version in versions.items():
        path = full_path.removeprefix(repository.prefix)
        old = in_head.get(full_path)
        new = Blob(_mode(edits[path], old, has_modes), blob_ids[full_path]) if version else None
        staging.blobs[full_path] = new
        is_explained = full_path in change.committed or path in change.discarded
        if new and new == old and not is_explained and _changes_bytes(edits[path]):
            staging.left[path] = _SAME_TO_GIT
    staging.blobs.update(_taken_back(repository, change))
    return staging


def _taken_back(repository: Repository, change: Change) -> dict[str, Blob | None]:
    """What the agent has committed and then put back is in no edit, but would still be on the branch."""
    edited = {repository.prefix + path for path in change.files()}
    paths = sorted(change.committed.keys() - edited - change.pulled)
    in_head = repository.blobs(repository.head(), paths)
    blobs = {}
    for path in paths:
        old, new = change.committed[path]
        in_tree = read_version(repository.top, path)
        is_folder = in_tree is not None and in_tree.is_folder
        if in_head.get(path) == new and not is_folder and is_same(repository, path, old, in_tree):
            blobs[path] = old
    return blobs


def _before_agents_commits(change: Change, path: str, in_head: Blob | None) -> Blob | None:
    """What the agent has committed by itself is a step on the way to its change, and no edit of the owner's."""
    old, new = change.committed.get(path, (in_head, in_head))
    return old if new == in_head else in_head


def _excuse(
    change: Change, path: str, edit: Edit, tracks_folder: Callable[[str], bool], *, is_new: bool
) -> tuple[str, str] | None:
    if path in change.left:
        return path, change.left[path]
    if path in change.staged_by_owner:
        return path, "you have staged changes to it"
    if not edit.after:
        return None
    size_before = len(edit.before.data) if edit.before and not is_new else 0
    return unfit(path, edit.after, tracks_folder, is_new=is_new, size_before=size_before)


def _on_top_of(repository: Repository, path: str, blob: Blob | None, edit: Edit) -> Version | None:
    """The file to commit. It differs from the one in the tree if the owner has uncommitted changes in it."""
    for version in edit:
        if is_same(repository, path, blob, version):
            return edit.after
    if not blob or not edit.before or not edit.before.is_file:
        raise Inseparable
    return applied(edit, Version(edit.before.mode, checked_out(repository, path, blob).data))


def checked_out(repository: Repository, path: str, blob: Blob) -> Version:
    """A committed file as git would write it into the tree."""
    if blob.mode == "120000":
        return Version(stat.S_IFLNK, git(repository.top, "cat-file", "blob", blob.id))
    return Version(int(blob.mode, 8), git(repository.top, "cat-file", "--filters", f"--path={path}", blob.id))


def is_same(repository: Repository, path: str, blob: Blob | None, version: Version | None) -> bool:
    if not blob or not version:
        return not blob and not version
    if _raw_id(repository, version) == blob.id:
        return True
    return version.is_file and _hash(repository, version, f"--path={path}") == blob.id


def _raw_id(repository: Repository, version: Version) -> str:
    """Its blob's id if no filter applies. Nearly always none does, and this spares a process for each file."""
    return hashlib.new(repository.object_format, b"blob %d\0" % len(version.data) + version.data).hexdigest()


def _hash(repository: Repository, version: Version, *options: str) -> str:
    return git(repository.top, "hash-object", *options, "--stdin", stdin=version.data).decode().strip()


def _store(
    repository: Repository, versions: dict[str, Version | None], in_head: dict[str, Blob], edits: dict[str, Edit]
) -> dict[str, str]:
    """Put the files into the repository, through its filters. Returns their ids."""
    blob_ids = {}
    as_in_tree = []
    for path, version in versions.items():
        if not version:
            continue
        before = edits[path.removeprefix(repository.prefix)].before
        if not version.is_file or _was_committed_with_crlf(repository, in_head.get(path), before):
            blob_ids[path] = _hash(repository, version, "-w", "--no-filters")
        elif read_version(repository.top, path) == version:
            as_in_tree.append(path)
        else:
            blob_ids[path] = _hash(repository, version, "-w", f"--path={path}")
    return blob_ids | dict(zip(as_in_tree, hash_files(repository.top, as_in_tree), strict=True))


def _was_committed_with_crlf(repository: Repository, blob: Blob | None, before: Version | None) -> bool:
    """`git add` leaves the line ends of such a file alone, whatever `autocrlf` says."""
    return bool(blob and before and b"\r\n" in before.data and _raw_id(repository, before) == blob.id)


def _mode(edit: Edit, old: Blob | None, has_modes: bool) -> str:
    before, after = edit
    assert after
    if old and before and git_mode(before) == git_mode(after):
        return old.mode  # if that is not the file's mode, the owner has changed it
    return git_mode(after) if has_modes or not after.is_file else "100644"


def _changes_bytes(edit: Edit) -> bool:
    return edit.before is not None and edit.after is not None and edit.before.data != edit.after.data


def plan_blob(repository: Repository, plan: Path) -> dict[str, Blob | None]:
    """The plan as it is now, if it belongs into this repository's commits."""
    path = path_in(repository.top, plan)
    if path is None or _in_inner_repository(repository, path) or repository.ignores(path):
        return {}
    old = repository.blobs(repository.head(), [path]).get(path)
    (blob_id,) = hash_files(repository.top, [path])
    return {path: Blob(old.mode if old else "100644", blob_id)}


def _in_inner_repository(repository: Repository, path: str) -> bool:
    folders = (repository.top / path).parents
    return (
        next(folder for folder in folders if (folder / ".git").exists() or folder == repository.top) != repository.top
    )


def path_in(folder: Path, file: Path) -> str | None:
    """The way from a folder to a file inside it, with links resolved."""
    real_file = Path(os.path.realpath(file))
    real_folder = Path(os.path.realpath(folder))
    return real_file.relative_to(real_folder).as_posix() if real_file.is_relative_to(real_folder) else None
