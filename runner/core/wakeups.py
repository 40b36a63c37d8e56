"""When a chat wakes, and the tool calls that make it so. Pure."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from progressfile.runner.core.entry import Armed
from progressfile.runner.core.instants import instant, iso
from progressfile.runner.core.quota import WINDOW, Limit

MINUTE = timedelta(minutes=1)
AFTER_RESET = 5 * MINUTE
AFTER_GUESS = 15 * MINUTE
# A one-shot cron job fires only when the chat is idle. If the chat is busy until it meets the next window's limit,
# the job fires during that limit and is wasted. So a spare job is set for after that window's reset.
SPARE_AFTER = WINDOW + 10 * MINUTE
_TOOLS = {"cron": "CronCreate", "wakeup": "ScheduleWakeup"}
# The delays that ScheduleWakeup accepts.
_MIN_DELAY_SECONDS = 60
_MAX_DELAY_SECONDS = 3600


def resume_prompt(session: str, token: str) -> str:
    return f"Run `progress next --session {session} --token {token}` and follow its answer."


def wake_time(limit: Limit, scheduler: str) -> datetime:
    margin = AFTER_GUESS if limit.guessed else AFTER_RESET
    wake = limit.reset + margin
    if scheduler == "cron":
        return cron_minute(wake)
    return wake


def cron_minute(earliest: datetime) -> datetime:
    """The first whole minute, from `earliest` on, for which a one-shot job will not fire early."""
    at = earliest.replace(second=0, microsecond=0)
    while at < earliest or _may_fire_early(at):
        at += MINUTE
    return at


def _may_fire_early(at: datetime) -> bool:
    """Jobs on :00 and :30 may, and so would one in the hour that repeats when the clocks go back."""
    local = datetime.fromtimestamp(at.timestamp())
    return local.minute in (0, 30) or local.fold == 1


class Arming(NamedTuple):
    schedule: dict[str, Any] | None  # the tool call to make
    cancel: str  # the tool whose wake-up is no longer wanted
    held: Armed | None  # what the chat has once it has followed the answer


def arm(
    held: Armed | None,
    wake: datetime | None,
    scheduler: str,
    prompt: str,
    now: datetime,
    *,
    woken: bool,
) -> Arming:
    """What a chat that holds `held` must do to wake at `wake`, or, for None, not at all."""
    if held and _is_over_by(held, now):
        held = None
    cancel = ""
    if held:
        cancel = held["tool"]

    tool = _TOOLS.get(scheduler)
    if not wake or not tool:
        return Arming(schedule=None, cancel=cancel, held=None)

    at = iso(wake)
    if held and held["tool"] == tool and held["at"] == at:
        # A ScheduleWakeup lasts an hour at most, so a long wait takes several. Each may fire a minute early.
        used_up = tool == "ScheduleWakeup" and (woken or _is_over_by(held, now + 2 * MINUTE))
        if held["prompt"] == prompt and not used_up:
            return Arming(schedule=None, cancel="", held=held)
        if tool == "ScheduleWakeup":
            cancel = ""  # the new one replaces the old

    if tool == "CronCreate":
        call, last = _cron_call(wake, prompt)
    else:
        call, last = _wakeup_call(wake, prompt, now)
    return Arming(
        schedule={"tool": tool, "at": at, **call},
        cancel=cancel,
        held={"tool": tool, "at": at, "last": iso(last), "prompt": prompt},
    )


def _is_over_by(held: Armed, moment: datetime) -> bool:
    """Whether the last of these wake-ups has fired by then. An unreadable time counts as past."""
    last = instant(held.get("last"))
    return last is None or last <= moment


def _cron_call(wake: datetime, prompt: str) -> tuple[dict[str, Any], datetime]:
    """The tool's inputs, and when the last job fires."""
    spare = cron_minute(wake + SPARE_AFTER)
    call = {"input": _cron_job(wake, prompt), "spare": _cron_job(spare, prompt)}
    return call, spare


def _cron_job(at: datetime, prompt: str) -> dict[str, Any]:
    local = at.astimezone()
    return {
        "cron": f"{local.minute} {local.hour} {local.day} {local.month} *",
        "prompt": prompt,
        "recurring": False,
    }


def _wakeup_call(wake: datetime, prompt: str, now: datetime) -> tuple[dict[str, Any], datetime]:
    """The tool's input, and when it fires."""
    seconds_left = int((wake - now).total_seconds()) + 1
    delay = min(max(seconds_left, _MIN_DELAY_SECONDS), _MAX_DELAY_SECONDS)
    tool_input = {
        "delaySeconds": delay,
        "reason": "go on with the plan",
        "prompt": prompt,
        "noop": False,
    }
    return {"input": tool_input}, now + timedelta(seconds=delay)
