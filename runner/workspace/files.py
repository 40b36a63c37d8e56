"""Reading and writing the project's own files. It is the only code that takes anything out of the tree."""

import errno
import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from progressfile.runner.system.platform import copy_owner, replace, sync_folder
from progressfile.runner.workspace.change import MIXED, Edit, Inseparable, Version, applied

_TEMP_NAME = ".progress-restoring.tmp"  # always the same, so that the next try takes away what a kill left
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS)


class Rewrite(NamedTuple):
    """What to make of each path, worked out before any is touched."""

    steps: dict[str, Edit]  # from what is there now
    left: dict[str, str]  # the paths that have to stay as they are, and why


def read_version(root: Path, path: str) -> Version | None:
    """A link is never followed, so nothing outside the root is read."""
    if not _has_real_parents(root, path):
        return None
    try:
        mode = os.lstat(root / path).st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISLNK(mode):
        return Version(stat.S_IFLNK, os.fsencode(os.readlink(root / path)))
    if stat.S_ISREG(mode):
        return Version(mode, (root / path).read_bytes())
    return Version(mode)


def _has_real_parents(root: Path, path: str) -> bool:
    # From the top down, so that no link on the way is followed.
    return all(not parent.is_symlink() and parent.is_dir() for parent in _parents(root, path))


def _parents(root: Path, path: str) -> list[Path]:
    return [root / parent for parent in reversed(Path(path).parents[:-1])]


def work_out(root: Path, edits: Mapping[str, Edit]) -> Rewrite:
    """Working it out again after a crash gives the steps that are still to do."""
    rewrite = Rewrite({}, {})
    for path, edit in edits.items():
        try:
            current = read_version(root, path)
            wanted = applied(edit, current)
        except Inseparable:
            if any(edit.of_files()):  # a folder that stays is not worth naming
                rewrite.left[path] = MIXED
        except PermissionError as error:
            rewrite.left[path] = _cannot(error)
        else:
            if wanted != current:
                rewrite.steps[path] = Edit(current, wanted)
    return rewrite


def carry_out(root: Path, rewrite: Rewrite) -> None:
    """A path that cannot be written joins `rewrite.left`. A fault of the disk raises."""
    steps = sorted(rewrite.steps.items())
    # What is in a folder goes before the folder does, and comes after it.
    work = [(_remove, path, edit) for path, edit in reversed(steps)] + [(_write, path, edit) for path, edit in steps]
    for action, path, edit in work:
        try:
            action(root, path, edit)
        except OSError as error:
            if error.errno in _DISK_FAULTS:
                raise
            if any(edit.of_files()):
                rewrite.left[path] = _cannot(error)
    for folder in {(root / path).parent for path, _ in steps if _has_real_parents(root, path)}:
        with suppress(PermissionError):
            sync_folder(folder)


def _cannot(error: OSError) -> str:
    return f"it cannot be written ({error.strerror})"


def _remove(root: Path, path: str, edit: Edit) -> None:
    current, wanted = edit
    if not current or (wanted and wanted.is_folder == current.is_folder):
        return
    if current.is_folder:
        (root / path).rmdir()  # this fails if it holds anything else, such as an ignored file
    else:
        (root / path).unlink()


def _write(root: Path, path: str, edit: Edit) -> None:
    wanted = edit.after
    if not wanted:
        return
    _make_parents(root, path)
    target = root / path
    if wanted.is_folder:
        if target.is_symlink():
            raise OSError(errno.EEXIST, "a link is in the way")
        target.mkdir(exist_ok=True)
        target.chmod(stat.S_IMODE(wanted.mode))
        return
    temp = target.with_name(_TEMP_NAME)
    temp.unlink(missing_ok=True)
    try:
        if wanted.is_file:
            _write_file(temp, wanted, replacing=target)
        else:
            temp.symlink_to(os.fsdecode(wanted.data))
        replace(temp, target)
    finally:
        temp.unlink(missing_ok=True)


def _make_parents(root: Path, path: str) -> None:
    for parent in _parents(root, path):
        if parent.is_symlink():
            raise OSError(errno.ENOTDIR, f"{parent.name} is a link")
        parent.mkdir(exist_ok=True)


def _write_file(temp: Path, version: Version, replacing: Path) -> None:
    old = os.lstat(replacing if os.path.lexists(replacing) else replacing.parent)
    with open(temp, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        copy_owner(file.fileno(), old)
        file.write(version.data)
        file.flush()
        temp.chmod(stat.S_IMODE(version.mode))
        os.fsync(file.fileno())
    # Python's bytecode cache goes by size and whole seconds, and would take this file for the one before.
    now = time.time()
    if stat.S_ISREG(old.st_mode) and old.st_size == len(version.data) and int(old.st_mtime) == int(now):
        os.utime(temp, (now, int(now) + 1))


def remove_if_empty(paths: Iterable[str]) -> None:
    """Take away empty folders, and empty files that nobody may write, as a sandbox leaves them."""
    for path in paths:
        with suppress(OSError):
            facts = os.lstat(path)
            if stat.S_ISDIR(facts.st_mode):
                os.rmdir(path)
            elif stat.S_ISREG(facts.st_mode) and not facts.st_size and not facts.st_mode & stat.S_IWUSR:
                os.unlink(path)
