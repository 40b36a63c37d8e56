"""A phase's change: each path as the phase found it, and as it left it."""

import re
import stat
from dataclasses import dataclass, field
from typing import NamedTuple

from progressfile.runner.workspace.git import merge_texts
from progressfile.runner.workspace.repository import Blob

_CONFLICT = re.compile(rb"^<{7} .*?^={7}\r?$.*?^>{7} ", re.M | re.S)

EVERYTHING = "."  # as a path that is left: we do not know all that the phase has changed

# Why a path is neither committed nor set aside.
MIXED = "it holds changes of yours too"
NESTED = "it is a submodule or a repository of its own"
TOO_LARGE = "it is too large for a snapshot"
WAS_IGNORED = "it seems to be a file that git ignored, under a new name"
COMMITTED_SINCE = "you have committed it"
PULLED = "it came with commits that the agent has pulled or merged"
CAME_BACK = "it is work that an earlier agent had taken out of the tree"
AFTER_CRASH = "it changed after the run had died, so it counts as yours"
UNKNOWN = "git no longer has its earlier content"


class Version(NamedTuple):
    """A file, a link or a folder. None stands for a path at which there is nothing."""

    mode: int
    data: bytes = b""  # the content, or a link's target

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Edit(NamedTuple):
    before: Version | None
    after: Version | None

    def reversed(self) -> "Edit":
        return Edit(self.after, self.before)

    def of_files(self) -> "Edit":
        """As git sees it, to which a folder is nothing."""
        return Edit(*(None if version and version.is_folder else version for version in self))


class Inseparable(Exception):
    """Two edits touch the same part of a file."""


@dataclass
class Change:
    root: str = ""
    prefix: str = ""  # from the repository's top to the root
    start: str = ""  # HEAD when the first attempt began
    last_attempt: str = ""
    edits: dict[str, Edit] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)  # the paths that we must leave as they are, and why
    staged_by_owner: set[str] = field(default_factory=set)
    staged_by_agent: set[str] = field(default_factory=set)
    staged_over: dict[str, Blob | None] = field(default_factory=dict)  # the owner's staged files that it replaced
    committed: dict[str, tuple[Blob | None, Blob | None]] = field(default_factory=dict)  # by its agents, from the top
    pulled: set[str] = field(default_factory=set)  # the committed paths that came with a pull or a merge
    # What its agents have done to work that was there before.
    discarded: set[str] = field(default_factory=set)
    owners_committed: set[str] = field(default_factory=set)
    dropped_commit: str = ""

    def files(self) -> dict[str, Edit]:
        """The edits that are not only of a folder."""
        edits = {path: edit.of_files() for path, edit in sorted(self.edits.items())}
        return {path: edit for path, edit in edits.items() if edit.before != edit.after}

    def add(self, path: str, edit: Edit) -> None:
        """Take in a later edit. What happened to the path between the two is the owner's, and stays out."""
        before = edit.before
        if self.left.get(path) == AFTER_CRASH:  # from here on it is like any file that the owner has changed
            del self.left[path]
        if earlier := self.edits.pop(path, None):
            try:
                before = applied(earlier.reversed(), edit.before)
            except Inseparable:
                before = earlier.before
                self.left[path] = MIXED
        if before != edit.after:
            self.edits[path] = Edit(before, edit.after)

    def add_commits(self, differences: dict[str, tuple[Blob | None, Blob | None]]) -> None:
        for path, (old, new) in differences.items():
            earlier = self.committed.get(path)
            goes_on = earlier is not None and earlier[1] == old
            self.committed[path] = (earlier[0] if earlier and goes_on else old, new)

    def file_with_conflict_markers(self) -> str:
        for path, (before, after) in self.files().items():
            if after and _has_markers(after.data) and not (before and _has_markers(before.data)):
                return path
        return ""


def _has_markers(data: bytes) -> bool:
    first = data.find(b"\n<<<<<<< ") + 1  # without one, the search starts at the first line
    start = 0 if data.startswith(b"<<<<<<< ") else first
    is_example = data.count(b"```", 0, start) % 2 == 1  # inside a document's code fence
    return not is_example and _CONFLICT.match(data, start) is not None


def applied(edit: Edit, current: Version | None) -> Version | None:
    """What a path holds once the edit is made, keeping what else has been done to it. Raises Inseparable."""
    before, after = edit
    if current in (before, after):
        return after
    if not (before and after and current and before.is_file and after.is_file and current.is_file):
        raise Inseparable
    mode = current.mode if before.mode == after.mode else after.mode
    if before.data == after.data:
        return Version(mode, current.data)
    if current.data in (before.data, after.data):
        return Version(mode, after.data)
    data = merge_texts(before.data, current.data, after.data)
    if data is None:
        raise Inseparable
    return Version(mode, data)
