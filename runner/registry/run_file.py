"""The saved options of detached runs, kept where no agent can write."""

from pathlib import Path
from typing import Any

from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.json_files import SCHEMA_VERSION, encode, read_state
from progressfile.runner.registry.paths import digest, private


def run_path(session: str) -> Path:
    return private() / "runs" / f"{digest(session)}.json"


def load_run(session: str) -> dict[str, Any] | None:
    return read_state(run_path(session))


def save_run(batch: Batch, session: str, saved: dict[str, Any]) -> None:
    batch.put(run_path(session), encode({"schema_version": SCHEMA_VERSION, **saved}))
