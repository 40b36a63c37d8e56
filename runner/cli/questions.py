"""ask and answer."""

from typing import Annotated

import typer

from progressfile.runner.cli.common import By, File, Json, Section, Session, Worker, emit, flags_for, target
from progressfile.runner.cli.phases import Next, end_with, go_on
from progressfile.runner.core.record import ASK, Report
from progressfile.runner.operations.questions import answer_phase, checked_text

Text = Annotated[str, typer.Argument(metavar="TEXT")]


def ask_(
    text: Text,
    phase: Annotated[str | None, typer.Option(metavar="ID", help="The phase; by default, yours.")] = None,
    then: Next = False,
    session: Session = None,
    file: File = None,
    worker: Worker = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Ask the owner. The phase and what needs it wait for the answer, and the others go on.

    Example: progress ask 'Drop Python 3.9? I would keep it.'
    """
    report = Report(ASK, checked_text(text, "question"), phase or "")
    end_with(target(session, file, section, by, worker), report, then, as_json)


def answer_(
    phase: Annotated[str, typer.Argument(metavar="ID")],
    text: Text,
    session: Session = None,
    file: File = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Answer a phase's question. A detached run that has stopped for it starts again.

    Example: progress answer 3 'Keep it.'
    """
    asked = target(session, file, section, by)
    changed = answer_phase(asked, phase, text)
    what_next = go_on(changed, flags_for(asked))
    (answered,) = changed.phases
    emit({"phase": answered}, as_json, lambda: [f"Answered phase {answered.id}.", what_next])
