"""The plain answers, for a model that has lost its context: short, and ending in the next command."""

import json
from datetime import datetime
from typing import Any

from progressfile.runner.core.instants import instant, span, when
from progressfile.runner.core.text import brief, count

Answer = dict[str, Any]
_NOTES = 600
_TOOL_TIMEOUT_SECONDS = 600  # the most that Claude Code allows a foreground command
RUN_AGAIN = "Start `progress run` again, with the options that you gave it before."


def latest(notes: str, limit: int = _NOTES) -> str:
    return notes if len(notes) <= limit else "…" + notes[-limit:]


def wake_up_lines(answer: Answer) -> list[str]:
    lines, schedule = [], answer.get("schedule")
    if answer.get("cancel_tool") == "CronCreate":
        lines.append(
            f"Cancel this chat's old wake-ups: call CronList, then CronDelete each with {answer['session']} "
            "in its prompt."
        )
    elif answer.get("cancel") and not (schedule and schedule["tool"] == "ScheduleWakeup"):
        lines.append('Cancel this chat\'s wake-up: call ScheduleWakeup {"stop": true}')
    if schedule:
        calls = [schedule[key] for key in ("input", "spare") if key in schedule]
        load = " (load it with ToolSearch)" if schedule["tool"] == "CronCreate" else ""
        lines.append(f"Before any work, set {'both wake-ups' if calls[1:] else 'the wake-up'} with this tool{load}:")
        lines += [f"{schedule['tool']} {json.dumps(call)}" for call in calls]
    return lines


def plain(answer: Answer, flags: str, now: datetime, *, wake_ups: bool = True) -> str:
    """`flags` are those that the next command needs to reach the same plan."""
    lines = []
    if ended := answer.get("ended"):
        if check := answer.get("check"):
            lines.append(f"Phase {ended['id']} is not done: the check {check['summary']}")
        if not check or ended["status"] == "failed":
            lines.append(f"Phase {ended['id']} is {ended['status']}.")
    lines += wake_up_lines(answer) if wake_ups else []
    render = {"work": _work, "wait": _wait, "stop": _stop}[answer["action"]]
    return "\n".join(lines + render(answer, flags, now))


def _failed(answer: Answer) -> str:
    shown = ", ".join(f"{phase['id']} ({brief(phase['title'], 40)})" for phase in answer["failed"])
    return shown + (", …" if answer["counts"]["failed"] > len(answer["failed"]) else "")


def _work(answer: Answer, flags: str, _now: datetime) -> list[str]:
    phase, counts = answer["phase"], answer["counts"]
    key, tally = phase["id"], f"{counts['done']} of {sum(counts.values())} done"
    if answer.get("check") and answer["ended"]["id"] == key:
        return [f"Fix the cause, then run: progress done {key} --next{flags}"]
    if not answer["claimed"]:
        return [f"Next is phase {key} ({tally}): {brief(phase['title'], 100)}", f"Run: progress next{flags}"]
    lines = [f"{'Go on with' if phase['resumed'] else 'Work on'} phase {key} ({tally}): {phase['title'][:2000]}"]
    if phase["headings"]:
        lines.append(f"Under: {' > '.join(phase['headings'])}")
    if phase["body"]:
        lines.append(phase["body"])
    if phase["notes"]:
        lines.append(f"Notes: {latest(phase['notes'])}")
    if answer["failed"]:
        lines.append(f"Failed earlier: {_failed(answer)}")
    if answer.get("setback"):
        lines.append(f"Last time, {answer['setback']}")
    if phase["checks"]:
        lines.append(_check_advice(phase["checks"], answer["check_seconds"]))
    return [
        *lines,
        f"If it cannot be done: progress fail {key} --note 'why' --next{flags}",
        f"When it is done: progress done {key} --next{flags}",
    ]


def _check_advice(checks: list[str], seconds: float) -> str:
    runs = f"`done` runs {' and '.join(f'`{check}`' for check in checks)}"
    took = f" (checks have taken {span(seconds)})" if seconds >= 60 else ""
    if seconds > 0.8 * _TOOL_TIMEOUT_SECONDS:
        return f"{runs}{took}: run it in the background with a tool timeout of 7200000 ms, and wait for it."
    return f"{runs}{took}: give that call a tool timeout of {_TOOL_TIMEOUT_SECONDS * 1000} ms."


def _wait(answer: Answer, flags: str, now: datetime) -> list[str]:
    until = instant(answer["until"])
    if not until:
        workers = ", ".join(answer["workers"][:5])
        holder = f"all that is ready is held by {workers}" if workers else "`progress run` is working on this plan"
        return [f"Wait: {holder}. Do no work on it; end your turn.", f"Later, run: progress next{flags}"]
    cause = "the quota is used up" if answer["reason"] == "limit" else "this window has had its phase"
    return [f"Wait until {when(until, now)}: {cause}. End your turn.", f"After that, run: progress next{flags}"]


def _stop(answer: Answer, flags: str, _now: datetime) -> list[str]:
    return [f"Stop: {stop_reason(answer, flags)}"]


def stop_reason(answer: Answer, flags: str = "") -> str:
    reason = answer["reason"]
    if reason == "not_registered":
        return f"no plan is registered here, or this wake-up's task was replaced. For the owner: {answer['hint']}."
    if reason == "all_done":
        part = f' in the section "{answer["section"]}"' if "section" in answer else ""
        text = f"all {count(sum(answer['counts'].values()), 'phase')}{part} done."
        if left := answer.get("left_out"):
            lines = ", ".join(map(str, left["lines"])) + (", …" if left["count"] > len(left["lines"]) else "")
            text += f" Open items that are not phases remain on lines {lines}; `progress check{flags}` says why."
        return text
    if reason == "failed":
        return f"phases have failed: {_failed(answer)}. The owner goes on with `progress retry{flags}`."
    if reason == "problem":
        return f"the plan needs its owner. {answer['detail']}"
    cause = {
        "paused": "the plan is paused" + (f" ({answer['detail']})" if answer.get("detail") else ""),
        "closed": "this entry is closed, but the plan has open phases again",
        "deadline": "no more can be done before the --until deadline",
    }[reason]
    return f"{cause}. The owner goes on with `progress resume{flags}`."
