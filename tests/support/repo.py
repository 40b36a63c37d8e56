"""A git repository in the scratch project, and the files in it."""

import os
import stat
import subprocess
from pathlib import Path


def git(*args, cwd=None, check=True, stdin=None):
    done = subprocess.run(["git", *map(str, args)], cwd=cwd, check=check, capture_output=True, input=stdin)
    return os.fsdecode(done.stdout)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def init_repository(files=None):
    """Commit all that the current directory holds, on the branch `work`. There is a `main` too."""
    write(files or {})
    git("init", "--initial-branch=main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    git("config", "gc.auto", "0")
    git("add", "--all")
    git("commit", "--allow-empty", "--message=start")
    git("switch", "--create", "work")


def hook(name, script):
    path = Path(".git/hooks", name)
    write({path: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)


def subjects(branch="HEAD"):
    """Oldest first, without the first."""
    return git("log", "--reverse", "--format=%s", branch).splitlines()[1:]


def committed(commit="HEAD"):
    return set(git("show", "--name-only", "--no-renames", "--format=", "-z", commit).split("\0")) - {""}


def dirty(cwd=None):
    return sorted(git("status", "--porcelain", "--untracked-files=all", cwd=cwd).splitlines())


def tree_of(root, without=("PROGRESS.md",)):
    """Every path with its mode and its bytes, or with its target."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + files if name not in without):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None if path.is_dir() else path.read_bytes()
            found[path.relative_to(root).as_posix()] = (oct(mode), content)
    return found
