"""The jobs' worktrees. Each attempt finds its own as a copy of the run's tree, and none outlasts the run."""

import shutil
import stat
from contextlib import suppress
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.runner.registry.atomic_write import make_folder
from progressfile.runner.registry.paths import job_folder, job_folders
from progressfile.runner.workspace.change import Edit
from progressfile.runner.workspace.files import Rewrite, carry_out, read_version
from progressfile.runner.workspace.git import GitError, git
from progressfile.runner.workspace.listing import TooLarge, is_below
from progressfile.runner.workspace.repository import find_repository
from progressfile.runner.workspace.snapshots import Stored
from progressfile.runner.workspace.stranded import keep_if_stranded
from progressfile.runner.workspace.tree import Tree
from progressfile.runner.workspace.worktrees import Worktree, copy_included, run_setup


class JobTrees:
    def __init__(self, run_tree: Tree, directory: Path) -> None:
        """`directory` is the owner's."""
        self._run_tree = run_tree
        self._directory = directory
        self._trees: dict[int, Tree] = {}
        # The jobs share this, since one may start while another's litter lies in the owner's checkout.
        self._found_absent: set[Path] = set()
        self._made_by_setup: dict[int, set[str]] = {}

    def fresh(self, job: int, setup: str, timeout: float) -> Tree:
        """The job's tree, with the run's HEAD and with every file as the run's tree has it."""
        try:
            if self._reset(job):
                self._copy_run_tree(self._trees[job])
            else:
                self._create(job, setup, timeout)
        except TooLarge as error:
            raise UserError(f"--jobs cannot go on, because {error}") from None
        return self._trees[job]

    def _head(self) -> str:
        repository = self._run_tree.repository
        if not repository:
            raise UserError("--jobs needs git, and this is no longer a repository")
        return repository.head()

    def _reset(self, job: int) -> bool:
        """False if the job has no worktree, or its last agent has left git in a wrong state there."""
        tree = self._trees.get(job)
        if not tree or not tree.root.is_dir() or tree.git_problem(""):
            return False
        try:
            git(tree.root, "reset", "--quiet", "--hard", "--no-recurse-submodules", self._head())
        except GitError:
            return False
        return True

    def _create(self, job: int, setup: str, timeout: float) -> None:
        plan = self._run_tree.plan
        head = self._head()
        owners = find_repository(self._directory)
        assert owners
        worktree = Worktree(owners, job_folder(plan, job), branch="")
        _delete(worktree.top, self._directory)
        make_folder(worktree.top.parent)
        git(owners.top, "worktree", "add", "--quiet", "--detach", str(worktree.top), head)
        worktree.directory.mkdir(parents=True, exist_ok=True)
        copy_included(worktree)

        tree = Tree(plan, self._directory, worktree.directory, job)
        tree.found_absent = self._found_absent
        self._trees[job] = tree
        self._made_by_setup[job] = set()
        self._copy_run_tree(tree)
        if setup:
            before = tree.snapshot().paths
            run_setup(worktree, setup, timeout)
            self._made_by_setup[job] = tree.snapshot().paths.keys() - before.keys()
            self._copy_run_tree(tree)  # what it has rewritten, such as a lock file, would conflict in every merge

    def _copy_run_tree(self, tree: Tree) -> None:
        source = self._run_tree.snapshot()
        present = tree.snapshot().paths
        paths = {
            path for path, stored in source.paths.items() if present.get(path) != stored and not _is_litter(stored)
        }
        surplus = present.keys() - source.paths.keys() - self._made_by_setup[tree.job]
        passed_over = set(source.passed_over)
        paths.update(path for path in surplus if not is_below(path, passed_over))
        edits = {path: Edit(read_version(tree.root, path), read_version(self._run_tree.root, path)) for path in paths}
        carry_out(tree.root, Rewrite(edits, {}))

    def delete(self) -> None:
        delete_job_trees(self._run_tree.plan, self._directory)
        while self._trees:
            _, tree = self._trees.popitem()
            tree.drop_snapshots()


def _is_litter(stored: Stored) -> bool:
    """While another job's command runs, its sandbox may have put such files into the owner's checkout."""
    mode, _, size = stored
    return stat.S_ISREG(mode) and not size and not mode & stat.S_IWUSR


def delete_job_trees(plan: Path, directory: Path) -> None:
    """What the agents of a killed run have done there goes into their phases' changes first."""
    folders = job_folders(plan)
    owners = find_repository(directory) if folders else None
    for job, top in folders.items():
        tree = Tree(plan, directory, top / (owners.prefix if owners else ""), job)
        name = tree.interrupted_change()
        if change := tree.recover():
            keep_if_stranded(tree, name, change)
        tree.drop_snapshots()
        _delete(top, directory)
    with suppress(OSError):
        job_folder(plan, 1).parent.rmdir()


def _delete(top: Path, directory: Path) -> None:
    shutil.rmtree(top, ignore_errors=True)
    # Git may not know it. And one that a kill has left half made is locked, which takes the second --force.
    with suppress(GitError):
        git(directory, "worktree", "remove", "--force", "--force", str(top))
