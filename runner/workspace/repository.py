"""What git says about the project's repository. Nothing here changes it."""

import shutil
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.workspace.git import GitError, git, git_text, split_names

# What git keeps in its folder while an operation waits for a person.
_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


class Blob(NamedTuple):
    """A file in a commit."""

    mode: str
    id: str


class Repository(NamedTuple):
    top: Path
    prefix: str  # from the top to the project: empty, or ending in a slash
    git_dir: Path
    object_format: str

    def branch(self) -> str:
        """Empty for a detached HEAD."""
        return git_text(self.top, "symbolic-ref", "--quiet", "HEAD", allowed=[1]).removeprefix("refs/heads/")

    def head(self, branch: str = "") -> str:
        """The commit that a branch, or else HEAD, is at. Empty before the first commit."""
        name = f"refs/heads/{branch}" if branch else "HEAD"
        return git_text(self.top, "rev-parse", "--quiet", "--verify", name, allowed=[1])

    def head_time(self) -> float:
        """When HEAD last moved. 0 if git has no log of that."""
        log = self.git_dir / "logs" / "HEAD"
        return log.stat().st_mtime if log.exists() else 0

    def last_commit_before(self, head: str, moment: float, *, since: str) -> str:
        """Of the commits after `since` that lead to `head`, the last one made before the moment."""
        commits = [head, f"^{since}"] if since else [head]
        return git_text(self.top, "rev-list", "-1", "--first-parent", f"--min-age={int(moment)}", *commits) or since

    def changed_before(self, moment: float, old: str, new: str) -> set[str]:
        """The files changed by those commits from `old` to `new` that were made before the moment."""
        if old in ("", new):
            return set()
        options = ("-z", "--format=", "--name-only", "--no-renames", "--no-show-signature")
        return set(split_names(git(self.top, "log", *options, f"--min-age={int(moment) - 1}", f"{old}..{new}")))

    def common_ancestor(self, one: str, other: str) -> str:
        """Empty if they have none."""
        return git_text(self.top, "merge-base", one, other, allowed=[1]) if one and other else ""

    def tree_of(self, commit: str) -> str:
        """A name for the files of a commit, or for no files."""
        return commit or git_text(self.top, "hash-object", "-t", "tree", "--stdin")

    def git_path(self, name: str) -> Path:
        return self.top / git_text(self.top, "rev-parse", "--git-path", name)

    def setting(self, name: str, *, default: bool) -> bool:
        value = git_text(self.top, "config", "--bool", name, allowed=[1])
        return value == "true" if value else default

    def problem(self, wanted_branch: str | None) -> str:
        """Why no work may start or land here, if there is a reason."""
        for name, operation in _UNFINISHED.items():
            if (self.git_dir / name).exists():
                return f"git is in the middle of {operation}; finish or abort it"
        branch = self.branch()
        if wanted_branch is not None and branch != wanted_branch:
            return f"the run works on {_named(wanted_branch)}, but git is on {_named(branch)}; switch back"
        if unmerged := split_names(git(self.top, "ls-files", "-z", "--unmerged")):
            path = unmerged[0].partition("\t")[2]
            return f"git has an unresolved conflict in {path}; resolve it"
        return ""

    def blobs(self, commit: str, paths: list[str]) -> dict[str, Blob]:
        """Those of the paths that are files in the commit."""
        if not commit or not paths:
            return {}
        # A command line has room for only so many paths. Beyond that, the whole tree is listed.
        chosen = paths if len(paths) <= 100 else []
        wanted = set(paths)
        blobs = {}
        for line in split_names(git(self.top, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *chosen)):
            facts, _, path = line.partition("\t")
            mode, _, blob_id = facts.split()
            if path in wanted:
                blobs[path] = Blob(mode, blob_id)
        return blobs

    def differences(self, old: str, new: str) -> dict[str, tuple[Blob | None, Blob | None]]:
        """Each file that differs between two commits, as it is in either."""
        if old == new:
            return {}
        return _differences(git(self.top, "diff-tree", "-r", "-z", self.tree_of(old), self.tree_of(new)))

    def staged(self) -> dict[str, Blob | None]:
        """What the index holds where it differs from HEAD."""
        found = _differences(git(self.top, "diff-index", "--cached", "-z", self.tree_of(self.head())))
        return {path: new for path, (_, new) in found.items()}

    def dirty(self) -> list[str]:
        """The tracked files that differ from HEAD."""
        tree = self.tree_of(self.head())
        options = ("--name-only", "-z", "--no-renames", "--ignore-submodules")
        return split_names(git(self.top, "diff-index", *options, tree))

    def tracked(self, folder: Path) -> list[Path]:
        return [folder / name for name in split_names(git(folder, "ls-files", "-z"))]

    def tracks_folder(self, path: str) -> bool:
        return bool(git(self.top, "--literal-pathspecs", "ls-tree", "-d", self.tree_of(self.head()), "--", path))

    def ignores(self, path: str) -> bool:
        return bool(git(self.top, "check-ignore", "--", f"./{path}", allowed=[1]))

    def recent_subjects(self) -> list[str]:
        if not self.head():
            return []
        return git_text(self.top, "log", "-5", "--no-merges", "--no-show-signature", "--format=%s").splitlines()


def find_repository(directory: Path) -> Repository | None:
    if not shutil.which("git"):
        return None
    questions = ("--show-toplevel", "--show-prefix", "--absolute-git-dir", "--show-object-format")
    try:
        top, prefix, git_dir, object_format = git_text(directory, "rev-parse", *questions).split("\n")
    except GitError:
        return None
    return Repository(Path(top), prefix, Path(git_dir), object_format)


def _named(branch: str) -> str:
    return f"the branch {branch}" if branch else "a detached HEAD"


def _differences(raw_diff: bytes) -> dict[str, tuple[Blob | None, Blob | None]]:
    fields = split_names(raw_diff)
    found = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = facts.removeprefix(":").split()
        found[path] = (_blob(old_mode, old_id), _blob(new_mode, new_id))
    return found


def _blob(mode: str, blob_id: str) -> Blob | None:
    return Blob(mode, blob_id) if int(mode) else None
