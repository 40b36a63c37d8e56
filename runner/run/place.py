"""Where a run works: in the owner's checkout, or in a worktree of its own."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from progressfile.parsers.errors import UserError
from progressfile.runner.registry.entry_file import same_file
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, look
from progressfile.runner.workspace import import_probe
from progressfile.runner.workspace.commits import require_ability
from progressfile.runner.workspace.concerns import protected_among
from progressfile.runner.workspace.git import GitError
from progressfile.runner.workspace.listing import TooLarge
from progressfile.runner.workspace.tree import Tree
from progressfile.runner.workspace.worktrees import Worktree, discard_new, open_worktree, worktree_at, worktree_for


class Place(NamedTuple):
    tree: Tree  # under --dry-run, the owner's stands in for a worktree that is yet to be made
    worktree: Worktree | None
    too_large: list[str]  # the files that no snapshot can hold
    no_snapshots: str  # why there can be none at all


def project_of(asked: Target, plan: Path | None) -> Path:
    """The directory in which a run of this plan is registered, or will be."""
    earlier = look(asked)
    return earlier.directory if _has_entry(earlier, plan) else asked.cwd


def _has_entry(earlier: Transaction, plan: Path | None) -> bool:
    """Whether the plan is registered here already. No plan means the entry's own."""
    return earlier.located is not None and (not plan or same_file(earlier.path, plan))


def with_earlier_worktree(asked: Target, plan: Path | None) -> Target:
    """The phases that are done have their work on that branch, so a later run goes on there without the flag."""
    earlier = look(asked)
    has_worktree = _has_entry(earlier, plan) and earlier.entry.get("worktree")
    if has_worktree or asked.settings.worktree:
        return asked._replace(settings=replace(asked.settings, worktree=True, commit=True))
    return asked


@contextmanager
def prepared_place(transaction: Transaction, *, dry_run: bool) -> Iterator[Place]:
    """If the block raises, a worktree that was made for it goes again."""
    settings = transaction.state.settings
    owners = Tree(transaction.path, transaction.directory)
    if not settings.worktree:
        yield _examine(owners, None, transaction)
        return

    worktree = _worktree_of(transaction)
    is_new = not worktree.exists
    if is_new and dry_run:
        yield _examine(owners, worktree, transaction)
        return
    branch_is_new = not worktree.owners.head(worktree.branch)
    if branch_is_new and (problem := owners.git_problem(None)):
        raise UserError(problem)
    try:
        if not dry_run:
            open_worktree(worktree, transaction.path, settings.setup, settings.timeout)
        yield _examine(Tree(transaction.path, transaction.directory, worktree.directory), worktree, transaction)
    except BaseException:
        if is_new:
            with suppress(UserError):
                discard_new(worktree, with_branch=branch_is_new)
        raise


def _worktree_of(transaction: Transaction) -> Worktree:
    entry = transaction.entry
    return worktree_at(entry) or worktree_for(transaction.directory, entry["task_name"])


def _examine(tree: Tree, worktree: Worktree | None, transaction: Transaction) -> Place:
    settings = transaction.state.settings
    if not worktree and (problem := tree.git_problem(transaction.state.record.branch)):
        way_out = " (or `progress register` to go on here)" if problem.endswith("switch back") else ""
        raise UserError(problem + way_out)
    if settings.jobs > 1 and not (tree.repository and tree.repository.head()):
        raise UserError("--jobs needs git, and a repository with a commit; make one, or leave the option out")
    if settings.commit:
        if not tree.repository:
            raise UserError("--commit needs git, and a git repository; run `git init`, or leave the flag out")
        require_ability(tree.repository)
    try:
        listing = tree.survey()
        _refuse_idle_globs(settings.protect, list(listing.found))
        return Place(tree, worktree, listing.too_large, "")
    except (TooLarge, GitError) as error:
        if settings.commit:
            raise UserError(f"--commit cannot tell the agent's changes from yours, because {error}") from None
        if settings.jobs > 1 or settings.protect or settings.review:
            raise UserError(f"--jobs, --protect and --review need each phase's change, but {error}") from None
        return Place(tree, worktree, [], str(error))


def _refuse_idle_globs(globs: Sequence[str], paths: list[str]) -> None:
    for glob in globs:
        if not protected_among(paths, [glob]):
            raise UserError(
                f'--protect "{glob}" fits no file that git does not ignore, so it would protect nothing; '
                "give one path or glob from the project's folder, and repeat the option for more"
            )


@contextmanager
def watching_imports(place: Place) -> Iterator[dict[str, str]]:
    """Variables for a check. Afterwards, refuse if the check has used the owner's code and not the worktree's."""
    if not place.worktree or not place.tree.is_worktree:
        yield {}
        return
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(import_probe.__file__, Path(folder, "sitecustomize.py"))
        result = Path(folder, "result")
        yield {
            "PYTHONPATH": os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")])),
            "PROGRESS_PROBE_CHECKOUT": os.path.join(place.worktree.owners.top, ""),
            "PROGRESS_PROBE_WORKTREE": os.path.join(place.worktree.top, ""),
            "PROGRESS_PROBE_RESULT": str(result),
        }
        if result.exists():
            used = os.fsdecode(result.read_bytes())
            raise UserError(
                f"the check would test your checkout and not the worktree: its Python uses {used}, "
                "as it does with an editable install. Give the worktree an environment of its own, such as with "
                "--setup 'python3 -m venv .venv && .venv/bin/pip install -e .' --verify '.venv/bin/pytest'"
            )
