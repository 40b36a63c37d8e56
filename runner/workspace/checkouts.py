"""The other worktrees of a git repository. It reads git's files, since starting git would slow every call."""

import os
from contextlib import suppress
from pathlib import Path


def same_file_in_other_checkouts(path: Path) -> list[Path]:
    path = Path(os.path.realpath(path))
    top = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    if top is None:
        return []
    return [checkout / path.relative_to(top) for checkout in _checkouts(top) if checkout != top]


def _checkouts(top: Path) -> list[Path]:
    checkouts = []
    with suppress(OSError):
        common = top / ".git"
        if common.is_file():
            common = _follow(_follow(common) / "commondir")
        checkouts.append(common.parent)
        for link in common.glob("worktrees/*/gitdir"):
            checkouts.append(_follow(link).parent)
    return checkouts


def _follow(link: Path) -> Path:
    """The path that one of git's one-line files names."""
    named = os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(link.parent / named))
