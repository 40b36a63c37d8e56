"""Showing and changing what is known of the usage window."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import FIVE_HOUR, UNDATED, USER, Limit, Window, merge, spent
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.window_file import MAIN, describe, load_window, save_window


def change_window(change: Callable[[Window], Window], now: datetime) -> Window:
    with locked() as batch:
        old = load_window()
        new = change(old)
        if new != old:
            save_window(batch, new, now)
    return new


def with_reset(
    window: Window,
    typed: str,
    now: datetime,
    *,
    default_agent: str,
    agent: str | None = None,
    used: float | None = None,
) -> Window:
    """Take a person's word for the reset: a time, or a pasted limit message."""
    from progressfile.parsers.limit_messages import parse_limit  # it loads the time zones

    if message := parse_limit(typed, now):
        key = (agent or message.agent, message.kind)
        limit = _pasted_limit(typed, message.reset, used)
    else:
        key = (agent or default_agent, FIVE_HOUR)
        limit = _typed_limit(typed, used, now)
    # A reset of "now" says that the window is fresh, so what we knew goes in any case.
    outdated = (key, (key[0], UNDATED))
    rest = {other: old for other, old in window.items() if other not in outdated}
    return merge(rest, key, limit, now)


def _pasted_limit(typed: str, reset: datetime | None, used: float | None) -> Limit:
    if not reset:
        raise UserError("that limit message names no reset that we can read; give the time itself")
    reset = reset.replace(microsecond=0)
    if typed.lstrip().lower().startswith("resets"):  # from the usage screen, which does not say "used up"
        return Limit(reset, USER, used)
    return spent(reset, USER)


def _typed_limit(typed: str, used: float | None, now: datetime) -> Limit:
    from progressfile.parsers.times import parse_time

    reset = parse_time(typed, now).replace(microsecond=0)
    if (now - reset).total_seconds() > 60:
        raise UserError(f"{iso(reset)} has passed; give the next reset, or run `progress window clear`")
    return Limit(reset, USER, used)


def window_json(window: Window, now: datetime) -> dict[str, Any]:
    """An expired value is unknown."""
    live = {key: limit for key, limit in window.items() if limit.reset > now}
    if main := live.get(MAIN):
        return describe(live) | {"known": not main.guessed, "used": main.used}
    return describe(live) | {"known": False, "used": None}
