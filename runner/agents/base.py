"""What every adapter is given, and what it gives back."""

import json
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from progressfile.parsers.limit_messages import parse_limit
from progressfile.runner.core.endings import AccountFacts, AgentResult, Kind, Outcome
from progressfile.runner.core.quota import Limit, spent
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import brief

_BAD_USAGE = re.compile(r"error: (?:unknown option|option '|unexpected argument|invalid value)|try '--help'")
# What reading a client's JSON may raise. A shape that we don't know must not end the night.
ODD_SHAPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError)
NO_CREDIT = "the account has no credit; add some"
UNKNOWN_MODEL = "the model is unknown; name another, as in `progress run --agent CLIENT:MODEL`"


def ending_of(message: str) -> str:
    """A question, or an error, comes last."""
    if len(message) > 600:
        message = "…" + message[-599:]
    return brief(message, 600)


class Request(NamedTuple):
    settings: Settings
    plan: Path
    directory: Path  # the owner's
    root: Path  # where the agent works: there, or in a worktree
    env: Mapping[str, str]
    our_folders: Sequence[Path]  # which no agent may write
    # Only for an attempt:
    inbox: Path = Path()  # the agent must be able to write here
    conversation: str = ""
    tokens_counted: int = 0  # for that conversation, by earlier attempts
    checks: Sequence[str] = ()


class Adapter(ABC):
    """Serves one attempt. Its attributes say what the stream has shown so far."""

    default_variables: Mapping[str, str] = {}
    may_drop_variables = False  # on their way to the agent's commands

    def __init__(self, request: Request) -> None:
        self.request = request
        self.conversation = ""
        self.activity = ""
        self.limits: dict[str, Limit] = {}  # by type
        self.limit_owner = ""  # whose limit it met, if the message says so
        self.model = ""
        self.fell_back_to = ""
        self.tokens = 0
        self.worked: bool | None = None  # whether a request got through; None if we cannot tell
        self.edited = False
        self.denied: list[str] = []
        self.allowing_would_help = False
        self.owes_first_event = False
        self.finished = False  # the last event of its turn has come
        self.has_background_tasks = False
        self.abort: Outcome | None = None  # why it must be ended at once
        self._last_lines: deque[str] = deque(maxlen=10)

    def account(self) -> AccountFacts:
        return AccountFacts()

    def may_run(self) -> str:
        """For the summary and the brief. Empty if we cannot know."""
        return ""

    def remarks(self) -> dict[str, str]:
        """More lines for the summary."""
        return {}

    def litter(self) -> list[Path]:
        """Where the client may leave an empty file or folder in the project. A folder comes after what is in it."""
        return []

    def look_around(self, now: datetime) -> None:  # noqa: B027 - most clients say all in their stream
        """Called every moment while the agent works, and once after it."""

    @abstractmethod
    def command(self) -> str | list[str]: ...

    @abstractmethod
    def outcome(self, code: int | None, now: datetime) -> Outcome: ...

    def result(self, outcome: Outcome) -> AgentResult:
        return AgentResult(
            outcome,
            conversation=self.conversation,
            limits=dict(self.limits),
            account=self.limit_owner,
            model=self.model,
            fell_back_to=self.fell_back_to,
            tokens=self.tokens,
            worked=self.worked,
            edited=self.edited,
            denied=tuple(self.denied),
            allowing_would_help=self.allowing_would_help,
        )

    def feed(self, line: str, now: datetime) -> None:
        if line.strip():
            self._last_lines.append(line.strip()[-1000:])

    def last_words(self) -> str:
        return ending_of(" ".join(self._last_lines))

    def limit_in(self, text: str, now: datetime) -> Outcome | None:
        """The outcome, if this error text reports a usage limit."""
        found = parse_limit(text, now)
        if not found:
            return None
        if found.agent != "claude":  # many agents use Claude's wording
            self.limit_owner = found.agent
        message = brief(_limit_line(text, now), 200)
        if found.reset:
            self.limits[found.kind] = spent(self._exact(found.reset))
        elif found.kind == "spend":
            return Outcome(Kind.BLOCKED, message, "the account has reached its spend limit; raise it")
        return Outcome(Kind.LIMIT, message)

    def _exact(self, reset: datetime) -> datetime:
        """A message cuts the seconds off, but the client may have given them elsewhere."""
        known = (limit.reset for limit in self.limits.values())
        return next((exact for exact in known if 0 <= (exact - reset).total_seconds() < 60), reset)


def _limit_line(text: str, now: datetime) -> str:
    """The last line that reports the limit by itself, or else the whole text."""
    for line in reversed(text.splitlines()):
        if parse_limit(line, now):
            return line
    return text


class EventAdapter(Adapter):
    """For a client that prints a JSON object per line."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.worked = False
        self.owes_first_event = True
        self.last_message = ""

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
        self.owes_first_event = False
        with suppress(*ODD_SHAPE):
            self.on_event(event, now)

    def ended(self) -> Outcome:
        return Outcome(Kind.ENDED, ending_of(self.last_message))

    def without_result(self, code: int | None) -> Outcome:
        if not code:
            return self.ended()
        if self.owes_first_event and _BAD_USAGE.search(self.last_words()):
            return Outcome(Kind.BLOCKED, self.last_words(), "the client refuses its arguments; correct or update it")
        return Outcome(Kind.ERROR, f"exit {code} {self.last_words()}".strip())
