"""Reading and writing a plan's record."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from progressfile.runner.core.state import Record
from progressfile.runner.registry.json_files import SCHEMA_VERSION, damaged, encode, read_state
from progressfile.runner.registry.paths import plan_folder

if TYPE_CHECKING:
    from progressfile.runner.registry.atomic_write import Batch


def record_path(plan: Path) -> Path:
    return plan_folder(plan) / "record.json"


def load_record(plan: Path) -> Record:
    path, record = record_path(plan), Record()
    for key, value in (read_state(path) or {}).items():
        blank = getattr(record, key, value)
        if not isinstance(value, type(blank)) and not (isinstance(value, float) and blank == 0):
            raise damaged(path, f'"{key}" is of the wrong type')
        setattr(record, key, value)
    return record


def save_record(batch: Batch, plan: Path, record: Record) -> None:
    kept = {key: value for key, value in vars(record).items() if value}
    batch.put(record_path(plan), encode({"schema_version": SCHEMA_VERSION, **kept}))
