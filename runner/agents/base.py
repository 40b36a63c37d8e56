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
from progressfile.runner.core.endings import AgentResult, Kind, Outcome
from progressfile.runner.core.quota import Limit, spent
from progressfile.runner.core.text import brief


class Request(NamedTuple):
    plan: Path
    inbox: Path  # the agent must be able to write here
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

    def result(self, outcome: Outcome) -> AgentResult:
        return AgentResult(
            outcome,
            conversation=self.conversation,
            limits=dict(self.limits),
            account=self.account,
            tokens=self.tokens,
            worked=self.worked,
            edited=self.edited,
            denied=tuple(self.denied),
        )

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
        if found.agent == "codex":  # only its wording is its own; many agents use Claude's
            self.account = found.agent
        message = brief(_limit_line(text, now), 200)
        if found.reset:
            self.limits[found.kind] = spent(found.reset)
        elif found.kind == "spend":
            return Outcome(Kind.BLOCKED, f"{message}; raise the spend limit")
        return Outcome(Kind.LIMIT, message)


def _limit_line(text: str, now: datetime) -> str:
    """The last line that reports the limit by itself, or else the whole text."""
    for line in reversed(text.splitlines()):
        if parse_limit(line, now):
            return line
    return text


class EventAdapter(Adapter):
    """For a client that prints a JSON object per line."""

    started = False

    @abstractmethod
    def on_event(self, event: dict[str, Any], now: datetime) -> None: ...

    def feed(self, line: str, now: datetime) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            super().feed(line, now)
            return
        if not isinstance(event, dict) or "type" not in event:
            return
        self.started = True
        # An event of a shape that we don't know must not end the night.
        with suppress(AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError):
            self.on_event(event, now)

    def without_result(self, name: str, code: int | None) -> Outcome:
        if not code:
            return Outcome(Kind.ENDED)
        if not self.started:
            return Outcome(Kind.BLOCKED, f"{name} did not start (exit {code}): {self.last_words()}")
        return Outcome(Kind.ENDED, f"{name} exited {code} without a result")
