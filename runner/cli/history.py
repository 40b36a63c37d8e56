"""log and report."""

import json
import shlex
import sys
import time
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated

import typer

from progressfile.parsers.errors import UserError
from progressfile.runner.cli.common import File, Json, Session, absolute, emit, say, target
from progressfile.runner.registry import journal
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.entry_file import Registry, same_file
from progressfile.runner.registry.transaction import Transaction, look
from progressfile.runner.report.log import timed_line
from progressfile.runner.report.summary import Summary, build_summary
from progressfile.runner.report.summary_text import summary_text
from progressfile.runner.system.clock import utc_now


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
    html: Annotated[str | None, typer.Option(metavar="F", help="Also write one page, with the diffs.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every project.")] = False,
    session: Session = None,
    file: File = None,
    as_json: Json = False,
) -> None:
    """Sum up the last night: what needs you, what you can merge, what is left, and what it has cost.

    Example: progress report --html night.html
    """
    if everything and (session or file):
        raise typer.BadParameter("it covers every plan, so name none", param_hint="--all")
    targets = [target(entry_id) for entry_id in Registry().entries] if everything else [target(session, file)]
    reports = [(build_summary(transaction), transaction) for transaction in map(look, targets)]
    texts = [_text(summary, transaction, everything) for summary, transaction in reports]
    lines = ["\n\n".join(texts) or "No plan is registered."]
    if html:
        _write_page(reports, html)
        lines.append(f"Wrote {html}")
    data = [summary.as_json() for summary, _ in reports]
    emit({"reports": data} if everything else data[0], as_json, lambda: lines)
    _mark_as_seen([transaction.entry_id for _, transaction in reports if transaction.entry.get("unseen")])


def _text(summary: Summary, transaction: Transaction, among_others: bool) -> str:
    text = summary_text(summary, transaction.now)
    if not among_others:
        return text
    return f"cd {shlex.quote(str(transaction.directory))}\n{text}"  # its commands work only there


def _write_page(reports: list[tuple[Summary, Transaction]], name: str) -> None:
    from progressfile.runner.report.html import summary_page  # mistune is slow to load

    if any(same_file(absolute(name), transaction.path) for _, transaction in reports):
        raise UserError("this is the plan itself; give --html another name", file=name)
    page = summary_page(reports).encode(errors="replace")
    with locked() as batch:
        batch.put(absolute(name), page, 0o666)


def _mark_as_seen(entry_ids: list[str]) -> None:
    if not entry_ids:
        return
    with suppress(UserError, OSError), locked() as batch:  # a report can be read where nothing can be written
        registry = Registry()
        for entry_id in registry.entries.keys() & entry_ids:
            registry.entries[entry_id].pop("unseen", None)
        registry.save(batch, utc_now())
