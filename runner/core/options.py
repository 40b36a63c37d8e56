"""`run`'s options as people give them: as flags, or under the same names in a settings file."""

from collections.abc import Callable
from datetime import datetime
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import fields

from progressfile.parsers.agent_names import parse_agent
from progressfile.parsers.errors import UserError
from progressfile.parsers.times import parse_duration, parse_time

Values = dict[str, Any]  # by key, as in a file
MOST_JOBS = 16
# These spend money, widen permissions or choose the agent's command.
ONLY_THE_OWNERS = ("agent-cmd", "allow", "no-sandbox", "allow-overage", "allow-api-key", "take-over")
_WHO_WORKS = {"agent", "agent-cmd"}  # they answer one question, so they are overruled together


class Options(Struct, kw_only=True, rename="kebab"):
    agent: tuple[str, ...] = ("claude",)
    agent_cmd: str = ""
    jobs: Annotated[int, Meta(ge=1, le=MOST_JOBS)] = 1
    verify: str | None = None
    verify_at: Literal["each", "end"] | None = None
    protect: tuple[str, ...] = ()
    review: str = ""
    attempts: Annotated[int, Meta(ge=1)] = 3
    on_failure: Literal["continue", "stop"] | None = None
    commit: bool = False
    worktree: bool = False
    setup: str = ""
    start: str | None = None
    until: str | None = None
    free_at: str | None = None
    reserve: Annotated[float, Meta(ge=0, le=99)] | None = None
    margin: str = "15s"
    timeout: str = "2h"
    allow: tuple[str, ...] = ()
    no_sandbox: bool = False
    allow_overage: bool = False
    allow_api_key: bool = False
    detach: bool = False
    notify: str = ""
    notify_url: tuple[str, ...] = ()
    section: str | None = None
    by: Literal["auto", "heading", "box"] | None = None
    take_over: bool = False  # for `tick`, so it has no flag


KEYS = {field.encode_name: field for field in fields(Options)}
_EXAMPLES = {
    "jobs": f"3 (from 1 to {MOST_JOBS})",
    "attempts": "3",
    "agent": '["claude", "codex"]',
    "review": '"claude"',
    "reserve": "10 (from 0 to 99)",
    "verify-at": '"each" or "end"',
    "on-failure": '"continue" or "stop"',
    "by": '"auto", "heading" or "box"',
    **dict.fromkeys(("start", "until", "free-at"), '"7:00"'),
    **dict.fromkeys(("margin", "timeout"), '"90m"'),
}


def checked_values(data: Values, now: datetime, *, is_project: bool) -> Values:
    """A file's values, with each list as a list. Raises UserError, which names the key and the fix."""
    values = {}
    for key, value in data.items():
        if key not in KEYS:
            raise UserError(f'"{key[:60]}" is no setting; {_what_was_meant(key, value)}')
        if is_project and key in ONLY_THE_OWNERS:
            raise UserError(f"{key} is not for a project to set; give it as a flag, or in your own config.toml")
        is_list = isinstance(KEYS[key].default, tuple)
        values[key] = [value] if is_list and isinstance(value, str) else value
        try:
            _check(key, values[key], now)
        except msgspec.ValidationError:
            raise UserError(f"{key} has a wrong type or value; write it as in {key} = {_example(key)}") from None
        except UserError as error:
            raise UserError(f"{key}: {error}") from None
    return values


def _what_was_meant(key: str, value: object) -> str:
    if isinstance(value, dict):
        return f"put the settings at the top of the file, without [{key[:60]}]"
    if close := get_close_matches(key.lower().lstrip("-")[:60], KEYS, 1):
        return f"did you mean {close[0]}?"
    return "the keys are the names of the options in `progress run --help`"


def _check(key: str, value: Any, now: datetime) -> None:
    msgspec.convert(value, KEYS[key].type)
    readers: dict[str, Callable[[str], object]] = {
        **dict.fromkeys(("agent", "review"), parse_agent),
        **dict.fromkeys(("margin", "timeout"), parse_duration),
        **dict.fromkeys(("start", "until", "free-at"), lambda text: parse_time(text, now)),
    }
    if key in readers:
        for text in filter(None, value if isinstance(value, list) else [value]):
            readers[key](text)


def _example(key: str) -> str:
    by_type: dict[type, str] = {bool: "true", tuple: '["one", "another"]'}
    return _EXAMPLES.get(key) or by_type.get(type(KEYS[key].default), '"text in quotes"')


class Layers(Struct):
    """The values by where they come from. A later one wins."""

    by_source: dict[str, Values]

    def options(self) -> Options:
        return msgspec.convert({key: self.by_source[source][key] for key, source in self.sources().items()}, Options)

    def sources(self) -> dict[str, str]:
        """For each key that counts, where it is from."""
        sources: dict[str, str] = {}
        for source, values in self.by_source.items():
            if values.keys() & _WHO_WORKS:
                sources = {key: earlier for key, earlier in sources.items() if key not in _WHO_WORKS}
            sources |= dict.fromkeys(values, source)
        return sources


def as_line(key: str, value: object) -> str:
    shown = "…" if key == "notify-url" else msgspec.json.encode(value).decode()  # a URL may be a secret
    return f"{key} = {shown}"


def as_lines(values: Values) -> list[str]:
    return [as_line(key, value) for key, value in values.items()]
