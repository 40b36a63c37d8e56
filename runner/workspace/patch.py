"""A change as a patch that `git apply` takes."""

import os
import stat
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from progressfile.runner.workspace.change import Change, Version
from progressfile.runner.workspace.git import git, quoted
from progressfile.runner.workspace.unfit_files import looks_secret


def git_mode(version: Version) -> str:
    if not version.is_file:
        return "120000"
    return "100755" if version.mode & stat.S_IXUSR else "100644"


def without_secrets(change: Change) -> tuple[Change, list[str]]:
    """For showing it to others. Also gives the files that are left out."""
    secrets = [path for path, edit in change.files().items() if any(one and looks_secret(path, one) for one in edit)]
    return replace(change, edits={path: edit for path, edit in change.edits.items() if path not in secrets}), secrets


def render(change: Change, *, summary: bool, binary: bool = True) -> bytes:
    # Paths start at the repository's top, since `git apply` passes over any other without a word.
    edits = {change.prefix + path: edit for path, edit in change.files().items()}
    before = _import_commands("before", {path: edit.before for path, edit in edits.items()})
    after = _import_commands("after", {path: edit.after for path, edit in edits.items()})
    form = ["--stat=120", "--summary"] if summary else ["--patch"]
    if binary and not summary:
        form.append("--binary")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"GIT_DIR": name, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        git(folder, "init", "--bare", "--template=", env=env)
        git(folder, "fast-import", "--quiet", stdin=before + after, env=env)
        return git(folder, "-c", "core.quotePath=false", "diff-tree", "-r", *form, "before", "after", env=env)


def _import_commands(branch: str, versions: Mapping[str, Version | None]) -> bytes:
    parts = [f"commit refs/heads/{branch}\ncommitter progress <> 0 +0000\ndata 0\n".encode()]
    for path, version in versions.items():
        if version:
            parts.append(b"M %s inline %s\n" % (git_mode(version).encode(), quoted(path)))
            parts.append(b"data %d\n%s\n" % (len(version.data), version.data))
    return b"".join(parts)
