"""The phase commands as a run's agent meets them. They only read and report, so any sandbox will do."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.ids import find
from progressfile.parsers.plan.model import Phase
from progressfile.runner.agents.access import PHASE_VARIABLE, TITLE_VARIABLE
from progressfile.runner.core.record import ASK, Report
from progressfile.runner.core.text import plain_line
from progressfile.runner.registry import inbox
from progressfile.runner.registry.plan_file import blame
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction, look

_STOP = {"action": "stop", "reason": "reported"}


class Reply(NamedTuple):
    data: dict[str, Any]  # for --json
    text: str


def repeat_phase(folder: Path) -> Reply:
    if inbox.has_ended(folder):
        return Reply(_STOP, "Stop: the run hands out the next phase. End your turn.")
    phase_id = os.environ.get(PHASE_VARIABLE, "")
    title = os.environ.get(TITLE_VARIABLE, "")
    data = {"action": "work", "phase": {"id": phase_id, "title": title, "status": "in_progress"}, "schedule": None}
    brief = f"Work on phase {phase_id}: {title}\nWhen it is done: progress done"
    with suppress(FileNotFoundError):  # the temp folder has been emptied
        brief = inbox.brief_in(folder).read_text("utf-8", "replace")
    return Reply(data | {"brief": brief}, brief.rstrip())


def send_report(target: Target, folder: Path, report: Report) -> Reply:
    """Mistakes are refused here, while the agent can still mend them."""
    report = replace(report, text=plain_line(report.text), subject=plain_line(report.subject))
    if report.say == "add":
        phase_id = _try_additions(_look(target), folder, report)[-1].id
        inbox.send(folder, report)
        text = f"Phase {phase_id}: Added; another agent will get it. Go on with your own phase."
        return Reply({"reported": "add", "phase": {"id": phase_id}}, text)

    other = _other_phase(target, folder, report.phase)
    report = replace(report, phase=other.id, title=other.title) if other else replace(report, phase="")
    if report.phase and report.say != "note":
        own = os.environ.get(PHASE_VARIABLE, "")
        raise UserError(f"your phase is {own}, and you can end no other; leave out the id")
    has_asked = any(earlier.say == ASK for earlier in inbox.receive(folder))
    if has_asked and report.say in ("done", "failed"):
        raise UserError("your phase waits for the owner's answer now; end your turn")
    inbox.send(folder, report)
    if report.say == "note":
        return Reply(
            {"reported": "note"}, "Noted; it goes into the plan when your turn has ended. Go on with your phase."
        )
    if report.say == ASK:
        return Reply({"reported": ASK, **_STOP}, "The owner will be asked. End your turn now.")
    if report.say == "done":
        return Reply({"reported": "done", **_STOP}, "Reported as done; the run will check it. End your turn now.")
    return Reply({"reported": "failed", **_STOP}, "Reported as failed. End your turn now.")


def _look(target: Target) -> Transaction:
    """The run's own plan, read in the run's way."""
    return look(Target(target.cwd, target.settings.without_entry_values(), target.entry_id))


def _try_additions(transaction: Transaction, folder: Path, *more: Report) -> list[Phase]:
    """The phases that this agent has added, as they will be once its attempt has ended."""
    additions = [report for report in (*inbox.receive(folder), *more) if report.say == "add"]
    return [transaction.add_phase(one, by_owner=False) for one in additions]


def _other_phase(target: Target, folder: Path, typed: str) -> Phase | None:
    """The phase that was named, unless it is the agent's own. The id that the agent was given stays its own."""
    if typed in ("", os.environ.get(PHASE_VARIABLE)):
        return None
    transaction = _look(target)
    transaction.read_plan()
    _try_additions(transaction, folder)
    state = transaction.state
    with blame(transaction.path):
        phase = find(state.plan, typed)
    attempt = state.of_phase(phase).attempt
    return None if attempt and attempt.inbox == str(folder) else phase
