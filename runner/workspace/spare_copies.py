"""Copies of uncommitted files that git may wipe while another program runs, and putting those back that it has."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from progressfile.runner.workspace.change import Change, Edit
from progressfile.runner.workspace.change_file import delete_change, load_change, save_change
from progressfile.runner.workspace.files import Rewrite, carry_out, read_version
from progressfile.runner.workspace.repository import Blob, Repository
from progressfile.runner.workspace.staging import is_same

PLAN = "spare-plan"  # an agent may run `git checkout .` or `git clean`
DIRTY_FILES = "spare-files"  # hooks such as pre-commit hide them, and do not bring them back if they are ended


def keep_copies(
    plan: Path, name: str, repository: Repository, paths: Iterable[str], staged: Mapping[str, Blob | None]
) -> None:
    """Paths start at the repository's top. `staged` is what a commit is about to hold."""
    copies = Change(str(repository.top), start=repository.head())
    for path in paths:
        version = read_version(repository.top, path)
        if not (version and version.is_folder):
            copies.edits[path] = Edit(None, version)
            copies.committed[path] = (None, staged.get(path))
    save_change(plan, name, copies)


def put_back_wiped(plan: Path, name: str, repository: Repository) -> None:
    """A file is wiped if it holds just what git had already. Any other edit since the copy stays."""
    copies = load_change(plan, name)
    if copies and copies.root == str(repository.top):
        carry_out(repository.top, Rewrite(_wiped(copies, repository), {}))
    delete_change(plan, name)


def _wiped(copies: Change, repository: Repository) -> dict[str, Edit]:
    edits = {path: Edit(read_version(repository.top, path), copy) for path, (_, copy) in copies.edits.items()}
    edits = {path: edit for path, edit in edits.items() if edit.before != edit.after}
    if not edits:
        return {}
    # After `git reset --hard` the files are those of an older commit.
    commits = {copies.start, repository.common_ancestor(copies.start, repository.head()) or copies.start}
    in_commits = [repository.blobs(commit, list(edits)) for commit in commits]
    wiped = {}
    for path, edit in edits.items():
        _, staged = copies.committed[path]
        in_git = [blobs.get(path) for blobs in in_commits] + ([staged] if staged else [])
        if any(is_same(repository, path, blob, edit.before) for blob in in_git):
            wiped[path] = edit
    return wiped
