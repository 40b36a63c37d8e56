"""Reading and writing a plan's record."""

from pathlib import Path
from typing import Any

from msgspec import to_builtins

from progressfile.runner.core.record import Backoff, Record
from progressfile.runner.registry.codec import StateFile, convert
from progressfile.runner.registry.migrations import RecordV1, record_from_v1
from progressfile.runner.registry.paths import record_path


class RecordFile(StateFile[Record]):
    version = 2
    indent = None  # it grows with the plan, and Python indents JSON slowly

    def __init__(self, plan: Path, reading: str = "") -> None:
        """`reading` is the entry's, which a version 1 record does not name."""
        self._reading = reading
        self.old_backoff: Backoff | None = None
        super().__init__(record_path(plan), Record)

    def migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        old = convert(data, RecordV1, self.path)
        if old.trouble_seconds:
            self.old_backoff = Backoff(old.retry_at, old.trouble_seconds)
        unknown = {key: value for key, value in data.items() if key not in RecordV1.__struct_fields__}
        return unknown | dict(to_builtins(record_from_v1(old, self._reading)))


def load_record(plan: Path) -> Record:
    return RecordFile(plan).value
