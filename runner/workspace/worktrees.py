"""A run's own git worktree: making it, going on with it, and deleting it."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.text import with_quote
from progressfile.runner.registry.atomic_write import make_folder
from progressfile.runner.registry.entry_file import directory_of
from progressfile.runner.registry.paths import digest, worktrees_folder
from progressfile.runner.system.check_runner import run_check
from progressfile.runner.workspace.git import GitError, git, git_text, join_names, split_names
from progressfile.runner.workspace.repository import Repository, find_repository
from progressfile.runner.workspace.staging import path_in
from progressfile.runner.workspace.unfit_files import DEPENDENCY_FOLDERS

_READY = "progress-ready"  # in the worktree's git folder; it holds the --setup that has run
_NOT_IN_A_BRANCH = re.compile(r"[^\w-]+")


class Worktree(NamedTuple):
    owners: Repository
    top: Path
    branch: str

    @property
    def directory(self) -> Path:
        """Where the project is in it."""
        return self.top / self.owners.prefix

    @property
    def exists(self) -> bool:
        return (self.top / ".git").exists()

    def commits_ahead(self) -> int:
        return self._count(f"HEAD..refs/heads/{self.branch}")

    def commits_behind(self) -> int:
        return self._count(f"refs/heads/{self.branch}..HEAD")

    def is_merged(self) -> bool:
        """Whether the owner's HEAD has all the branch's work. After a squash merge it has none of its commits."""
        owners = self.owners
        tip = owners.head(self.branch)
        if not self.commits_ahead():
            return True
        work = owners.differences(owners.common_ancestor(owners.head(), tip), tip)
        return bool(work) and work.keys().isdisjoint(owners.differences(owners.head(), tip))

    def _count(self, commits: str) -> int:
        if not self.owners.head(self.branch):
            return 0
        return int(git_text(self.owners.top, "rev-list", "--count", commits))

    def merge_command(self) -> str:
        return shlex.join(["git", "merge", self.branch])


def worktree_for(directory: Path, task: str) -> Worktree:
    owners = find_repository(directory)
    if not owners or not owners.head():
        raise UserError("--worktree needs git, and a repository with a commit; make one, or run without it")
    name = _NOT_IN_A_BRANCH.sub("-", task).strip("-") or "task"
    return Worktree(owners, worktrees_folder() / f"{name}-{digest(owners.top / owners.prefix, 6)}", f"progress/{name}")


def worktree_at(entry: Entry) -> Worktree | None:
    """The worktree that an entry's runs have used, if any."""
    place = entry.get("worktree")
    owners = find_repository(directory_of(entry)) if place else None
    if not place or not owners:
        return None
    top = Path(place)
    for _ in range(owners.prefix.count("/")):
        top = top.parent
    return Worktree(owners, top, entry.get("branch") or "")


def open_worktree(worktree: Worktree, plan: Path, setup: str, timeout: float) -> None:
    """Make it ready for a run, whatever part of that an earlier run has done."""
    if not worktree.exists:
        _add(worktree)
    repository = find_repository(worktree.top)
    assert repository
    if problem := repository.problem(worktree.branch):
        raise UserError(problem, file=worktree.top)
    if worktree.commits_behind() and worktree.is_merged():
        _reset_plan_copy(worktree, repository, plan)
        try:
            git(worktree.top, "checkout", "--quiet", "-B", worktree.branch, worktree.owners.head())
        except GitError as error:
            message = f"the run's worktree cannot go on from your HEAD; clear what is in the way there: {error}"
            raise UserError(message, file=worktree.top) from None
    worktree.directory.mkdir(parents=True, exist_ok=True)

    ready = repository.git_dir / _READY
    if not ready.exists():
        copy_included(worktree)
    if setup and (not ready.exists() or ready.read_bytes() != os.fsencode(setup)):
        run_setup(worktree, setup, timeout)
    if setup or not ready.exists():
        ready.write_bytes(os.fsencode(setup))


def run_setup(worktree: Worktree, setup: str, timeout: float) -> None:
    verdict = run_check(setup, worktree.directory, {}, timeout)
    if verdict.code != 0:
        raise UserError(with_quote("--setup failed in the worktree; correct it", str(verdict)))


def _add(worktree: Worktree) -> None:
    make_folder(worktree.top.parent)
    top = worktree.owners.top
    if os.fsencode(f"worktree {worktree.top}\n") in git(top, "worktree", "list", "--porcelain"):
        git(top, "worktree", "remove", "--force", str(worktree.top))  # its folder was deleted by hand
    if worktree.owners.head(worktree.branch):
        git(top, "worktree", "add", "--quiet", str(worktree.top), worktree.branch)
    else:
        git(top, "worktree", "add", "--quiet", "--no-track", "-b", worktree.branch, str(worktree.top), "HEAD")


def _reset_plan_copy(worktree: Worktree, repository: Repository, plan: Path) -> None:
    path = path_in(worktree.owners.top, plan)
    if path and repository.blobs(repository.head(), [path]):
        git(worktree.top, "--literal-pathspecs", "checkout", "--quiet", "HEAD", "--", path)
    elif path:
        (worktree.top / path).unlink(missing_ok=True)


def copy_included(worktree: Worktree) -> None:
    """Copy the ignored files that `.worktreeinclude` names."""
    top = worktree.owners.top
    if not (top / ".worktreeinclude").is_file():
        return
    named = split_names(git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"))
    request = join_names(f"./{path}" for path in named if not path.endswith("/"))
    for path in split_names(git(top, "check-ignore", "-z", "--stdin", stdin=request, allowed=[1])):
        copy = worktree.top / path
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(top / path, copy, follow_symlinks=False)


def discard_new(worktree: Worktree, *, with_branch: bool) -> None:
    """Take away a worktree in which no agent has worked."""
    git(worktree.owners.top, "worktree", "remove", "--force", str(worktree.top))
    if with_branch:
        git(worktree.owners.top, "branch", "-D", worktree.branch)


def unsaved_work(worktree: Worktree, plan: Path) -> str:
    """Names something that only the worktree holds, if it has any such thing."""
    repository = find_repository(worktree.top) if worktree.exists else None
    if not repository:
        return ""
    # Git names a folder, with a slash, only if nothing in it is tracked.
    options = ("--porcelain", "-z", "--untracked-files=normal", "--no-renames", "--ignore-submodules=none")
    for line in split_names(git(worktree.top, "status", *options)):
        path = line[3:]
        holds_dependencies = path.endswith("/") and Path(path).name in DEPENDENCY_FOLDERS
        if path != path_in(worktree.owners.top, plan) and not holds_dependencies:
            return path
    if not repository.branch() and not git(worktree.top, "for-each-ref", "--count=1", "--contains", "HEAD"):
        return "a commit that is on no branch"
    unpushed = ("submodule", "foreach", "--quiet", "--recursive", "git rev-list -1 HEAD --branches --not --remotes")
    return "a commit in a submodule" if git(worktree.top, *unpushed) else ""


def delete_worktree(worktree: Worktree, plan: Path) -> None:
    """The branch stays."""
    if unsaved := unsaved_work(worktree, plan):
        message = f"the run's worktree holds work that is saved nowhere else ({unsaved}); commit or delete that first"
        raise UserError(message, file=worktree.top)
    try:
        git(worktree.owners.top, "worktree", "remove", "--force", str(worktree.top))
    except GitError:
        if worktree.top.exists():
            raise
