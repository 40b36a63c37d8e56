"""next, done, fail, note, add and retry."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from progressfile.runner import moves
from progressfile.runner.cli.common import By, File, Json, Section, Session, Worker, emit, flags_for, target
from progressfile.runner.core.text import printable
from progressfile.runner.job import Job, Target, look, transact
from progressfile.runner.operations import answers
from progressfile.runner.operations.answers import Answer
from progressfile.runner.operations.wording import RUN_AGAIN, plain, wake_up_lines
from progressfile.runner.registry import inbox as reports

Id = Annotated[str | None, typer.Argument(metavar="[ID]", help="The phase; by default, yours.")]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Add this to the phase's notes.")]
Next = Annotated[bool, typer.Option("--next", help="Take the next phase too. Needs the ID.")]


def _answer(asked: Target, action: Callable[[Job], Answer], as_json: bool, *, save: bool = True) -> None:
    def act(job: Job) -> tuple[Answer, str]:
        answer = action(job)
        return answer, plain(answer, flags_for(job), job.now, wake_ups=save)

    answer, text = transact(asked, act) if save else act(look(asked))
    refused = "check" in answer
    emit(answer, as_json, lambda: [] if refused else [text])
    if refused:
        print(printable(text), file=sys.stderr)
        raise typer.Exit(1)


def _under_run(asked: Target, as_json: bool, report: reports.Report) -> bool:
    """A run's agent only reports; the driver keeps the books."""
    folder = reports.own_folder(asked.file)
    if folder:
        from progressfile.runner.operations.inside_run import respond

        answer, text = respond(asked, folder, report)
        emit(answer, as_json, lambda: [text])
    return folder is not None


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
    if not _under_run(asked, as_json, {"say": "next"}):
        # With no entry there is nothing to write, and no reason to make our folders.
        save = not peek and look(asked).found is not None
        _answer(asked, lambda job: answers.ask_next(job, claim=not peek), as_json, save=save)


def _ending(status: str, doc: str) -> Callable[..., None]:
    def command(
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
        asked = target(session, file, section, by, worker)
        if _under_run(asked, as_json, {"say": status, "phase": phase or "", "text": note or ""}):
            return
        if then and phase is None:
            raise typer.BadParameter("give the phase's ID, so that a repeated call is harmless", param_hint="--next")
        _answer(asked, lambda job: answers.end_phase(job, phase, note, failed=status == "failed", claim=then), as_json)

    command.__doc__ = doc
    return command


done_ = _ending("done", "End a phase as done, if its checks pass.\n\nExample: progress done 2 --note '14 files' --next")
fail_ = _ending("failed", "End a phase as failed.\n\nExample: progress fail 2 --note 'needs a database' --next")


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
    if not _under_run(asked, as_json, {"say": "note", "phase": phase or "", "text": text}):
        answer = transact(asked, lambda job: answers.note_phase(job, phase, text))
        emit(answer, as_json, lambda: [f"Noted on phase {answer['phase']['id']}.", *wake_up_lines(answer)])


def add_(
    title: Annotated[str, typer.Argument(metavar="TITLE")],
    after: Annotated[str | None, typer.Option(metavar="ID", help="Put it after this phase, not last.")] = None,
    needs: Annotated[str | None, typer.Option(metavar="IDS", help="Phases that must be done first: 1,2.")] = None,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Add a phase. Placeholders are filled first, and nothing is renumbered.

    Example: progress add 'Strict mode' --needs 1,2
    """
    asked, needed = target(session, file, section, by, worker), (needs or "").replace(",", " ")
    if not _under_run(asked, as_json, {"say": "add", "text": title, "after": after or "", "needs": needed}):
        phase = transact(asked, lambda job: answers.describe_phase(moves.add(job, title, after, needed.split())))
        emit({"phase": phase}, as_json, lambda: [f"Added phase {phase['id']}: {phase['title']}"])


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

    def retry(job: Job) -> tuple[list[Answer], str]:
        phases = [answers.describe_phase(phase) for phase in moves.retry(job, phase)]
        resume = job.entry["status"] == "paused" or job.entry.get("mode") == "detached"
        if job.entry.get("mode") and not resume:
            return phases, RUN_AGAIN
        return phases, f"Run: progress {'resume' if resume else 'next'}{flags_for(job)}"

    phases, then = transact(target(session, file, section, by, worker), retry)
    ids = ", ".join(phase["id"] for phase in phases)
    text = f"Pending again: {ids}." if ids else "No phase has failed."
    emit({"phases": phases}, as_json, lambda: [text, then])
