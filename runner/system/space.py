"""Noticing a full disk, which is no phase's fault."""

import errno
import tempfile
from pathlib import Path

_PROBE = bytes(64 * 1024)


def lack_of_space(project: Path) -> str:
    """What the owner must do, if there is no room in the project or in the temp folder."""
    for folder in (tempfile.gettempdir(), project):
        # Only a write shows a quota, or a disk that has run out of inodes.
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(_PROBE)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return f"{folder} is full; make room there"
    return ""
