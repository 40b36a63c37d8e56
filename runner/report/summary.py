"""`progress report`: what the last night has brought."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from progressfile.parsers.plan.model import CLOSED, Phase, Status
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import iso
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, count
from progressfile.runner.operations.answers import PhaseInfo, describe_phase
from progressfile.runner.registry import journal
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.report.leftovers import LeftFiles, SetAsideWork, harm_in, left_in, set_aside_in
from progressfile.runner.report.needs import Concern, Need, concerns_in, need_to_go_on, night_needs, phase_needs
from progressfile.runner.report.results import checks_now, kept_change, size_of
from progressfile.runner.report.spending import spending_in
from progressfile.runner.report.status import Standing, standing
from progressfile.runner.report.timeline import Dated, Stretch, last_night, stretches
from progressfile.runner.workspace.worktrees import worktree_at


class CommitInfo(Struct):
    commit: str
    subject: str


class FailedPhase(PhaseInfo, kw_only=True):
    setback: str  # why its last attempt did not finish it


class DonePhase(PhaseInfo, kw_only=True):
    commit: str = ""
    files: int | None = None  # None if we have no change of it, as after a chat
    added: int | None = None
    removed: int | None = None

    @property
    def size(self) -> str:
        if self.files is None:
            return ""
        return f"{count(self.files, 'file')}, +{self.added} -{self.removed}" if self.files else "it changed no file"


class OpenPhase(Struct):
    id: str
    title: str
    why: str


class Summary(NamedTuple):
    standing: Standing
    night: list[Dated]
    stretches: list[Stretch]
    left: list[LeftFiles]
    merge: str  # the command that merges the night's branch
    needs: Sequence[Need]
    # These stay empty if the plan cannot be read.
    concerns: Sequence[Concern] = ()
    done: Sequence[DonePhase] = ()
    checks: str = ""
    failed: Sequence[FailedPhase] = ()
    still_open: Sequence[OpenPhase] = ()
    skipped: Sequence[PhaseInfo] = ()
    set_aside: Sequence[SetAsideWork] = ()

    @property
    def all_needs(self) -> list[Need]:
        go_on = need_to_go_on(self.standing)
        return [*self.needs, go_on] if go_on else list(self.needs)

    @property
    def other_commits(self) -> list[CommitInfo]:
        """Those that are not a done phase's, such as one that undoes an agent's."""
        of_phases = {phase.commit for phase in self.done}
        return [commit for commit in self.commits if commit.commit not in of_phases]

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
            "concerns": self.concerns,
            "needs_you": list(map(str, self.all_needs)),
            "open": self.still_open,
            "checks": self.checks or None,
            "branch": self.standing.entry.get("branch"),
            "agents": spending_in(self.night),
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
    summary = Summary(here, night, timeline, left_in(night), _merge_command(here.entry), [Need(here.error)])
    if here.error:
        return summary
    state = transaction.state
    concerns = concerns_in(night, state)
    harm = map(Need, harm_in(night, state, transaction.path))
    return summary._replace(
        needs=[*phase_needs(here, state, concerns), *night_needs(state, night), *harm],
        concerns=concerns,
        done=_done_in(night, state, transaction.path),
        checks=checks_now(night, state, transaction.path, transaction.now),
        failed=[_describe_failure(state, phase) for phase in state.having(Status.FAILED)],
        still_open=[OpenPhase(phase.id, phase.title, _why_open(state, phase)) for phase in state.unfinished()],
        skipped=[describe_phase(state, phase) for phase in state.having(Status.SKIPPED)],
        set_aside=set_aside_in(night, state),
    )


def _why_open(state: State, phase: Phase) -> str:
    known = state.of_phase(phase)
    if known.status is Status.FAILED:
        return "failed"
    if known.question:
        return "waits for your answer"
    if known.change_is_in_job and not state.caller.run_is_alive:
        return f"begun; its work so far is only in `progress diff {phase.id}`, and a run goes on with it"
    if known.status is Status.IN_PROGRESS:
        return "begun"
    if needed := [need.id for need in phase.needs if state.status(need) not in CLOSED]:
        return f"needs phase {brief(', '.join(needed), 60)}"
    return "not begun"


def _describe_failure(state: State, phase: Phase) -> FailedPhase:
    return FailedPhase(**asdict(describe_phase(state, phase)), setback=state.of_phase(phase).setback)


def _merge_command(entry: Entry) -> str:
    if not entry.get("worktree"):
        return ""
    worktree = worktree_at(entry)
    return worktree.merge_command() if worktree and not worktree.is_merged() else ""


def _done_in(night: list[Dated], state: State, plan: Path) -> list[DonePhase]:
    # The plan says what is done, and the journal only says when. Version 1 journals have ids, not identities.
    ended = {line.get("identity") or line.get("phase") for _, line in night if line["event"] == "done"}
    commits = {line.get("identity"): line["commit"] for _, line in night if "commit" in line}
    done = []
    for phase in state.having(Status.DONE):
        identity = state.identity(phase)
        if identity in ended or phase.id in ended:
            change = kept_change(state, plan, identity)
            size = asdict(size_of(change)) if change else {}
            done.append(DonePhase(**asdict(describe_phase(state, phase)), **size, commit=commits.get(identity, "")))
    return done
