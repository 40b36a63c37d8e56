"""Calling git. No other module starts it."""

import errno
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.runner.core.text import brief
from progressfile.runner.system.platform import own_session
from progressfile.runner.system.programs import run_program

# Inside a git hook, these would point us at another repository.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitError(UserError):
    pass


def git(
    cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, allowed: Iterable[int] = ()
) -> bytes:
    """What git printed. An exit code other than 0 and those `allowed` raises GitError."""
    pipes = subprocess.PIPE
    variables = _environment({"GIT_OPTIONAL_LOCKS": "0", **(env or {})})  # a mere look must not write the index
    try:
        # A session of its own, so that Ctrl-C lets it finish and it leaves no lock behind.
        with subprocess.Popen(
            ["git", *args], cwd=cwd, env=variables, stdin=pipes, stdout=pipes, stderr=pipes, **own_session()
        ) as process:
            output, errors = process.communicate(stdin)
    except OSError as error:
        raise GitError(f"git cannot start: {error}") from None
    if process.returncode and process.returncode not in allowed:
        _raise_if_disk_is_full(errors.decode(errors="replace"))
        command = next(word for word in args if not word.startswith("-") and "=" not in word)
        raise GitError(f"`git {command}` failed: {brief(errors.decode(errors='replace')[-400:], 400)}")
    return bytes(output)


def git_text(cwd: Path, *args: str, env: Mapping[str, str] | None = None, allowed: Iterable[int] = ()) -> str:
    return os.fsdecode(git(cwd, *args, env=env, allowed=allowed)).removesuffix("\n")


def git_with_programs(cwd: Path, *args: str, env: Mapping[str, str], timeout: float, tag: str = "") -> str | None:
    """For a command that runs the user's hooks or signer. Returns its last words if it fails, else None."""
    ran = run_program(["git", *args], cwd, _environment(env), timeout, tag)
    if ran.code == 0:
        return None
    if ran.code is None:
        return f"git gave no answer in {timeout:g} s\n{ran.output}"
    _raise_if_disk_is_full(ran.output)
    return ran.output


def _raise_if_disk_is_full(message: str) -> None:
    """That is no fault of the phase or of git. It pauses the run, which goes on from there when there is room."""
    for number in (errno.ENOSPC, errno.EDQUOT):
        if os.strerror(number) in message:
            raise OSError(number, os.strerror(number))


def _environment(more: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
    return {**inherited, "GIT_TERMINAL_PROMPT": "0", **more}


def split_names(output: bytes) -> list[str]:
    """What a command has printed under `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def join_names(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))


def quoted(path: str) -> bytes:
    """For the commands that read a path per line."""
    escaped = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'"' + escaped.replace(b"\n", b"\\n").replace(b"\r", b"\\r") + b'"'


def hash_files(cwd: Path, paths: list[str], *options: str, env: Mapping[str, str] | None = None) -> list[str]:
    """Store files as blobs, and return their ids."""
    if not paths:
        return []
    lines = b"".join(quoted(os.path.join(cwd, path)) + b"\n" for path in paths)
    return git(cwd, "hash-object", "-w", *options, "--stdin-paths", stdin=lines, env=env).decode().split()


def merge_texts(base: bytes, one: bytes, other: bytes, labels: tuple[str, str] | None = None) -> bytes | None:
    """Both edits of `base` in one text, or None if they are not text.

    Edits of the same lines give None too or, with `labels` for the two sides, conflict markers.
    """
    names = ("-L", labels[0], "-L", "base", "-L", labels[1]) if labels else ()
    numbers_of_conflicts = range(1, 128) if labels else ()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, data in (("one", one), ("base", base), ("other", other)):
            (folder / file).write_bytes(data)
        try:
            return git(folder, "merge-file", "--stdout", *names, "one", "base", "other", allowed=numbers_of_conflicts)
        except GitError:
            return None
