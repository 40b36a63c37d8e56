"""log and report."""

import json
import sys
import time
from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated

import typer

from progressfile.parsers.errors import UserError
from progressfile.runner.cli.common import File, Json, Session, absolute, emit, say, target
from progressfile.runner.job import look
from progressfile.runner.registry import journal
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.entry_file import same_file
from progressfile.runner.report.log import event_line
from progressfile.runner.report.summary import build_report, report_text


def _lines(event: journal.Event) -> list[str]:
    return [event_line(event, "%b %d %H:%M:%S"), f"    output: {event['log']}" if "log" in event else ""]


def log_(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new events.")] = False,
    lines: Annotated[int, typer.Option("--lines", "-n", metavar="N", min=0, help="The last N; 0 for all.")] = 200,
    session: Session = None,
    file: File = None,
    as_json: Json = False,
) -> None:
    """Print the plan's journal, with the path of each attempt's output.

    Example: progress log --follow
    """
    path = look(target(session, file)).path
    events = list(islice(journal.newest_first(path), lines or None))[::-1]
    if not follow:
        text = (line for event in events for line in _lines(event))
        return emit({"events": events}, as_json, lambda: list(text) or ["Nothing has happened yet."])
    return _follow(path, events, as_json)


def _follow(path: Path, events: list[journal.Event], as_json: bool) -> None:
    seen = 0
    while True:
        for event in events:
            say(*([json.dumps(event)] if as_json else _lines(event)))
            seen = event.get("n", seen)
        sys.stdout.flush()
        time.sleep(0.5)
        events = list(takewhile(lambda event: event.get("n", 0) > seen, journal.newest_first(path)))[::-1]  # noqa: B023


def report_(
    html: Annotated[str | None, typer.Option(metavar="F", help="Also write one self-contained page.")] = None,
    session: Session = None,
    file: File = None,
    as_json: Json = False,
) -> None:
    """Sum up the last night: done, failed, what needs you, time, tokens and commits.

    Example: progress report --html night.html
    """
    job = look(target(session, file))
    report = build_report(job)
    if html:
        from progressfile.runner.report.html import report_page

        if same_file(absolute(html), job.path):
            raise UserError("this is the plan itself; give --html another name", file=html)
        page = report_page(report, "" if report.row.get("error") else job.plan.source.text)
        with locked() as batch:
            batch.put(absolute(html), page.encode(errors="replace"), 0o666)
    emit(report.as_json(), as_json, lambda: [report_text(report, job.now), f"Wrote {html}" if html else ""])
