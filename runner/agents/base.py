"""What every adapter is given, and what it gives back."""

import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from progressfile.parsers.limit_messages import parse_limit
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.quota import Limit, spent
from progressfile.runner.core.text import brief


class Request(NamedTuple):
    plan: Path
    reports: Path  # the agent must be able to write here
    conversation: str = ""
    checks: Sequence[str] = ()
    allow: Sequence[str] = ()
    extra: Sequence[str] = ()
    allow_overage: bool = False


class Adapter(ABC):
    """Serves one attempt. Its attributes say what the stream has shown so far."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.conversation = ""
        self.activity = ""
        self.limits: dict[str, Limit] = {}  # by type
        self.account = ""  # whose limit it met, if the message says so
        self.tokens = 0
        self.worked = False  # a request got through
        self.edited = False
        self.denied: list[str] = []
        self.finished = False  # its last event has come
        self.abort: Outcome | None = None  # why it must be ended at once
        self._last_lines: deque[str] = deque(maxlen=5)

    @abstractmethod
    def command(self) -> str | list[str]: ...

    @abstractmethod
    def outcome(self, code: int | None, now: datetime) -> Outcome: ...

    def feed(self, line: str, now: datetime) -> None:
        if line.strip():
            self._last_lines.append(line.strip()[-1000:])

    def last_words(self) -> str:
        return brief(" ".join(self._last_lines)[-400:], 400)

    def limit_in(self, text: str, now: datetime) -> Outcome | None:
        """The outcome, if this error text reports a usage limit."""
        found = parse_limit(text, now)
        if not found:
            return None
        self.account = found.agent if found.agent == "codex" else ""
        message = brief(next((line for line in reversed(text.splitlines()) if parse_limit(line, now)), text), 200)
        if found.reset:
            self.limits[found.kind] = spent(found.reset)
        elif found.kind == "spend":
            return Outcome(Kind.BLOCKED, f"{message}; raise the spend limit")
        return Outcome(Kind.LIMIT, message)


class EventAdapter(Adapter):
    """For a client that prints a JSON object per line."""

    started = False

    @abstractmethod
    def on_event(self, event: dict[str, Any], now: datetime) -> None: ...

    def feed(self, line: str, now: datetime) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return super().feed(line, now)
        # An event of a shape that we don't know must not end the night.
        with suppress(AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError):
            self.started |= "type" in event.keys()  # noqa: SIM118 - only an object has keys
            self.on_event(event, now)
        return None

    def without_result(self, name: str, code: int | None) -> Outcome:
        if not self.started and code:
            return Outcome(Kind.BLOCKED, f"{name} did not start (exit {code}): {self.last_words()}")
        return Outcome(Kind.ENDED, f"{name} exited {code} without a result" if code else "")
