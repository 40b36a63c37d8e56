"""next, done, fail, note, add, retry and skip."""

import sys
from typing import Annotated

import typer

from progressfile.runner.cli.common import By, File, Json, Section, Session, Worker, emit, flags_for, target
from progressfile.runner.core.record import Report
from progressfile.runner.core.text import printable
from progressfile.runner.operations import phases
from progressfile.runner.operations.answers import Answer, WorkAnswer
from progressfile.runner.operations.inside_run import Reply, repeat_phase, send_report
from progressfile.runner.operations.wording import plain, reorientation, wake_up_lines
from progressfile.runner.registry.inbox import own_inbox
from progressfile.runner.registry.target import Target
from progressfile.runner.system.clock import utc_now

Id = Annotated[str | None, typer.Argument(metavar="[ID]", help="The phase; by default, yours.")]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Add this to the phase's notes.")]
Next = Annotated[bool, typer.Option("--next", help="Take the next phase too. Needs the ID.")]


def _print_answer(answer: Answer, asked: Target, as_json: bool, *, wake_ups: bool = True) -> None:
    text = plain(answer, flags_for(asked), utc_now(), wake_ups=wake_ups)
    if asked.token and isinstance(answer, WorkAnswer):
        text = f"{reorientation(answer)}\n{text}"
    if not answer.check:
        emit(answer, as_json, lambda: [text])
        return
    emit(answer, as_json, lambda: [])
    print(printable(text), file=sys.stderr)
    raise typer.Exit(1)


def _print_reply(reply: Reply, as_json: bool) -> None:
    emit(reply.data, as_json, lambda: [reply.text])


def next_(
    peek: Annotated[bool, typer.Option("--peek", help="Only look; change nothing.")] = False,
    token: Annotated[str | None, typer.Option(help="Given by a wake-up: stop if its task was replaced.")] = None,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Ask what to do: work on a phase, wait, or stop.

    Example: progress next --file tasks.md
    """
    asked = target(session, file, section, by, worker, token)
    if inbox := own_inbox(asked.file):
        _print_reply(repeat_phase(inbox), as_json)
    elif peek:
        _print_answer(phases.peek_next(asked), asked, as_json, wake_ups=False)
    else:
        _print_answer(phases.ask_next(asked), asked, as_json)


def done_(
    phase: Id = None,
    note: Note = None,
    then: Next = False,
    subject: Annotated[str, typer.Option(metavar="TEXT", help="Under `run --commit`: the commit's subject.")] = "",
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """End a phase as done, if its checks pass.

    Example: progress done 2 --note '14 files' --next
    """
    report = Report("done", note or "", phase or "", subject=subject)
    end_with(target(session, file, section, by, worker), report, then, as_json)


def fail_(
    phase: Id = None,
    note: Note = None,
    then: Next = False,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """End a phase as failed.

    Example: progress fail 2 --note 'needs a database' --next
    """
    end_with(target(session, file, section, by, worker), Report("failed", note or "", phase or ""), then, as_json)


def end_with(asked: Target, report: Report, then: bool, as_json: bool) -> None:
    if inbox := own_inbox(asked.file):
        _print_reply(send_report(asked, inbox, report), as_json)
        return
    if then and not report.phase:
        raise typer.BadParameter("give the phase's ID, so that a repeated call is harmless", param_hint="--next")
    answer = phases.end_phase(asked, report, claim=then)
    _print_answer(answer, asked, as_json)


def note_(
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    phase: Annotated[str | None, typer.Option(metavar="ID", help="The phase; by default, yours.")] = None,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Add to a phase's notes, for whoever goes on with it.

    Example: progress note 'models are typed; views are next'
    """
    asked = target(session, file, section, by, worker)
    if not text.strip():
        raise typer.BadParameter("the note is empty", param_hint="TEXT")
    if inbox := own_inbox(asked.file):
        _print_reply(send_report(asked, inbox, Report("note", text, phase or "")), as_json)
        return
    answer = phases.note_phase(asked, phase, text)
    emit(answer, as_json, lambda: [f"Noted on phase {answer.phase.id}.", *wake_up_lines(answer)])


def add_(
    title: Annotated[str | None, typer.Argument(metavar="[TITLE]")] = None,
    body: Annotated[str, typer.Option(metavar="TEXT", help="What its agent must know, a point per line.")] = "",
    after: Annotated[str | None, typer.Option(metavar="ID", help="Put it after this phase, not last.")] = None,
    needs: Annotated[
        str | None, typer.Option(metavar="IDS", help="Phases that must be done first: 1,2, or none.")
    ] = None,
    goal: Annotated[str, typer.Option(metavar="TEXT", help="Add this to the plan's goal.")] = "",
    rule: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a rule for every phase; repeat.")] = None,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Add a phase, or the plan's goal and rules. Placeholders are filled first, and nothing is renumbered.

    Example: progress add 'Strict mode' --needs 1,2
    """
    asked = target(session, file, section, by, worker)
    if title is None and (body or after or needs or not (goal or rule)):
        raise typer.BadParameter("give the phase's title", param_hint="TITLE")
    if goal or rule:
        phases.add_background(asked, goal, rule or ())
    if title is None:
        emit({"phase": None}, as_json, lambda: ["Added to the plan."])
        return
    wanted = Report("add", title, after=after or "", needs=(needs or "").replace(",", " "), body=body)
    if inbox := own_inbox(asked.file):
        _print_reply(send_report(asked, inbox, wanted), as_json)
        return
    phase = phases.add_phase(asked, wanted)
    emit({"phase": phase}, as_json, lambda: [f"Added phase {phase.id}: {phase.title}"])


def retry_(
    phase: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default, all that failed.")] = None,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Make a phase pending again, and free its claim.

    Example: progress retry 3
    """
    asked = target(session, file, section, by, worker)
    retried = phases.retry_phases(asked, phase)
    ids = ", ".join(pending.id for pending in retried.phases)
    text = f"Pending again: {ids}." if ids else "No phase has failed."
    emit({"phases": retried.phases}, as_json, lambda: [text, _how_to_go_on(retried, flags_for(asked))])


def skip_(
    phase: Annotated[str, typer.Argument(metavar="ID")],
    note: Note = None,
    session: Session = None,
    file: File = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Take a phase out of the work. What needs it goes on, and `retry ID` undoes this.

    Example: progress skip 4 --note 'not for this release'
    """
    asked = target(session, file, section, by)
    skipped = phases.skip_phases(asked, phase, note or "")
    text = f"Skipped: {', '.join(one.id for one in skipped.phases)}."
    what_next = go_on(skipped, flags_for(asked))
    emit({"phases": skipped.phases}, as_json, lambda: [text, what_next])


def go_on(changed: phases.Changed, flags: str) -> str:
    """Start a detached run that has stopped for this, or else say how the work goes on."""
    entry = changed.entry
    if entry.get("mode") != "detached" or entry["status"] != "active" or changed.run_is_alive:
        return _how_to_go_on(changed, flags)
    from progressfile.runner.run import background  # the agent's commands do without it

    background.start(changed.entry_id, entry)
    return "Its run has started again."


def _how_to_go_on(changed: phases.Changed, flags: str) -> str:
    entry = changed.entry
    if changed.run_is_alive and entry["status"] == "active":
        return "The run goes on."
    if entry["status"] == "paused" or entry.get("mode"):
        return f"Run: progress resume{flags}"
    return f"Run: progress next{flags}"
