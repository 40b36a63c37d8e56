"""One locked step: read the plan and its state, change them in memory, write them together."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.edits import Change, holds_notes, holds_state, join_notes, rewrite
from progressfile.parsers.plan.fields import one_line
from progressfile.parsers.plan.ids import find
from progressfile.parsers.plan.model import Phase, Plan, Status
from progressfile.parsers.plan.parse import require_phases
from progressfile.runner.core.checks import Approval, checks_for
from progressfile.runner.core.decide import Caller
from progressfile.runner.core.entry import Entry, set_status
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import Window
from progressfile.runner.core.state import Record
from progressfile.runner.registry import journal
from progressfile.runner.registry.approval_file import load_approval
from progressfile.runner.registry.atomic_write import Batch, Changed, locked
from progressfile.runner.registry.entry_file import Registry, directory_of, plan_of, same_file, token_of
from progressfile.runner.registry.plan_file import blame, overlay, read_plan, refuse_oversize
from progressfile.runner.registry.record_file import load_record, save_record
from progressfile.runner.registry.window_file import load_window, save_window
from progressfile.runner.system.check_runner import Verdict, run_check
from progressfile.runner.system.clock import utc_now

T = TypeVar("T")
CheckRunner = Callable[[str, Path, Mapping[str, str]], Verdict]
Verdicts = dict[tuple[str, str], Verdict]  # by phase id and command


class Target(NamedTuple):
    """Who asks, and about which plan."""

    cwd: Path
    session: str | None = None
    token: str | None = None
    file: Path | None = None
    section: str | None = None
    by: str | None = None
    chat: str | None = None
    caller: Caller = Caller("")
    keep: Entry | None = None  # stands in if the entry has gone


class CheckNeeded(Exception):
    """Leaves the lock, so that the check runs without it."""

    def __init__(self, job: "Job", phase: Phase, command: str) -> None:
        self.key, self.command, self.directory = (phase.id, command), command, job.directory
        self.env = {"PROGRESS_PLAN": str(job.path), **phase_env(phase)}


def phase_env(phase: Phase) -> dict[str, str]:
    return {"PROGRESS_PHASE": phase.id, "PROGRESS_TITLE": one_line(phase.title[:1000])}


class Job:
    """Everything is read on first use, so that a command pays only for what it touches."""

    def __init__(self, target: Target, now: datetime, batch: Batch, verdicts: Verdicts | None) -> None:
        self.target, self.now, self.batch, self.verdicts = target, now, batch, verdicts
        self.registry = Registry()
        self.events: list[journal.Event] = []
        self.wake_lines: tuple[str, ...] = ()
        self._changes: dict[Phase, Change] = {}
        self.session, self.found = self._locate()

    def _locate(self) -> tuple[str | None, Entry | None]:
        target = self.target
        session = target.session or self.registry.above(target.cwd)
        entry = self.registry.sessions.get(session or "")
        self._worker = session if entry else None
        if target.file:
            # A stand-in that is never saved. On the entry's own plan it reads and checks as the entry does.
            if not (entry and same_file(plan_of(entry), target.file)):
                entry, self._worker = None, None
            stand_in: Any = {key: value for key, value in (entry or {}).items() if key in ("cwd", "section", "by")}
            stand_in |= {"task_name": target.file.stem, "progress_file": str(target.file)}
            return None, {"cwd": str(target.cwd), "status": "active", "scheduler": "none"} | stand_in
        if not entry or target.token not in (None, token_of(entry)):
            self._worker = session
            return (session, target.keep.copy()) if target.keep else (None, None)
        return session, entry

    def bind(self, session: str, entry: Entry) -> None:
        """Put an entry into the registry, and go on with that."""
        self.registry.sessions[session] = self.found = entry
        self.session = self._worker = session

    @property
    def entry(self) -> Entry:
        if self.found is None:
            raise UserError(f"no plan is registered here; {registration_hint(self.target.cwd)}")
        return self.found

    @property
    def caller(self) -> Caller:
        return self.target.caller._replace(worker=self.target.caller.worker or self._worker or "default")

    @property
    def path(self) -> Path:
        return plan_of(self.entry)

    @property
    def directory(self) -> Path:
        return directory_of(self.entry)

    @cached_property
    def record(self) -> Record:
        record = load_record(self.path)
        self._record_as_read = repr(vars(record))
        return record

    @cached_property
    def window(self) -> Window:
        self._window_as_read = load_window()
        return self._window_as_read

    @cached_property
    def approval(self) -> Approval:
        approval = load_approval(self.path, self.directory, registered=self.session is not None)
        approval.renamed = self.record.renamed
        return approval

    @cached_property
    def document(self) -> Plan:
        """The file as read, even if it is no plan."""
        section = self.target.section or self.entry.get("section")
        self._as_read: bytes | None
        self._as_read, plan = read_plan(self.path, section, self.target.by or self.entry.get("by"))
        overlay(plan, self.record)
        return plan

    @cached_property
    def plan(self) -> Plan:
        with blame(self.path):
            require_phases(self.document)
        return self.document

    def create(self, plan: Plan) -> None:
        """Go on with a plan whose file is yet to be written."""
        self._as_read, self.document = None, plan
        self.record, self._record_as_read = Record(), ""

    def replace_plan(self, plan: Plan) -> None:
        """Go on with an edited text. Changes made so far must be part of it: see `edited`."""
        self._changes.clear()
        if plan is not self.document:
            self.document = plan
            self.__dict__.pop("plan", None)
            overlay(plan, self.record)

    def find(self, typed: str) -> Phase:
        with blame(self.path):
            return find(self.plan, typed)

    def set_status(self, phase: Phase, status: Status) -> None:
        self._changes[phase] = self._changes.get(phase, Change())._replace(status=status)
        phase.status = status
        self.record.states.pop(phase.id, None)
        if status in (Status.IN_PROGRESS, Status.FAILED) and not holds_state(phase):
            self.record.states[phase.id] = status.value

    def add_note(self, phase: Phase, note: str) -> None:
        phase.notes = join_notes(phase.notes, note)
        if holds_notes(phase):
            change = self._changes.get(phase, Change())
            self._changes[phase] = change._replace(note=join_notes(change.note, note))
        else:
            self.record.notes[phase.id] = join_notes(self.record.notes.get(phase.id, ""), note)

    def log(self, event: str, phase: Phase | None = None, /, **facts: object) -> None:
        about = {"phase": phase.id, "title": phase.title[:200]} if phase else {}
        self.events.append({"at": iso(self.now), "event": event, **about, **{k: v for k, v in facts.items() if v}})

    def pause(self, reason: str, detail: str) -> None:
        if self.found and self.entry["status"] == "active":
            set_status(self.entry, "paused", reason, detail)
            self.log("paused", reason=reason, text=detail)

    def failed_check(self, phase: Phase) -> Verdict | None:
        """The first of the phase's checks that does not pass."""
        for command in checks_for(phase, self.plan, self.approval):
            if self.verdicts is None:
                return Verdict(command, 1, "not run, since this call changes nothing")
            if (phase.id, command) not in self.verdicts:
                raise CheckNeeded(self, phase, command)
            verdict = self.verdicts[phase.id, command]
            self.record.check_seconds = max(self.record.check_seconds, round(verdict.seconds))
            if verdict.code != 0:
                return verdict
        return None

    def edited(self) -> Plan:
        """The plan with the changes made so far, spliced in and parsed again."""
        if not self._changes and not self.wake_lines:
            return self.document
        with blame(self.path):
            return rewrite(self.document, self._changes, self.wake_lines)

    def needs_second_look(self) -> bool:
        """Whether the changes so far reach beyond their own phases, so that deciding needs a new parse."""
        doubted = {problem.phase for problem in self.document.problems}
        return any(phase in doubted or phase.group or phase.steps or phase.copies for phase in self._changes)

    def refresh(self) -> None:
        if self._changes:
            self.replace_plan(self.edited())

    def save(self) -> None:
        # The plan goes first. After a crash, a claim that is left over only makes a check run again.
        if "document" in self.__dict__ and (data := self.edited().source.text.encode()) != self._as_read:
            with blame(self.path):
                refuse_oversize(len(data))
            self.batch.put_if_unchanged(self.path, data, self._as_read)
        if "record" in self.__dict__ and repr(vars(self.record)) != self._record_as_read:
            save_record(self.batch, self.path, self.record)
        if "window" in self.__dict__ and self.window != self._window_as_read:
            save_window(self.batch, self.window, self.now)
        self.registry.save(self.batch, self.now)
        if self.events:
            journal.append(self.batch, self.path, self.events)


def registration_hint(cwd: Path) -> str:
    for name in ("PROGRESS.md", "PLAN.md", "plan.md", "tasks.md", "task_plan.md", "TODO.md", "ROADMAP.md"):
        if (cwd / name).is_file():
            return f"to use {name}, run `progress register --file {name}`"
    return "start one with `progress init TASK`, or use yours with `progress register --file PLAN`"


def look(target: Target, now: datetime | None = None) -> Job:
    """A job that takes no lock, runs no check and is never saved."""
    return Job(target, now or utc_now(), Batch(), None)


def transact(
    target: Target, action: Callable[[Job], T], now: Callable[[], datetime] = utc_now, check: CheckRunner | None = None
) -> T:
    """Apply `action` under the lock; again, from a fresh read, after each check or outside edit."""
    verdicts: Verdicts = {}
    clashes = 0
    while True:
        try:
            with locked() as batch:
                job = Job(target, now(), batch, verdicts)
                result = _blamed(job, action)
                job.save()
            return result
        except CheckNeeded as needed:
            with nullcontext() if check else _interruptible():
                verdicts[needed.key] = (check or run_check)(needed.command, needed.directory, needed.env)
        except Changed as changed:
            if (clashes := clashes + 1) == 10:
                message = "another program keeps rewriting this file; stop it and try again"
                raise UserError(message, file=changed.args[0]) from None


def _blamed(job: Job, action: Callable[[Job], T]) -> T:
    try:
        return action(job)
    except UserError as error:
        if error.line and not error.file:
            error.file = str(job.path)
        raise


def _interruptible() -> AbstractContextManager[None]:
    from progressfile.runner.system.processes import interruptible

    return interruptible()
