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
from progressfile.runner.registry import journal
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.entry_file import same_file
from progressfile.runner.registry.transaction import Transaction, look
from progressfile.runner.report.log import timed_line
from progressfile.runner.report.summary import Summary, build_summary, summary_text


def _in_words(lines: list[journal.Line]) -> list[str]:
    texts = []
    for line in lines:
        texts.append(timed_line(line, "%b %d %H:%M:%S"))
        if "log" in line:
            texts.append(f"    output: {line['log']}")
    return texts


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
    latest = list(islice(journal.newest_first(path), lines or None))
    latest.reverse()
    if follow:
        _follow(path, latest, as_json)
    else:
        emit({"events": latest}, as_json, lambda: _in_words(latest) or ["Nothing has happened yet."])


def _follow(path: Path, lines: list[journal.Line], as_json: bool) -> None:
    last_number = 0
    while True:
        texts = [json.dumps(line) for line in lines] if as_json else _in_words(lines)
        say(*texts)
        sys.stdout.flush()
        if lines:
            last_number = lines[-1].get("n", last_number)
        time.sleep(0.5)
        lines = _lines_after(path, last_number)


def _lines_after(path: Path, number: int) -> list[journal.Line]:
    newer = takewhile(lambda line: line.get("n", 0) > number, journal.newest_first(path))
    return list(newer)[::-1]


def report_(
    html: Annotated[str | None, typer.Option(metavar="F", help="Also write one self-contained page.")] = None,
    session: Session = None,
    file: File = None,
    as_json: Json = False,
) -> None:
    """Sum up the last night: done, failed, what needs you, time, tokens and commits.

    Example: progress report --html night.html
    """
    transaction = look(target(session, file))
    summary = build_summary(transaction)
    lines = [summary_text(summary, transaction.now)]
    if html:
        _write_page(transaction, summary, html)
        lines.append(f"Wrote {html}")
    emit(summary.as_json(), as_json, lambda: lines)


def _write_page(transaction: Transaction, summary: Summary, name: str) -> None:
    from progressfile.runner.report.html import summary_page  # mistune is slow to load

    if same_file(absolute(name), transaction.path):
        raise UserError("this is the plan itself; give --html another name", file=name)
    markdown = "" if summary.standing.error else transaction.state.plan.source.text
    with locked() as batch:
        batch.put(absolute(name), summary_page(summary, markdown).encode(errors="replace"), 0o666)
