"""Where a registered plan stands."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.quota import FIVE_HOUR, Window
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief, count
from progressfile.runner.operations.advance import settled
from progressfile.runner.operations.answers import PhaseInfo, Question, describe_phase, open_questions
from progressfile.runner.registry.entry_file import Registry, directory_of, label_of
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, look
from progressfile.runner.report.jobs import JobInfo, jobs_of

_OVERDUE_AFTER = timedelta(minutes=2)
_LIMIT_NAMES = {FIVE_HOUR: "5-hour window", "seven_day": "weekly limit", "undated": "limit with no reset given"}


class Standing(NamedTuple):
    entry_id: str
    entry: Entry
    wake: datetime | None
    overdue: bool
    run_alive: bool
    counts: dict[str, int] | None = None
    phase: PhaseInfo | None = None  # the one in progress, or else the first that is pending
    error: str = ""
    questions: Sequence[Question] = ()
    jobs: Sequence[JobInfo] = ()

    @property
    def run_is_missing(self) -> bool:
        return self.entry["status"] == "active" and bool(self.entry.get("mode")) and not self.run_alive

    def as_json(self) -> dict[str, Any]:
        data = {"id": self.entry_id, **self.entry, "session_label": label_of(self.entry)}
        data |= {"counts": self.counts, "phase": None, "run_alive": self.run_alive, "overdue": self.overdue}
        if phase := self.phase:
            data["phase"] = {"id": phase.id, "title": phase.title, "status": phase.status, "line": phase.line}
        if self.questions:
            data["questions"] = self.questions
        if self.jobs:
            data["jobs"] = self.jobs
        if self.error:
            data["error"] = self.error
        return data

    def progress_text(self) -> str:
        if not self.counts:
            return "?"
        text = f"{self.counts['done']}/{sum(self.counts.values())}"
        if self.counts["failed"]:
            text += f", {self.counts['failed']} failed"
        if self.questions:
            text += f", {count(len(self.questions), 'question')}"
        return text

    def phase_text(self) -> str:
        if self.error:
            return brief(self.error, 300)
        if self.phase:
            return brief(f"{self.phase.id}: {self.phase.title}", 80)
        return "—"

    def state_text(self) -> str:
        if self.entry["status"] != "active" and (reason := self.entry.get("reason")):
            return f"{self.entry['status']} ({reason})"
        if self.entry.get("unseen"):
            return "done: see its report"
        if self.run_is_missing:
            return "run not alive"
        if self.entry["status"] == "active" and self.run_alive:
            return "run alive"
        return self.entry["status"]

    def wake_text(self, now: datetime) -> str:
        if not self.wake:
            return "—"
        if self.overdue:
            return f"overdue: {when(self.wake, now)}"
        return when(self.wake, now)


def standing(transaction: Transaction) -> Standing:
    """A broken plan gets an `error`, so that it hides no other."""
    entry = transaction.entry.copy()
    wake = instant(entry.get("next_wake_at")) if entry["status"] == "active" else None
    overdue = wake is not None and transaction.now - wake > _OVERDUE_AFTER
    here = Standing(transaction.entry_id, entry, wake, overdue, run_alive=False)
    try:
        state = settled(transaction)
    except (UserError, OSError) as error:
        here = here._replace(error=str(error))
    else:
        here = here._replace(counts=state.counts(), phase=_current_phase(state), questions=open_questions(state))
        if transaction.run_is_alive:
            here = here._replace(jobs=list(jobs_of(state).values()))
    return here._replace(run_alive=transaction.run_is_alive)


def standing_of(entry_id: str, registry: Registry, now: datetime) -> Standing:
    target = Target(directory_of(registry.entries[entry_id]), Settings(), entry_id)
    return standing(look(target, now, registry))


def _current_phase(state: State) -> PhaseInfo | None:
    pending = sorted(state.having(Status.PENDING), key=lambda phase: bool(state.of_phase(phase).question))
    phases = state.having(Status.IN_PROGRESS) or pending
    return describe_phase(state, phases[0]) if phases else None


def window_lines(window: Window, now: datetime) -> list[str]:
    lines = []
    for (agent, kind), limit in sorted(window.items()):
        if limit.reset <= now:
            continue
        name = _LIMIT_NAMES.get(kind, kind.replace("seven_day_", "weekly limit for "))
        line = f"{agent.title()} {name}: resets {when(limit.reset, now)}"
        if limit.used is not None:
            line += f", {limit.used:.0f}% used"
        source = f"a guess: {limit.source}" if limit.guessed else limit.source
        lines.append(f"{line} ({source})")
    return lines or ["Reset: unknown; tell it with `progress window set TIME`"]
