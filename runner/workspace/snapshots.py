"""Snapshots of the project's files. Their contents go into a git directory of our own, byte for byte."""

import io
import os
import shutil
import stat
import time
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from progressfile.runner.registry.atomic_write import make_folder
from progressfile.runner.registry.paths import digest
from progressfile.runner.workspace.git import GitError, git, hash_files, split_names
from progressfile.runner.workspace.listing import Lister, Listing, Status, TooLarge
from progressfile.runner.workspace.repository import Blob, Repository

MOST_BYTES = 500 * 1000**2  # to copy for one snapshot, or in one change
_SETTLED_NS = 2 * 10**9  # a file that is younger may change again and keep its times
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

Stored = tuple[int, str, int]  # the mode; a blob's id, a link's target or nothing for a folder; the size


class Snapshot(NamedTuple):
    paths: dict[str, Stored]
    passed_over: list[str]
    too_large: list[str]
    nested: dict[str, str]  # for each inner repository, a text that changes with the work in it
    staged: dict[str, Blob | None]
    unsaved: list[str]  # the files with uncommitted work in them, if there is a repository
    taken_at: float

    @classmethod
    def from_json(cls, values: list[Any]) -> "Snapshot":
        """JSON has turned every tuple into a list."""
        loaded = cls(*values)
        paths = {path: (mode, content, size) for path, (mode, content, size) in loaded.paths.items()}
        staged = {path: Blob(*blob) if blob else None for path, blob in loaded.staged.items()}
        return loaded._replace(paths=paths, staged=staged)


class Snapshots:
    def __init__(self, folder: Path, root: Path, repository: Repository | None, ours: Collection[str]) -> None:
        """`ours` are the paths that no snapshot holds, such as the plan."""
        self._folder = folder
        self._root = root
        self._repository = repository
        self._ours = set(ours)
        self._env = {"GIT_DIR": str(folder), **_NO_SETTINGS}
        self.lister = Lister(root, repository, {"GIT_DIR": str(folder)})
        self._known: dict[str, tuple[tuple[int, ...], Stored]] = {}  # by path, with the stat that it was read at
        self._bytes_added = 0
        self._ignored: set[str] | None = None

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._known = {}
        self._bytes_added = 0

    def clear_if_full(self) -> None:
        if self._bytes_added > 2 * MOST_BYTES:
            self.clear()

    def survey(self) -> tuple[Status, Listing]:
        """What a snapshot would hold. Raises TooLarge."""
        self._create()
        status, listing = self._status_and_listing()
        unsaved = (listing.found[path] for path in status.unsaved if path in listing.found)
        if sum(facts.st_size for facts in unsaved) > MOST_BYTES:
            raise TooLarge(f"more than {MOST_BYTES // 1000**2} MB of files are neither committed nor ignored by git")
        return status, listing

    def _status_and_listing(self) -> tuple[Status, Listing]:
        """Git mostly ignores what it did last time, so we walk the tree on that guess while it answers."""
        listing = None
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(self.lister.status)
            if self._ignored is not None:
                with suppress(TooLarge):
                    listing = self.lister.walk(self._ignored | self._ours)
            status = answer.result()
        if "" in status.ignored:
            raise TooLarge("git ignores this whole folder")
        if listing is None or not listing.met <= status.ignored | self._ours:
            listing = self.lister.walk(status.ignored | self._ours)
        listing.pass_over(status.ignored | self._ours)
        self._ignored = status.ignored
        return status, listing

    def take(self) -> Snapshot:
        for _ in range(2):
            with suppress(GitError, FileNotFoundError):  # a file may go between the listing and the reading
                return self._take()
        return self._take()

    def _take(self) -> Snapshot:
        taken_at = time.time()
        settled_before = time.time_ns() - _SETTLED_NS
        status, listing = self.survey()
        paths = {}
        unread = {}
        for path, facts in listing.found.items():
            known = self._known.get(path)
            if known and known[0] == _signature(facts):
                paths[path] = known[1]
            elif stat.S_ISREG(facts.st_mode) and not os.access(os.path.join(self._root, path), os.R_OK):
                listing.passed_over.add(path)
            else:
                unread[path] = facts

        for path, stored in self._read(unread).items():
            paths[path] = stored
            facts = unread[path]
            if max(facts.st_mtime_ns, facts.st_ctime_ns) < settled_before:
                self._known[path] = (_signature(facts), stored)
        self._bytes_added += sum(unread[path].st_size for path in status.unsaved if path in unread)
        nested = {path: _fingerprint(self._root / path) for path in listing.nested}
        unsaved = [path for path in status.unsaved if path in paths] if self._repository else []
        passed_over = list(listing.passed_over)
        return Snapshot(paths, passed_over, listing.too_large, nested, self._staged(status), unsaved, taken_at)

    def _staged(self, status: Status) -> dict[str, Blob | None]:
        if not self._repository or not status.staged:
            return {}
        in_index = self._repository.staged()
        return {path: in_index.get(self._repository.prefix + path) for path in status.staged}

    def _read(self, unread: dict[str, os.stat_result]) -> dict[str, Stored]:
        files = [path for path, facts in unread.items() if stat.S_ISREG(facts.st_mode)]
        contents = dict(zip(files, hash_files(self._root, files, "--no-filters", env=self._env), strict=True))
        stored = {}
        for path, facts in unread.items():
            if stat.S_ISLNK(facts.st_mode):
                stored[path] = (stat.S_IFLNK, os.readlink(self._root / path), 0)
            elif stat.S_ISDIR(facts.st_mode):
                stored[path] = (facts.st_mode, "", 0)
            else:
                stored[path] = (facts.st_mode, contents[path], facts.st_size)
        return stored

    def contents(self, blob_ids: Iterable[str]) -> dict[str, bytes]:
        """Those that can still be had. The project's repository may have dropped one that we counted on."""
        request = "".join(f"{blob_id}\n" for blob_id in set(blob_ids))
        if not request:
            return {}
        stream = io.BytesIO(git(self._folder, "cat-file", "--batch", stdin=request.encode(), env=self._env))
        contents = {}
        while header := stream.readline().split():
            if header[1] == b"blob":
                contents[header[0].decode()] = stream.read(int(header[2]))
                stream.readline()
        return contents

    def _create(self) -> None:
        alternates = self._folder / "objects" / "info" / "alternates"
        if alternates.exists():
            return
        self.clear()  # a kill may have left half of one
        make_folder(self._folder)
        repository = self._repository
        object_format = repository.object_format if repository else "sha1"
        git(self._folder, "init", "--bare", "--template=", f"--object-format={object_format}", env=self._env)
        # Through this file, what the project's repository holds is read from there and not copied.
        alternates.write_bytes(os.fsencode(repository.git_path("objects")) + b"\n" if repository else b"")


def _signature(facts: os.stat_result) -> tuple[int, ...]:
    return facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_mode, facts.st_ino


def _fingerprint(folder: Path) -> str:
    facts: list[object] = []
    with suppress(GitError):
        facts.append(git(folder, "rev-parse", "--quiet", "--verify", "HEAD", allowed=[1]))
        status = git(folder, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        for line in split_names(status):
            facts.append(line)
            with suppress(OSError):
                facts.append(os.lstat(folder / line[3:]).st_mtime_ns)
    return digest(facts)
