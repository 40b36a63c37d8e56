"""The state that one step is making, with the moves that all handlers share."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.edits import Change, holds_notes, join_notes
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.effects import Effect, Log
from progressfile.runner.core.instants import instant, iso
from progressfile.runner.core.record import Attempt, ChangeInfo, Fate, Headway, Stage
from progressfile.runner.core.state import State
from progressfile.runner.core.text import count, plain_line, with_quote
from progressfile.runner.core.transitions import MOVES, PAUSES, Move, PauseReason, pause_rule


def journal_line(state: State, now: datetime, event: str, identity: str, facts: Mapping[str, object]) -> Log:
    line: dict[str, object] = {"at": iso(now), "event": event}
    if identity:
        phase_id, title = state.seen_as(identity)
        line |= {"phase": phase_id, "title": title[:200], "identity": identity}
    return Log(line | {name: value for name, value in facts.items() if value})


class Draft:
    def __init__(self, state: State, now: datetime) -> None:
        self.state = state
        self.now = now
        self.effects: list[Effect] = []

    def log(self, event: str, identity: str = "", **facts: object) -> None:
        self.effects.append(journal_line(self.state, self.now, event, identity, facts))

    def has_asked_for_something(self) -> bool:
        return not all(isinstance(effect, Log) for effect in self.effects)

    # A phase

    def update(self, identity: str, **changes: Any) -> None:
        self.state.record.phases[identity] = replace(self.state.of(identity), **changes)

    def new_attempt(self, identity: str, stage: Stage, **facts: Any) -> None:
        self.state.record.attempts_made += 1
        self.update(identity, attempt=Attempt(str(self.state.record.attempts_made), stage, **facts))

    def update_attempt(self, identity: str, **changes: Any) -> None:
        attempt = self.state.of(identity).attempt
        assert attempt
        self.update(identity, attempt=replace(attempt, **changes))

    def move(self, identity: str, move: Move) -> None:
        self.update(identity, status=self.require_move(identity, move))
        self.write_mark(identity)

    def require_move(self, identity: str, move: Move) -> Status:
        """The status that the move would lead to."""
        status = self.state.of(identity).status
        if (status, move) not in MOVES:
            phase = self.state.phase(identity)
            assert phase
            message = f"phase {phase.id} is {status}; reopen it first with `progress retry {phase.id}`"
            raise UserError(message, line=phase.line)
        return MOVES[status, move]

    def write_mark(self, identity: str) -> None:
        """Have the file say what the phase's status is."""
        change = self.state.unwritten.get(identity, Change())
        self.state.unwritten[identity] = change._replace(status=self.state.of(identity).status)

    def add_note(self, identity: str, text: str) -> bool:
        """Returns whether the note is new. One that repeats the last is not."""
        text = plain_line(text)
        phase = self.state.phase(identity)
        notes = self.state.notes(phase) if phase else self.state.of(identity).notes
        if not text or notes == text or notes.endswith(f"; {text}"):
            return False
        if phase and holds_notes(phase):
            change = self.state.unwritten.get(identity, Change())
            self.state.unwritten[identity] = change._replace(note=join_notes(change.note, text))
        else:
            self.update(identity, notes=join_notes(self.state.of(identity).notes, text))
        return True

    def note(self, identity: str, text: str) -> None:
        if self.add_note(identity, text):
            self.log("note", identity, text=plain_line(text)[:500])

    def release(self, identity: str) -> None:
        """Forget the claim on a phase, and all that went with it."""
        if self.state.of(identity).question and self.state.entry.get("reason") == PauseReason.QUESTION:
            self.activate()
        self.update(identity, question="", to_put_back="", concerns=())
        self.update(identity, worker="", given_as="", failed_attempts=0, cut_short=0, setback="", conversation=None)
        self.drop_unchecked_tick(identity)

    def forget_deleted_claims(self) -> None:
        """A worker that starts anew no longer means a deleted phase by the id that it was given."""
        for identity in self.state.record.gone:
            phase_state = self.state.of(identity)
            if phase_state.given_as and phase_state.worker == self.state.caller.worker:
                self.update(identity, given_as="")

    def drop_unchecked_tick(self, identity: str) -> None:
        # An attempt at an earlier stage stays, because its agent may still edit the plan.
        attempt = self.state.of(identity).attempt
        if attempt and not attempt.may_edit_plan:
            self.update(identity, attempt=None)

    def finish(self, identity: str, *, checked: bool) -> None:
        self.move(identity, Move.FINISH)
        self.update(identity, checked=checked)
        attempt = self.state.of(identity).attempt
        # A job's phase was begun before the failure that is to stop the run.
        if not (attempt and attempt.job and self.state.settings.on_failure == "stop"):
            self.state.record.failures = 0
        self.log("done", identity)
        concerns = self.state.of(identity).concerns
        self._after_ending(identity)
        self.update(identity, concerns=concerns)

    def fail(self, identity: str, *, exhausted: bool = False) -> None:
        record = self.state.record
        self.move(identity, Move.FAIL)
        exhausted_before = record.exhausted if record.failures else 0
        record.exhausted = exhausted_before + 1 if exhausted else 0
        record.failures += 1
        phase = self.state.phase(identity)
        assert phase
        self.log("failed", identity, text=self.state.notes(phase)[-500:])
        self._after_ending(identity)

    def _after_ending(self, identity: str) -> None:
        record = self.state.record
        self.release(identity)
        self.update(identity, ticked_early=False, surplus=False)
        # Between a reset and its wake-up, the phase that ends is still the old window's.
        reset = instant(record.wake_reset)
        wake = instant(self.state.entry.get("next_wake_at"))
        record.ended_in_window = not (reset and wake and reset <= self.now < wake)

    def set_fate(self, identity: str, fate: Fate) -> None:
        phase_state = self.state.of(identity)
        if name := phase_state.open_change:
            self.update(identity, changes=(*phase_state.changes[:-1], ChangeInfo(name, fate)))

    def set_back(self, identity: str, setback: str, cause: str, *, costs_attempt: bool) -> None:
        """An attempt did not finish the phase. When it was the last one, the phase fails.

        Only `cause` goes into the plan, which gets committed. The setback may quote secrets.
        """
        failed_attempts = self.state.of(identity).failed_attempts + costs_attempt
        self.update(identity, failed_attempts=failed_attempts)
        if costs_attempt and failed_attempts >= self.state.given.attempts:
            self.note(identity, f"failed after {count(failed_attempts, 'attempt')}: {cause}")
            self.fail(identity, exhausted=True)
        self.update(identity, setback=setback)

    # The entry

    def set_entry_status(self, status: Literal["active", "paused", "done"]) -> None:
        entry = self.state.entry
        entry["status"] = status
        entry.pop("reason", None)
        entry.pop("detail", None)
        entry.pop("unseen", None)
        if status != "active":
            entry["next_wake_at"] = None

    def pause(self, reason: PauseReason, particulars: str = "", quote: str = "") -> None:
        entry = self.state.entry
        # The first reason stands, except that the owner's word overrides any.
        if entry["status"] != "active" and reason is not PauseReason.OWNER:
            return
        self.set_entry_status("paused")
        detail = with_quote(PAUSES[reason].message.format(particulars), quote)
        if reason:
            entry["reason"] = reason.value
        if detail:
            entry["detail"] = detail
        self.log("paused", reason=reason.value, text=detail)

    def activate(self) -> None:
        state = self.state
        state.record.failures = 0
        state.record.headway = Headway()
        state.record.passed_over = {}
        if state.entry["status"] != "active":
            for client in state.given.clients:
                self.end_backoff(client)
            self.log("resumed")
        self.set_entry_status("active")

    def activate_for_new_work(self) -> None:
        """Go on if the entry had stopped by itself, for a reason that new work can end."""
        entry = self.state.entry
        may_lift_pause = entry["status"] == "paused" and not pause_rule(entry.get("reason")).needs_resume
        if may_lift_pause or entry["status"] == "done":
            self.activate()

    def end_backoff(self, client: str) -> None:
        self.state.backoffs = {name: backoff for name, backoff in self.state.backoffs.items() if name != client}
