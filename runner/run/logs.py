"""The agent's output, one bounded file per attempt."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from progressfile.runner.registry.atomic_write import make_folder
from progressfile.runner.registry.paths import plan_folder

FILE_BYTES = 8 * 1024 * 1024
FOLDER_BYTES = 200 * 1024 * 1024
FILES_KEPT = 300


def new_log(plan: Path, phase: str, now: datetime) -> Path:
    return plan_folder(plan) / "logs" / f"{now:%Y%m%dT%H%M%S%f}-{phase}.log"


def _prune(folder: Path) -> None:
    """Delete the oldest logs, to make room for one more."""
    newest_first = sorted(folder.iterdir(), reverse=True)
    total_bytes = 0
    for number, log in enumerate(newest_first, 1):
        with suppress(FileNotFoundError):  # another job is doing the same
            total_bytes += log.stat().st_size
            if number >= FILES_KEPT or total_bytes > FOLDER_BYTES:
                log.unlink()


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


class Log:
    """A log that outgrows FILE_BYTES starts again, and the part before is kept with the suffix `.1`."""

    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        _prune(path.parent)
        self._path = path
        self._open()

    def _open(self) -> None:
        self._file = open(self._path, "wb", buffering=0, opener=_open_private)  # noqa: SIM115 - open until `close`
        self._size = 0

    def write(self, data: bytes) -> None:
        if self._size > FILE_BYTES:
            self.close()
            os.replace(self._path, f"{self._path}.1")
            self._open()
        self._size += self._file.write(data) or 0

    def close(self) -> None:
        self._file.close()
