"""Reading our JSON files. Reading needs no lock, since every write is a rename."""

import json
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError

SCHEMA_VERSION = 1


def damaged(path: Path, cause: str, line: int = 0) -> UserError:
    return UserError(f"damaged ({cause}); repair the file or move it away", file=path, line=line)


def read_json(path: Path) -> dict[str, Any] | None:
    """The object in a file, or None if there is no file."""
    try:
        data = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"not JSON: {getattr(error, 'msg', error)}", getattr(error, "lineno", 0)) from None
    if not isinstance(data, dict):
        raise damaged(path, "not a JSON object")
    return data


def read_state(path: Path) -> dict[str, Any] | None:
    data = read_json(path)
    version = (data or {}).get("schema_version", SCHEMA_VERSION)
    if not isinstance(version, int):
        raise damaged(path, "schema_version is not a number")
    if version > SCHEMA_VERSION:
        raise UserError(f"schema_version {version} is newer than this program; upgrade progressfile", file=path)
    return data


def encode(data: object) -> bytes:
    return (json.dumps(data, indent=2) + "\n").encode("ascii")
