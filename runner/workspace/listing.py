"""Which files a project has: all on the disk, without what git ignores and what is ours."""

import os
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.workspace.git import git, join_names, split_names
from progressfile.runner.workspace.repository import Repository

LARGEST_FILE = 100 * 1000**2
MOST_FILES = 300_000


class TooLarge(Exception):
    """The project, or a change to it, is past a limit."""


class Status(NamedTuple):
    """Paths start at the project."""

    ignored: set[str]
    unsaved: set[str]  # the repository does not hold what is in them
    staged: set[str]


class Listing(NamedTuple):
    found: dict[str, os.stat_result]  # files, links and folders
    passed_over: set[str]  # each with all below it
    too_large: list[str]
    nested: list[str]  # submodules, and other repositories inside this one
    met: set[str]  # the paths that were to be passed over, and are there

    def pass_over(self, paths: set[str]) -> None:
        """Take these out, with all that was found below them."""
        self.passed_over.update(paths)
        found = paths & self.found.keys()
        folders = tuple(f"{path}/" for path in found if stat.S_ISDIR(self.found[path].st_mode))
        if folders:
            found.update(path for path in self.found if path.startswith(folders))
        for path in found:
            del self.found[path]
        self.too_large[:] = [path for path in self.too_large if not is_below(path, paths)]
        self.nested[:] = [path for path in self.nested if not is_below(path, paths)]


class Lister:
    def __init__(self, root: Path, repository: Repository | None, bare_env: Mapping[str, str]) -> None:
        """Without a repository, git is given `bare_env`, which has to name one with an empty index."""
        self._root = root
        self._prefix = repository.prefix if repository else ""
        self._env = {} if repository else {**bare_env, "GIT_WORK_TREE": str(root)}

    def status(self) -> Status:
        options = ("--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
        status = Status(set(), set(), set())
        for line in split_names(git(self._root, "status", *options, "--no-renames", "--", ".", env=self._env)):
            code = line[:2]
            path = line[3:].removeprefix(self._prefix).removesuffix("/")
            if code == "!!":
                status.ignored.add(path)
                continue
            status.unsaved.add(path)
            if code[0] not in " ?":
                status.staged.add(path)
        return status

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """None of the paths may lie behind a link."""
        if not paths:
            return set()
        names = join_names(f"./{path}" for path in paths)  # with a colon in front, a name would be an option
        output = git(self._root, "check-ignore", "-z", "--stdin", stdin=names, env=self._env, allowed=[1])
        return {name.removeprefix("./") for name in split_names(output)}

    def walk(self, passed_over: set[str]) -> Listing:
        listing = Listing({}, set(), [], [], set())
        folders = [""]
        while folders:
            self._list_folder(folders.pop(), passed_over, listing, folders)
            if len(listing.found) > MOST_FILES:
                raise TooLarge(f"the project has more than {MOST_FILES:,} files that git does not ignore")
        listing.passed_over.update(listing.too_large, listing.nested, _our_files(listing.found))
        for path in listing.passed_over:
            listing.found.pop(path, None)
        return listing

    def _list_folder(self, folder: str, passed_over: set[str], listing: Listing, folders: list[str]) -> None:
        try:
            with os.scandir(os.path.join(self._root, folder)) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            listing.passed_over.add(folder.removesuffix("/"))
            return
        if entries.pop(".git", None) and folder:
            listing.nested.append(folder.removesuffix("/"))
            return
        for name, entry in entries.items():
            path = folder + name
            if path in passed_over:
                listing.met.add(path)
                continue
            try:
                facts = entry.stat(follow_symlinks=False)
            except OSError:  # it has just gone
                continue
            listing.found[path] = facts
            if stat.S_ISREG(facts.st_mode):
                if facts.st_size > LARGEST_FILE:
                    listing.too_large.append(path)
            elif stat.S_ISDIR(facts.st_mode):
                folders.append(f"{path}/")
            elif not stat.S_ISLNK(facts.st_mode):  # a socket, a pipe or a device
                listing.passed_over.add(path)


def _our_files(found: Mapping[str, os.stat_result]) -> list[str]:
    """Temporary files that a kill has left, and the file that our output goes to, as in `progress run > night.log`."""
    ours = [path for path in found if ".progress-" in path and path.endswith(".tmp")]
    for descriptor in (1, 2):
        with suppress(OSError):
            output = os.fstat(descriptor)
            if stat.S_ISREG(output.st_mode):
                alike = (path for path, facts in found.items() if facts.st_ino == output.st_ino)
                ours += [path for path in alike if found[path].st_dev == output.st_dev]
    return ours


def is_below(path: str, others: Collection[str]) -> bool:
    """Whether the path is one of the others, or inside one."""
    while path:
        if path in others:
            return True
        path = path.rpartition("/")[0]
    return "" in others
