"""The accounts that are in trouble. All runs share this, as they share the limits."""

from pathlib import Path

from msgspec import Struct, field

from progressfile.runner.core.record import Backoff
from progressfile.runner.registry.codec import StateFile
from progressfile.runner.registry.paths import state


class Backoffs(Struct):
    agents: dict[str, Backoff] = field(default_factory=dict)


def backoff_path() -> Path:
    return state() / "backoffs.json"


def backoff_file() -> StateFile[Backoffs]:
    return StateFile(backoff_path(), Backoffs)
