"""Changes on disk: one zip file each, which needs neither git nor the snapshots."""

import io
import json
import stat
import zipfile
from collections.abc import Collection
from pathlib import Path

from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.json_files import damaged
from progressfile.runner.registry.paths import plan_folder
from progressfile.runner.workspace.change import Change, Edit, Version
from progressfile.runner.workspace.repository import Blob

CHANGES_KEPT = 300
FOLDER_BYTES = 500 * 1000**2
_INDEX = "change.json"


def changes_folder(plan: Path) -> Path:
    return plan_folder(plan) / "changes"


def _path(plan: Path, name: str) -> Path:
    return changes_folder(plan) / f"{Path(name).name}.zip"


def save_change(plan: Path, name: str, change: Change) -> None:
    """When this returns, the change is safely on disk."""
    buffer = io.BytesIO()
    modes = {}
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, (path, edit) in enumerate(change.edits.items()):
            modes[path] = [version.mode if version else None for version in edit]
            for side, version in zip(Edit._fields, edit, strict=True):
                if version:
                    archive.writestr(f"{number}.{side}", version.data)
        index = vars(change) | {"schema_version": 1, "edits": modes}
        archive.writestr(_INDEX, json.dumps(index, default=sorted))
    batch = Batch()
    batch.put(_path(plan, name), buffer.getvalue())
    batch.commit()


def delete_change(plan: Path, name: str) -> None:
    _path(plan, name).unlink(missing_ok=True)


def load_change(plan: Path, name: str, *, with_edits: bool = True) -> Change | None:
    path = _path(plan, name)
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, with_edits=with_edits)
    except FileNotFoundError:
        return None
    except (zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
        raise damaged(path, str(error)) from None


def changed_files(plan: Path, name: str) -> list[str]:
    """Without reading their contents. Empty if the change is gone or damaged."""
    try:
        with zipfile.ZipFile(_path(plan, name)) as archive:
            modes = json.loads(archive.read(_INDEX))["edits"]
        return sorted(path for path, both in modes.items() if any(mode and not stat.S_ISDIR(mode) for mode in both))
    except (FileNotFoundError, zipfile.BadZipFile, LookupError, TypeError, ValueError):
        return []


def _read(archive: zipfile.ZipFile, *, with_edits: bool) -> Change:
    index = json.loads(archive.read(_INDEX))
    if index["schema_version"] != 1:
        raise ValueError("it is newer than this program")
    change = Change(index["root"], index["prefix"], index["start"], index["last_attempt"], left=index["left"])
    change.staged_by_owner = set(index["staged_by_owner"])
    change.staged_by_agent = set(index["staged_by_agent"])
    change.staged_over = {path: Blob(*blob) if blob else None for path, blob in index["staged_over"].items()}
    change.pulled = set(index["pulled"])
    change.discarded = set(index["discarded"])
    change.owners_committed = set(index["owners_committed"])
    change.dropped_commit = index["dropped_commit"]
    for path, (old, new) in index["committed"].items():
        change.committed[path] = (Blob(*old) if old else None, Blob(*new) if new else None)
    if not with_edits:
        return change
    for number, (path, modes) in enumerate(index["edits"].items()):
        if {"", ".", "..", ".git"} & set(path.split("/")):
            raise ValueError(f"{path} is not in the project")
        before, after = (
            None if mode is None else Version(mode, archive.read(f"{number}.{side}"))
            for side, mode in zip(Edit._fields, modes, strict=True)
        )
        change.edits[path] = Edit(before, after)
    return change


def prune_changes(plan: Path, keep: Collection[str]) -> None:
    """Delete the oldest, apart from those to `keep`. Their names begin with the time."""
    others = [path for path in changes_folder(plan).glob("*.zip") if path.stem not in keep]
    total = 0
    for number, path in enumerate(sorted(others, reverse=True), 1):
        total += path.stat().st_size
        if number > CHANGES_KEPT or total > FOLDER_BYTES:
            path.unlink()
