"""`progress report`: what the last night has brought."""

from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from progressfile.parsers.plan.model import Phase, Status
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import clock_time, iso, span
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, count
from progressfile.runner.operations.answers import PhaseInfo, describe_phase
from progressfile.runner.operations.wording import question_line
from progressfile.runner.registry import journal
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.report.leftovers import LeftFiles, SetAsideWork, harm_in, left_in, set_aside_in
from progressfile.runner.report.status import Standing, standing
from progressfile.runner.report.timeline import Dated, Stretch, last_night, stretches

_SHOWN = 30


class CommitInfo(Struct):
    commit: str
    subject: str


class FailedPhase(PhaseInfo, kw_only=True):
    setback: str  # why its last attempt did not finish it

    @property
    def reason(self) -> str:
        if self.setback:
            return f"{self.notes[-300:]} (Last attempt: {self.setback})".strip()
        return self.notes[-300:] or "no reason given"


class Summary(NamedTuple):
    standing: Standing
    night: list[Dated]
    stretches: list[Stretch]
    done: list[PhaseInfo]
    failed: list[FailedPhase]
    skipped: list[PhaseInfo]
    needs_you: list[str]
    set_aside: list[SetAsideWork]
    left: list[LeftFiles]
    merge: str  # the command that merges the night's branch

    def seconds(self, *, waiting: bool) -> float:
        chosen = [stretch for stretch in self.stretches if (stretch.result == "wait") == waiting]
        return sum((stretch.end - stretch.start).total_seconds() for stretch in chosen)

    @property
    def tokens(self) -> int:
        return sum(line.get("tokens", 0) for _, line in self.night)

    @property
    def commits(self) -> list[CommitInfo]:
        return [CommitInfo(line["commit"], line.get("text", "")) for _, line in self.night if "commit" in line]

    @property
    def fallbacks(self) -> list[str]:
        lines = [line for _, line in self.night if line["event"] == "fell_back"]
        return [f"{line['phase']}: {line['text']} in place of {line.get('model')}" for line in lines]

    def set_aside_lines(self) -> list[str]:
        return [f"{work.id}: {', '.join(work.files)} — put back with `{work.command}`" for work in self.set_aside]

    def left_lines(self) -> list[str]:
        return [f"{left.id}: {', '.join(left.files)} — {left.outcome}: {left.reason}" for left in self.left]

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.standing.entry_id,
            "task_name": self.standing.entry["task_name"],
            "status": self.standing.entry["status"],
            "counts": self.standing.counts,
            "from": iso(self.night[0][0]) if self.night else None,
            "to": iso(self.night[-1][0]) if self.night else None,
            "done": self.done,
            "failed": self.failed,
            "skipped": self.skipped,
            "questions": self.standing.questions,
            "needs_you": self.needs_you,
            "working_seconds": round(self.seconds(waiting=False)),
            "waiting_seconds": round(self.seconds(waiting=True)),
            "tokens": self.tokens,
            "fallbacks": self.fallbacks,
            "commits": self.commits,
            "set_aside": self.set_aside,
            "left": self.left,
            "merge": self.merge or None,
        }


def night_of(plan: Path, since: datetime | None = None) -> list[Dated]:
    # What came before a new plan took this path is not this plan's night.
    own_lines = takewhile(lambda line: line["event"] != "replaced", journal.newest_first(plan))
    return last_night(own_lines, since)


def build_summary(transaction: Transaction, since: datetime | None = None) -> Summary:
    here = standing(transaction)
    night = night_of(transaction.path, since)
    timeline = stretches(night, transaction.now)
    summary = Summary(here, night, timeline, [], [], [], [here.error], [], left_in(night), _merge_command(here.entry))
    if here.error:
        return summary
    state = transaction.state
    return summary._replace(
        done=_done_in(night, state),
        failed=[_describe_failure(state, phase) for phase in state.having(Status.FAILED)],
        skipped=[describe_phase(state, phase) for phase in state.having(Status.SKIPPED)],
        needs_you=_entry_needs(here) + _plan_needs(state, night) + harm_in(night, state, transaction.path),
        set_aside=set_aside_in(night, state),
    )


def _describe_failure(state: State, phase: Phase) -> FailedPhase:
    return FailedPhase(**asdict(describe_phase(state, phase)), setback=state.of_phase(phase).setback)


def _merge_command(entry: Entry) -> str:
    if not entry.get("worktree"):
        return ""
    from progressfile.runner.workspace.worktrees import worktree_at  # other reports do without git

    worktree = worktree_at(entry)
    return worktree.merge_command() if worktree and not worktree.is_merged() else ""


def _done_in(night: list[Dated], state: State) -> list[PhaseInfo]:
    # The plan says what is done, and the journal only says when. Version 1 journals have ids, not identities.
    ended = {line.get("identity") or line.get("phase") for _, line in night if line["event"] == "done"}
    phases = [phase for phase in state.having(Status.DONE) if state.identity(phase) in ended or phase.id in ended]
    return [describe_phase(state, phase) for phase in phases]


def _entry_needs(standing: Standing) -> list[str]:
    entry = standing.entry
    needs = [f"{question_line(one)} — `progress answer {one.id} 'TEXT'`" for one in standing.questions]
    if standing.counts and standing.counts["failed"]:
        needs.append(f"{count(standing.counts['failed'], 'failed phase')}: mend the cause, then `progress retry`")
    if entry["status"] == "paused" and entry.get("reason") not in ("failed", "question"):
        cause = entry.get("detail") or entry.get("reason") or "by you"
        needs.append(f"paused ({cause}); `progress resume` goes on")
    if standing.run_is_missing:
        command = "run" if entry.get("mode") == "run" else "resume"
        needs.append(f"the run is not alive; `progress {command}` goes on")
    elif standing.overdue:
        needs.append("the wake-up is overdue; see whether the chat is closed or shows a dialog")
    return needs


def _plan_needs(state: State, night: list[Dated]) -> list[str]:
    needs = []
    lost = {str(line.get("phase")) for _, line in night if line["event"] == "lost" and _is_gone(state, line)}
    if lost:
        needs.append(f"phase {', '.join(sorted(lost)[:5])} went from the plan before it was done; see `progress log`")
    if state.entry["status"] == "done" and (left_out := state.plan.left_out()):
        items = count(len(left_out), "open item")
        needs.append(f"{items} not read as work, from line {left_out[0].line}; see `progress check`")
    for _, line in night:
        if line["event"] == "commits_stopped":
            needs.append(f"the night went on without commits, so its later work is uncommitted: {line['text']}")
        if line["event"] == "stranded":
            needs.append(f"phase {line['phase']}: {line['text']}")
        if line["event"] == "passed_over":
            needs.append(f"the night went on without {line['agent']}: {line['text']}")
    for phase in () if state.caller.run_is_alive else state.unfinished():
        if state.of_phase(phase).change_is_in_job:
            needs.append(f"phase {phase.id}'s work so far is only in `progress diff {phase.id}`; a run goes on with it")
    if unapproved := state.unapproved():
        needs.append(f"{count(len(unapproved), 'check')} not approved; read them with `progress trust`")
    return needs


def _is_gone(state: State, line: journal.Line) -> bool:
    if "identity" in line:
        return state.phase(str(line["identity"])) is None
    return line.get("phase") not in state.plan.by_id


def summary_text(summary: Summary, now: datetime, *, advice: bool = True) -> str:
    heading = f"{brief(summary.standing.entry['task_name'], 80)}: {summary.standing.progress_text()}"
    if night := summary.night:
        heading += f" ({clock_time(night[0][0], now)} to {clock_time(night[-1][0], now)})"
    lines = [heading]
    lines += _section("Done", [f"{phase.id}: {phase.title}" for phase in summary.done])
    lines += _section("Failed", [f"{one.id}: {one.title} — {one.reason}" for one in summary.failed], limit=1200)
    lines += _section("Skipped", [f"{phase.id}: {phase.title}" for phase in summary.skipped])
    lines += _section("Another model", summary.fallbacks)
    lines += _section("Commits", [f"{commit.commit} {commit.subject}" for commit in summary.commits])
    lines += _section("Set aside", summary.set_aside_lines(), limit=10**9)
    lines += _section("Left as it is", summary.left_lines(), limit=10**9)
    if advice:
        lines += _section("Needs you", summary.needs_you, limit=2500)
    costs = f"Worked {span(summary.seconds(waiting=False))}, waited {span(summary.seconds(waiting=True))}"
    if summary.tokens:
        costs += f", {summary.tokens:,} tokens"
    lines.append(f"{costs}.")
    if summary.merge and advice:
        lines.append(f"Merge it with: {summary.merge}")
    return "\n".join(lines)


def _section(name: str, items: list[str], limit: int = 500) -> list[str]:
    if not items:
        return []
    lines = [f"{name}:", *(f"  {brief(item, limit)}" for item in items[:_SHOWN])]
    if len(items) > _SHOWN:
        lines.append(f"  and {len(items) - _SHOWN} more")
    return lines
