"""What needs the owner, each with the command to type."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, count
from progressfile.runner.operations.wording import question_line
from progressfile.runner.registry import journal
from progressfile.runner.report.status import Standing
from progressfile.runner.report.timeline import Dated


class Need(NamedTuple):
    text: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text} — `{self.command}`" if self.command else self.text


class Concern(Struct):
    id: str
    title: str
    concerns: list[str]
    reason: str  # the agent's


def concerns_in(night: list[Dated], state: State) -> list[Concern]:
    """Of the phases that are done."""
    latest: dict[str, journal.Line] = {}
    for _, line in night:
        if line["event"] == "concern":
            latest[line["identity"]] = line
        elif line["event"] == "attempt":
            latest.pop(line.get("identity", ""), None)
    found = []
    for identity, line in latest.items():
        phase = state.phase(identity)
        if phase and state.status(phase) is Status.DONE:
            found.append(Concern(phase.id, phase.title, line["concerns"], line.get("text", "")))
    return found


def phase_needs(standing: Standing, state: State, concerns: list[Concern]) -> Iterator[Need]:
    for question in standing.questions:
        yield Need(question_line(question), f"progress answer {question.id} 'TEXT'")
    for phase in state.having(Status.FAILED):
        reason = failure_reason(state.notes(phase), state.of_phase(phase).setback)
        yield Need(f"Phase {phase.id} ({brief(phase.title, 60)}) has failed: {reason}", f"progress retry {phase.id}")
    for one in concerns:
        text = f"Phase {one.id} ({brief(one.title, 60)}) is done, but {'; '.join(one.concerns)}"
        yield Need(f"{text}. Its agent says: {one.reason}", f"progress diff {one.id}")


def failure_reason(notes: str, setback: str) -> str:
    if setback:
        return f"{notes[-300:]} (Last attempt: {setback})".strip()
    return notes[-300:] or "no reason given"


def night_needs(state: State, night: list[Dated]) -> Iterator[Need]:
    lost = {str(line.get("phase")) for _, line in night if line["event"] == "lost" and _is_gone(state, line)}
    if lost:
        yield Need(f"Phase {', '.join(sorted(lost)[:5])} went from the plan before it was done", "progress log")
    if state.entry["status"] == "done" and (left_out := state.plan.left_out()):
        items = count(len(left_out), "open item")
        yield Need(f"{items} not read as work, from line {left_out[0].line}", "progress check")
    for _, line in night:
        if line["event"] == "commits_stopped":
            yield Need(f"The night went on without commits, so its later work is uncommitted: {line['text']}")
        elif line["event"] == "stranded":
            yield Need(f"Phase {line['phase']}: {line['text']}")
        elif line["event"] == "passed_over":
            yield Need(f"The night went on without {line['agent']}: {line['text']}")
    if unapproved := state.unapproved():
        yield Need(f"{count(len(unapproved), 'check')} not approved; read them first", "progress trust")


def _is_gone(state: State, line: journal.Line) -> bool:
    if "identity" in line:
        return state.phase(str(line["identity"])) is None
    return line.get("phase") not in state.plan.by_id


def need_to_go_on(standing: Standing) -> Need | None:
    entry = standing.entry
    if entry["status"] == "paused" and entry.get("reason") in ("failed", "question"):
        return Need("Then go on", "progress resume")
    if entry["status"] == "paused":
        return Need(f"It is paused ({entry.get('detail') or entry.get('reason') or 'by you'})", "progress resume")
    if standing.run_is_missing:
        return Need("The run is not alive", "progress resume")
    if standing.overdue:
        return Need("The wake-up is overdue; see whether the chat is closed or shows a dialog")
    return None
