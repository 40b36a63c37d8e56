"""Making a commit of given files, through an index of its own so that what the owner has staged stays out."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from progressfile.runner.workspace.git import GitError, git, git_text, git_with_programs, join_names
from progressfile.runner.workspace.repository import Blob, Repository

LOCK_SECONDS = 30.0
_SIGNING_SECONDS = 20
_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
# What no agent can mend by changing its work: a missing program, the owner's edit of the hooks, or a lock.
_NOT_THE_WORK = re.compile(
    r": (?:command )?not found$|pre-commit configuration is unstaged|cannot lock ref|\.lock': File exists", re.M
)
# Git would start it in the background, and we end all that a commit leaves running.
_NO_HOUSEKEEPING = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")

Blobs = Mapping[str, Blob | None]


class Refused(Exception):
    """A hook has refused the commit. It holds the hook's output."""


def require_ability(repository: Repository) -> None:
    """Raise now what would keep every commit from being made."""
    for who in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
        try:
            git(repository.top, "var", who)
        except GitError:
            raise GitError("git does not know who you are; set user.name and user.email with `git config`") from None
    if not repository.setting("commit.gpgSign", default=False):
        return
    with tempfile.TemporaryDirectory() as objects:
        trial = ("commit-tree", "-S", "-m", "trial", repository.tree_of(""))
        fault = git_with_programs(
            repository.top, *trial, env={"GIT_OBJECT_DIRECTORY": objects}, timeout=_SIGNING_SECONDS
        )
    if fault is not None:
        raise GitError(f"git cannot sign a commit unattended; unlock the key, or turn commit.gpgSign off: {fault}")


class Committer:
    def __init__(self, repository: Repository, tag: str, timeout: float) -> None:
        """`tag` names this very commit: on its processes, and in the reflog."""
        self._repository = repository
        self._tag = tag
        self._timeout = timeout

    def made_earlier(self) -> str:
        """The commit, if a run made it and died before it could note that."""
        repository = self._repository
        if not repository.head():
            return ""
        lines = git_text(repository.top, "reflog", "-50", "--format=%H %gs").splitlines()
        return next((line.split()[0] for line in lines if f" progress {self._tag}" in line), "")

    def commit(self, blobs: Blobs, message: str, *, hooks: bool = True, not_from_tree: Collection[str] = ()) -> str:
        """The new commit, or nothing if HEAD has all this already. Raises Refused, or GitError.

        A hook may restage a file from the tree, except for those in `not_from_tree`.
        """
        repository = self._repository
        parent = repository.head()
        in_head = repository.blobs(parent, list(blobs))
        if all(in_head.get(path) == blob for path, blob in blobs.items()):
            return ""
        self._await_index()
        self._commit(parent, blobs, message, *([] if hooks else ["--no-verify"]))

        made = {path: new for path, (_, new) in repository.differences(parent, repository.head()).items()}
        wanted = {path: blobs[path] if path in not_from_tree else new for path, new in made.items() if path in blobs}
        if wanted != made:  # a hook has added what is not the phase's
            self._commit(parent, wanted, "", "--amend", "--no-edit", "--no-verify", "--allow-empty")
        return repository.head()

    def _commit(self, parent: str, blobs: Blobs, message: str, *options: str) -> None:
        repository = self._repository
        with tempfile.TemporaryDirectory() as name:
            env = {"GIT_INDEX_FILE": os.path.join(name, "index")}
            with suppress(FileNotFoundError):  # the copy spares git from reading every file again
                shutil.copy2(repository.git_dir / "index", env["GIT_INDEX_FILE"])
            if parent != repository.head() or repository.staged():
                git(repository.top, "read-tree", "--reset", repository.tree_of(parent), env=env)
            _put_in_index(repository, blobs, env)
            if message:
                Path(name, "message").write_bytes(message.encode(errors="replace"))
                options += ("--file", os.path.join(name, "message"))
            env["GIT_REFLOG_ACTION"] = f"progress {self._tag}"
            arguments = (*_NO_HOUSEKEEPING, "commit", "--quiet", "--cleanup=whitespace", *options)
            output = git_with_programs(repository.top, *arguments, env=env, timeout=self._timeout, tag=self._tag)
        if output is None:
            return
        require_ability(repository)
        if self.has_hooks() and not _NOT_THE_WORK.search(output):
            raise Refused(output)
        raise GitError(f"`git commit` failed: {output}")

    def has_hooks(self) -> bool:
        folder = self._repository.git_path("hooks")
        return any(os.access(folder / name, os.X_OK) for name in _HOOKS)

    def bring_index_up_to(self, commit: str, paths: Collection[str]) -> None:
        """Without this, the owner's index would seem to take the commit back."""
        in_commit = self._repository.blobs(commit, list(paths))
        self.stage({path: in_commit.get(path) for path in paths})

    def stage(self, blobs: Blobs) -> None:
        if blobs:
            self._await_index()
            _put_in_index(self._repository, blobs, {})

    def _await_index(self) -> None:
        lock = self._repository.git_dir / "index.lock"
        deadline = time.monotonic() + LOCK_SECONDS
        while lock.exists():
            if time.monotonic() > deadline:
                raise GitError(f"{lock} has been there for {LOCK_SECONDS:g} s; delete it if no git is running")
            time.sleep(0.1)


def _put_in_index(repository: Repository, blobs: Blobs, env: Mapping[str, str]) -> None:
    no_id = "0" * (64 if repository.object_format == "sha256" else 40)
    # Deletions come first, since a file may take the place of a folder.
    lines = [f"0 {no_id}\t{path}" for path, blob in blobs.items() if not blob]
    lines += [f"{blob.mode} {blob.id}\t{path}" for path, blob in blobs.items() if blob]
    git(repository.top, "update-index", "-z", "--index-info", stdin=join_names(lines), env=env)
