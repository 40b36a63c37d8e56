"""When a chat wakes, and the tool calls that make it so. Pure."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from progressfile.runner.core.entry import Armed
from progressfile.runner.core.instants import instant, iso
from progressfile.runner.core.quota import WINDOW, Limit

MINUTE = timedelta(minutes=1)
AFTER_RESET, AFTER_GUESS = 5 * MINUTE, 15 * MINUTE
# A one-shot fires only when the chat is idle. If work runs on past it and ends in the next window's limit,
# it fires into that limit and is used up. The spare comes after that window's reset.
SPARE_AFTER = WINDOW + 10 * MINUTE
_TOOLS = {"cron": "CronCreate", "wakeup": "ScheduleWakeup"}


def resume_prompt(session: str, token: str) -> str:
    return f"Run `progress next --session {session} --token {token}` and follow its answer."


def wake_time(limit: Limit, scheduler: str) -> datetime:
    wake = limit.reset + (AFTER_GUESS if limit.guessed else AFTER_RESET)
    return cron_minute(wake) if scheduler == "cron" else wake


def cron_minute(earliest: datetime) -> datetime:
    """The first minute from `earliest` on that a one-shot job cannot fire before."""
    at = earliest.replace(second=0, microsecond=0)
    # Jobs on :00 and :30 may fire early, and so would one in the hour that the clocks repeat.
    while at < earliest or (wall := datetime.fromtimestamp(at.timestamp())).minute in (0, 30) or wall.fold:
        at += MINUTE
    return at


class Arming(NamedTuple):
    schedule: dict[str, Any] | None
    cancel: str  # the tool whose wake-up is no longer wanted
    held: Armed | None  # what the chat has once it has followed the answer


def arm(
    held: Armed | None, wake: datetime | None, scheduler: str, prompt: str, now: datetime, *, woken: bool
) -> Arming:
    """What a chat that holds `held` must do to wake at `wake`, or, for None, not at all."""
    if held and (instant(held.get("last")) or now) <= now:
        held = None
    tool = _TOOLS.get(scheduler)
    if not wake or not tool:
        return Arming(None, held["tool"] if held else "", None)
    if held and (held["at"], held["tool"], held["prompt"]) == (iso(wake), tool, prompt):
        # A ScheduleWakeup is at most an hour long and may fire a minute early; each one needs a successor.
        spent = woken or (instant(held["last"]) or now) <= now + 2 * MINUTE
        if tool == "CronCreate" or not spent:
            return Arming(None, "", held)
    schedule, last = _cron_call(wake, prompt) if tool == "CronCreate" else _wakeup_call(wake, prompt, now)
    replaces = held is not None and held["tool"] == tool == "ScheduleWakeup"
    armed: Armed = {"tool": tool, "at": iso(wake), "last": iso(last), "prompt": prompt}
    cancel = held["tool"] if held and not (replaces and held["at"] == iso(wake)) else ""
    return Arming({"tool": tool, "at": iso(wake), **schedule}, cancel, armed)


def _cron_call(wake: datetime, prompt: str) -> tuple[dict[str, Any], datetime]:
    def job(at: datetime) -> dict[str, Any]:
        wall = at.astimezone()
        return {"cron": f"{wall.minute} {wall.hour} {wall.day} {wall.month} *", "prompt": prompt, "recurring": False}

    spare = cron_minute(wake + SPARE_AFTER)
    return {"input": job(wake), "spare": job(spare)}, spare


def _wakeup_call(wake: datetime, prompt: str, now: datetime) -> tuple[dict[str, Any], datetime]:
    delay = min(max(int((wake - now).total_seconds()) + 1, 60), 3600)
    call = {"delaySeconds": delay, "reason": "go on with the plan", "prompt": prompt, "noop": False}
    return {"input": call}, now + timedelta(seconds=delay)
