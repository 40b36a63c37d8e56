"""Reading our JSON files. Reading needs no lock, since every write is a rename."""

import json
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError


def damaged(path: Path, cause: str, line: int = 0) -> UserError:
    return UserError(f"damaged ({cause}); repair the file or move it away", file=path, line=line)


def read_json(path: Path) -> dict[str, Any] | None:
    """The object in a file, or None if there is no file."""
    try:
        data = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except json.JSONDecodeError as error:
        raise damaged(path, f"not JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"not JSON: {error}") from None
    if not isinstance(data, dict):
        raise damaged(path, "not a JSON object")
    return data


def read_state(path: Path, newest_version: int = 1) -> dict[str, Any] | None:
    data = read_json(path)
    if data is None:
        return None
    version = data.get("schema_version", 1)
    if not isinstance(version, int):
        raise damaged(path, "schema_version is not a number")
    if version > newest_version:
        raise UserError(f"schema_version {version} is newer than this program; upgrade progressfile", file=path)
    return data


def encode(data: object, indent: int | None = 2) -> bytes:
    return (json.dumps(data, indent=indent) + "\n").encode("ascii")


def stamp(*paths: Path) -> list[list[int]]:
    """A value that changes whenever one of the files does."""
    stamps = []
    for path in paths:
        try:
            facts = path.stat()
        except OSError:
            stamps.append([0])
        else:
            stamps.append([facts.st_ino, facts.st_mtime_ns, facts.st_size])
    return stamps
