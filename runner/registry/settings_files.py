"""The project's progress.toml, which counts only as approved, and the user's config.toml."""

import os
import tomllib
from datetime import datetime
from pathlib import Path

from msgspec import Struct, field

from progressfile.parsers.errors import UserError
from progressfile.runner.core.options import Values, checked_values
from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.codec import StateFile
from progressfile.runner.registry.paths import digest, private

PROJECT_FILE = "progress.toml"


class _Approved(Struct):
    values: Values = field(default_factory=dict)


def user_file() -> Path:
    return private() / "config.toml"


def users_values(now: datetime) -> Values:
    return _read(user_file(), now, is_project=False)


def projects_values(directory: Path, now: datetime) -> Values:
    """As the file has them now, approved or not."""
    return _read(directory / PROJECT_FILE, now, is_project=True)


def _read(path: Path, now: datetime, *, is_project: bool) -> Values:
    try:
        return checked_values(tomllib.loads(path.read_text("utf-8-sig")), now, is_project=is_project)
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise UserError("this is not UTF-8; save it as that", file=path) from None
    except tomllib.TOMLDecodeError as error:
        message = f"this is not TOML: {error}; write each setting once, as in verify = 'pytest -q'"
        raise UserError(message, file=path) from None
    except UserError as error:
        raise UserError(error.message, file=path) from None


def _approval_file(directory: Path) -> StateFile[_Approved]:
    return StateFile(private() / "trust" / f"settings-{digest(os.path.realpath(directory))}.json", _Approved)


def approved_values(directory: Path) -> Values:
    return _approval_file(directory).value.values


def approve_values(batch: Batch, directory: Path, values: Values) -> None:
    _approval_file(directory).save(batch, _Approved(values))
