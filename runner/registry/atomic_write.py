"""The one write path: lock, temp file, fsync, rename, fsync the folder."""

import errno
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from progressfile.parsers.errors import UserError
from progressfile.runner.registry.paths import state
from progressfile.runner.system.platform import copy_owner, replace, sync_folder

LOCK_SECONDS = 15.0
_FIXES = {
    errno.ENOSPC: "free some space and try again",
    errno.EDQUOT: "free some space and try again",
    errno.EROFS: "make it writable (in a sandbox, `progress doctor` says how)",
    errno.EACCES: "check its permissions",
    errno.EPERM: "check its permissions",
}


class Changed(Exception):
    """Someone saved the file after we had read it."""


def explain(error: OSError, path: object = "", doing: str = "") -> UserError:
    fix = _FIXES.get(error.errno or 0, "put that right and try again")
    cause = error.strerror or error
    file = path or error.filename or ""
    return UserError(f"{doing}{cause}; {fix}", file=file)


def make_folder(folder: Path) -> None:
    # `mkdir(parents=True)` would give the private mode only to the last folder.
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def file_lock(path: Path) -> FileLock:
    make_folder(path.parent)
    return FileLock(path, mode=0o600)


class Batch:
    """Files that change together. All are staged before any is renamed, so a full disk changes none."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[bytes, int]] = {}  # content and mode
        self._expected: dict[Path, bytes | None] = {}
        self._removals: list[Path] = []

    def put(self, path: Path, data: bytes, mode: int = 0o600) -> None:
        """`mode` is for a new file; an existing one keeps its own."""
        self._files[Path(os.path.realpath(path))] = data, mode
        self._removals = [other for other in self._removals if other != path]

    def put_if_unchanged(self, path: Path, data: bytes, read: bytes | None, mode: int = 0o666) -> None:
        """For a file that people edit too. `read` is what we saw there: None for no file."""
        self.put(path, data, mode)
        self._expected[Path(os.path.realpath(path))] = read

    def remove(self, path: Path) -> None:
        self._removals.append(path)

    def commit(self) -> None:
        temps = {path: _temp(path) for path in self._files}
        path = Path()  # every loop below sets it, so that an error names the file that failed
        try:
            for path, (data, mode) in self._files.items():
                _stage(path, temps[path], data, mode)
            for path, read in self._expected.items():
                if read_if_exists(path) != read:
                    raise Changed(path)
            for path in self._files:
                replace(temps[path], path)
                del temps[path]
            for path in self._removals:
                path.unlink(missing_ok=True)
            folders = {file.parent for file in self._files}
            for path in folders:
                sync_folder(path)
        except OSError as error:
            raise explain(error, path, "cannot write: ") from None
        finally:
            for temp in temps.values():
                with suppress(OSError):
                    temp.unlink()


def read_if_exists(path: Path) -> bytes | None:
    if not path.exists():
        return None
    return path.read_bytes()


def _temp(path: Path) -> Path:
    # Always the same name, so that the next write removes a temp file that a killed process left behind.
    checksum = zlib.crc32(os.fsencode(path.name))
    return path.with_name(f".progress-{checksum:08x}.tmp")


def _stage(path: Path, temp: Path, data: bytes, mode: int) -> None:
    """Write the temp file, with the owner and mode of the file that it will replace."""
    make_folder(path.parent)
    original = None
    if path.exists():
        original = path.stat()
        # A rename would replace even a read-only file. The mode is checked too, since root may write anything.
        writable = original.st_mode & 0o222 and os.access(path, os.W_OK)
        if not writable:
            raise PermissionError(errno.EACCES, "the file is read-only")
        mode = 0o600  # private until it has the original's owner and mode

    temp.unlink(missing_ok=True)
    with open(temp, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if original:
            copy_owner(file.fileno(), original)
            os.chmod(temp, stat.S_IMODE(original.st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def locked(seconds: float | None = None) -> Iterator[Batch]:
    """Hold the lock, and write the batch when the block ends. What was read before the block may be out of date."""
    path = state() / "progress.lock"
    if seconds is None:
        seconds = LOCK_SECONDS
    try:
        lock = file_lock(path)
        lock.acquire(timeout=seconds, poll_interval=0.005)  # slower polling is unfair to some waiters
    except Timeout:
        message = f"another progress command has held this lock for {seconds:g} s; end it, or try again"
        raise UserError(message, file=path) from None
    except OSError as error:
        raise explain(error, path.parent, "cannot write: ") from None
    try:
        batch = Batch()
        yield batch
        batch.commit()
    finally:
        lock.release()
