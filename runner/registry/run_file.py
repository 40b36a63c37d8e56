"""What a detached run needs to start again, kept where no agent can write."""

from pathlib import Path

from msgspec import Struct, field

from progressfile.runner.core.settings import Settings
from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.codec import StateFile
from progressfile.runner.registry.paths import digest, private


class SavedRun(Struct):
    token: str = ""
    cwd: str = ""
    env: dict[str, str] = field(default_factory=dict)
    settings: Settings = field(default=Settings(), name="options")
    restarts: tuple[str, ...] = ()


def run_path(entry_id: str) -> Path:
    return private() / "runs" / f"{digest(entry_id)}.json"


def run_file(entry_id: str) -> StateFile[SavedRun]:
    return StateFile(run_path(entry_id), SavedRun)


class _Service(Struct):
    env: dict[str, str] = field(default_factory=dict)


def _service_file() -> StateFile[_Service]:
    return StateFile(private() / "service.json", _Service)


def service_variables() -> dict[str, str]:
    """Those of the shell in which the service was installed. The scheduler's own PATH would lack the clients."""
    return _service_file().value.env


def save_service_variables(batch: Batch, env: dict[str, str]) -> None:
    _service_file().save(batch, _Service(env))
