"""Work in a job's worktree that no change can carry out of it. Such a worktree is kept for the owner."""

from collections.abc import Set
from pathlib import Path

from progressfile.runner.registry.atomic_write import make_folder
from progressfile.runner.registry.paths import kept_folder
from progressfile.runner.workspace.change import NESTED, Change
from progressfile.runner.workspace.change_file import load_change, save_change
from progressfile.runner.workspace.git import git, split_names
from progressfile.runner.workspace.tree import Tree
from progressfile.runner.workspace.unfit_files import DEPENDENCY_FOLDERS

_OUTSIDE = "it lies outside the project's folder"


def unsaved_outside(tree: Tree) -> set[str]:
    """The changed paths of the repository that are not in the project, as seen from the project."""
    repository = tree.repository
    if not repository or not repository.prefix:
        return set()
    outside = [path for path in _status(repository.top) if not path.startswith(repository.prefix)]
    up = "../" * repository.prefix.count("/")
    return {up + path for path in outside if DEPENDENCY_FOLDERS.isdisjoint(path.split("/"))}


def _status(folder: Path, *paths: str) -> list[str]:
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    return [line[3:] for line in split_names(git(folder, "--literal-pathspecs", "status", *options, "--", *paths))]


def keep_if_stranded(tree: Tree, name: str, change: Change, outside: Set[str] = frozenset()) -> None:
    """`outside` is what the agent has changed outside the project."""
    # To check a submodule out is no work.
    left = {path: why for path, why in change.left.items() if why != NESTED or _status(tree.root, path)}
    left |= dict.fromkeys(outside, _OUTSIDE)
    if left != change.left:
        change.left = left
        save_change(tree.plan, name, change)
    if left and tree.repository:
        kept = kept_folder(tree.plan, name)
        make_folder(kept.parent)
        tree.repository.top.rename(kept)
        git(kept, "worktree", "repair")


def why_stranded(plan: Path, name: str) -> str:
    """Empty if the change holds all that its agent has done."""
    change = load_change(plan, name, with_edits=False)
    if not change or not change.left:
        return ""
    path, reason = next(iter(change.left.items()))
    return (
        f"its work on {path} cannot be taken out of a job ({reason}). The job's worktree is kept as "
        f"{kept_folder(plan, name)}; do this phase without --jobs, and then `git worktree remove --force` that"
    )
