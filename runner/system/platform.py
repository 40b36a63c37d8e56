"""All that differs between Linux, macOS and Windows, apart from their schedulers."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

# -P keeps the current directory, which is the user's project, off the import path.
SELF = (sys.executable, "-P", "-m", "progressfile.runner")
# What a shell answers when the command cannot be found or run.
CANNOT_START = (9009,) if sys.platform == "win32" else (126, 127)


def replace(source: Path, target: Path) -> None:
    """Rename over the target. Windows refuses for as long as a scanner or an editor has it open."""
    if sys.platform == "win32":
        for _ in range(40):
            try:
                os.replace(source, target)
                return
            except PermissionError:
                time.sleep(0.05)
    os.replace(source, target)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def copy_owner(descriptor: int, original: os.stat_result) -> None:
    if sys.platform != "win32":
        with suppress(PermissionError):  # only root may give a file away
            os.fchown(descriptor, original.st_uid, original.st_gid)


def own_session() -> dict[str, Any]:
    """Popen arguments for a child that the terminal's Ctrl-C and hang-up do not reach."""
    if sys.platform == "win32":
        import subprocess  # hooks load this module, and must start quickly

        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def process_group(pid: int) -> int | None:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.getpgid(pid)
    return None


def launcher(variables: Mapping[str, str]) -> tuple[str, str]:
    """The name and text of a script that runs this very installation as `progress`, with these variables."""
    if sys.platform == "win32":
        python, *args = SELF
        # A batch file cannot hold every text. Only a title would have these characters, and it is only shown.
        safe = {name: value.replace("%", "%%").replace('"', "'") for name, value in variables.items()}
        settings = "".join(f'@set "{name}={value}"\r\n' for name, value in safe.items())
        return "progress.cmd", f'@setlocal\r\n{settings}@"{python}" {" ".join(args)} %*\r\n'
    import shlex  # hooks load this module, and must start quickly

    settings = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return "progress", f'#!/bin/sh\n{settings}exec {shlex.join(SELF)} "$@"\n'


def print_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
