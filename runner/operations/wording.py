"""The plain answers, for a model that has lost its context: short, and ending in the next command."""

import json
from collections.abc import Sequence
from datetime import datetime

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.instants import instant, span, when
from progressfile.runner.core.record import ChangeInfo
from progressfile.runner.core.text import brief, count
from progressfile.runner.operations.answers import (
    Answer,
    PhaseInfo,
    Question,
    StopAnswer,
    WaitAnswer,
    WithWakeUps,
    WorkAnswer,
)

_TOOL_TIMEOUT_SECONDS = 600  # the most that Claude Code allows a foreground command
_SHOWN = 5
RUN_AGAIN = "Start `progress run` again, with the options that you gave it before."


def latest(notes: str, limit: int = 600) -> str:
    return notes if len(notes) <= limit else "…" + notes[-limit:]


def diff_command(phase_id: str, changes: Sequence[ChangeInfo], name: str) -> str:
    """The command that prints one of a phase's changes."""
    later = [change.name for change in reversed(changes)].index(name)
    return f"progress diff {phase_id} --earlier {later}" if later else f"progress diff {phase_id}"


def reorientation(answer: Answer) -> str:
    """For a chat that has been woken or compacted, and may no longer know what it was doing."""
    return f"This chat works through the plan {answer.file}. The owner is away: decide what can be undone yourself."


def plain(answer: Answer, flags: str, now: datetime, *, wake_ups: bool = True) -> str:
    """`flags` are those that the next command needs to reach the same plan."""
    lines = [answer.remark] if answer.remark else []
    lines += _ending_lines(answer)
    if wake_ups:
        lines += wake_up_lines(answer)
    if isinstance(answer, WorkAnswer):
        lines += _work_lines(answer, flags)
    elif isinstance(answer, WaitAnswer):
        lines += _wait_lines(answer, flags, now)
    elif isinstance(answer, StopAnswer):
        lines.append(f"Stop: {stop_reason(answer, flags)}")
    return "\n".join(lines)


def _ending_lines(answer: Answer) -> list[str]:
    ended = answer.ended
    if not ended:
        return []
    lines = []
    if answer.check:
        lines.append(f"Phase {ended.id} is not done: the check {answer.check.summary}")
    if ended.question:
        lines.append(f"Phase {ended.id} waits for the owner's answer. Leave it.")
    elif not answer.check or ended.status is Status.FAILED:
        lines.append(f"Phase {ended.id} is {ended.status}.")
    return lines


def wake_up_lines(answer: WithWakeUps) -> list[str]:
    schedule = answer.schedule or {}
    tool = schedule.get("tool")
    lines = []
    if answer.cancel_tool == "CronCreate":
        how = f"call CronList, then CronDelete each with {answer.session} in its prompt"
        lines.append(f"Cancel this chat's old wake-ups: {how}.")
    elif answer.cancel and tool != "ScheduleWakeup":  # a new one of those replaces the old one
        lines.append('Cancel this chat\'s wake-up: call ScheduleWakeup {"stop": true}')

    if tool == "CronCreate":
        lines.append("Before any work, set both wake-ups with this tool (load it with ToolSearch):")
    elif tool:
        lines.append("Before any work, set the wake-up with this tool:")
    for key in ("input", "spare"):
        if key in schedule:
            lines.append(f"{tool} {json.dumps(schedule[key])}")
    return lines


def _work_lines(answer: WorkAnswer, flags: str) -> list[str]:
    phase = answer.phase
    tally = f"{answer.counts['done']} of {sum(answer.counts.values())} done"
    if answer.check and answer.ended and answer.ended.id == phase.id:
        return [f"Fix the cause, then run: progress done {phase.id} --next{flags}"]
    if not answer.claimed:
        return [f"Next is phase {phase.id} ({tally}): {brief(phase.title, 100)}", f"Run: progress next{flags}"]

    verb = "Go on with" if phase.resumed else "Work on"
    lines = [f"{verb} phase {phase.id} ({tally}): {phase.title[:2000]}"]
    if phase.headings:
        lines.append(f"Under: {' > '.join(phase.headings)}")
    if phase.body:
        lines.append(phase.body)
    if phase.notes:
        lines.append(f"Notes: {latest(phase.notes)}")
    for exchange in phase.answers[-_SHOWN:]:
        lines += [f"Asked: {exchange.question}", f"The owner answered: {exchange.answer}"]
    if answer.failed:
        lines.append(f"Failed earlier: {_phase_list(answer.failed, answer.counts['failed'])}")
    if answer.setback:
        lines.append(f"Last time, {answer.setback}")
    if phase.checks:
        lines.append(_check_advice(phase.checks, answer.check_seconds or 0))
    lines.append(f"If only the owner can decide: progress ask 'question'{flags}")
    lines.append(f"If it cannot be done: progress fail {phase.id} --note 'why' --next{flags}")
    lines.append(f"When it is done: progress done {phase.id} --next{flags}")
    return lines


def _phase_list(shown: list[PhaseInfo], total: int) -> str:
    return _listed([f"{phase.id} ({brief(phase.title, 40)})" for phase in shown], total)


def _listed(shown: list[str], total: int) -> str:
    if total > len(shown):
        shown = [*shown, "…"]
    return ", ".join(shown)


def _check_advice(checks: list[str], seconds: float) -> str:
    runs = "`done` runs " + " and ".join(f"`{check}`" for check in checks)
    if seconds >= 60:
        runs += f" (checks have taken {span(seconds)})"
    if seconds > 0.8 * _TOOL_TIMEOUT_SECONDS:
        return f"{runs}: run it in the background with a tool timeout of 7200000 ms, and wait for it."
    return f"{runs}: give that call a tool timeout of {_TOOL_TIMEOUT_SECONDS * 1000} ms."


def _wait_lines(answer: WaitAnswer, flags: str, now: datetime) -> list[str]:
    if until := instant(answer.until):
        cause = "the quota is used up" if answer.reason == "limit" else "this window has had its phase"
        return [f"Wait until {when(until, now)}: {cause}. End your turn.", f"After that, run: progress next{flags}"]
    cause = "`progress run` is working on this plan"
    if answer.workers:
        cause = f"all that is ready is held by {', '.join(answer.workers[:5])}"
    return [f"Wait: {cause}. Do no work on it; end your turn.", f"Later, run: progress next{flags}"]


def stop_reason(answer: StopAnswer, flags: str = "") -> str:
    """Why it stops, and how the owner goes on."""
    cause = stop_cause(answer, flags)
    if answer.reason == "failed":
        return f"{cause} The owner goes on with `progress retry{flags}`."
    if answer.reason == "question":
        return f"{cause}\nThe owner goes on with `progress answer ID 'TEXT'{flags}`."
    if answer.reason in ("paused", "closed", "deadline"):
        return f"{cause} The owner goes on with `progress resume{flags}`."
    return cause


def stop_cause(answer: StopAnswer, flags: str = "") -> str:
    if answer.reason == "not_registered":
        return f"no plan is registered here, or this wake-up's task was replaced. For the owner: {answer.hint}."
    if answer.reason == "all_done":
        return _all_done(answer, flags)
    if answer.reason == "failed":
        return f"phases have failed: {_phase_list(answer.failed, answer.counts['failed'])}."
    if answer.reason == "question":
        lines = [f"what is left waits for the answer to {count(len(answer.questions), 'question')}."]
        return "\n".join(lines + [question_line(question) for question in answer.questions[:_SHOWN]])
    if answer.reason == "problem":
        return f"the plan needs its owner. {answer.detail}"
    if answer.reason == "closed":
        return "this entry is closed, but the plan has open phases again."
    if answer.reason == "deadline":
        return "no more can be done before the deadline of --until or --free-at."
    if answer.detail:
        return f"the plan is paused: {' '.join(answer.detail.splitlines())}."
    return "the plan is paused."


def question_line(question: Question) -> str:
    return f"Phase {question.id} ({brief(question.title, 60)}) asks: {question.question}"


def _all_done(answer: StopAnswer, flags: str) -> str:
    phases = count(sum(answer.counts.values()), "phase")
    if answer.section:
        phases += f' in the section "{answer.section}"'
    text = f"all {phases} done."
    if skipped := answer.skipped:
        text += f" Skipped: {_phase_list(skipped.phases, skipped.count)}."
    if left_out := answer.left_out:
        lines = _listed([str(line) for line in left_out.lines], left_out.count)
        text += f" Open items that are not phases remain on lines {lines}; `progress check{flags}` says why."
    return text
