"""Following the file in which Codex records a conversation. Its stream says nothing of the quota, but this does."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from progressfile.runner.agents.base import ODD_SHAPE

_MOST_SEARCHES = 25  # each lists every day's folder, and with --ephemeral there is no file


class Rollout:
    def __init__(self, codex_home: Path, conversation: str, *, from_the_end: bool) -> None:
        self._sessions = codex_home / "sessions"
        self._conversation = conversation
        self._searches = 0
        self._path: Path | None = None
        self._offset = 0
        if from_the_end:
            self.news()

    def news(self) -> dict[str, Any]:
        """The last `rate_limits` that have been written since the call before."""
        quota = {}
        for line in self._new_lines():
            if b'"rate_limits"' not in line:
                continue
            with suppress(*ODD_SHAPE):
                found = json.loads(line)["payload"]["rate_limits"]
                if found.get("limit_id") in (None, "codex"):  # the others are for one model
                    quota = found
        return quota

    def _new_lines(self) -> list[bytes]:
        if not self._path and self._searches < _MOST_SEARCHES:
            self._searches += 1
            found = self._sessions.glob("*/*/*/rollout-*.jsonl")
            self._path = next((path for path in found if path.stem.endswith(self._conversation)), None)
        if not self._path:
            return []
        try:
            with open(self._path, "rb") as file:
                file.seek(self._offset)
                whole_lines, _, _ = file.read().rpartition(b"\n")
        except OSError:
            return []
        self._offset += len(whole_lines)
        return whole_lines.splitlines()
