"""Between our JSON files and typed values. The types are the only description of each format."""

from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from progressfile.runner.registry.atomic_write import Batch
from progressfile.runner.registry.json_files import damaged, encode, read_state

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)


def convert(data: object, shape: type[T], path: Path, part: str = "") -> T:
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise damaged(path, f"{part}: {error}" if part else str(error)) from None


class StateFile(Generic[S]):
    """One file, read now and perhaps written back later. Keys that we don't know survive."""

    version = 1
    indent: int | None = 2

    def __init__(self, path: Path, shape: type[S]) -> None:
        self.path = path
        data = read_state(path, self.version)
        self.exists = data is not None
        self._is_old = data is not None and data.get("schema_version", 1) < self.version
        if data is not None and self._is_old:
            data = self.migrate(data)
        self.value = convert(data or {}, shape, path)
        known = {"schema_version", *shape.__struct_encode_fields__}
        self._unknown = {key: value for key, value in (data or {}).items() if key not in known}

    def migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        """An older version's content, in the form of the present one."""
        return data

    def save(self, batch: Batch, value: S) -> None:
        if value != self.value or self._is_old:
            data = {"schema_version": self.version, **msgspec.to_builtins(value), **self._unknown}
            batch.put(self.path, encode(data, self.indent))
