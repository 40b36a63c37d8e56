"""list, status and watch."""

import sys
import time
from datetime import datetime
from typing import Annotated

import typer

from progressfile.runner.cli.common import Json, Session, emit, target
from progressfile.runner.job import look, registration_hint
from progressfile.runner.registry.entry_file import Registry, plan_of
from progressfile.runner.registry.window_file import load_window
from progressfile.runner.report import status as overview
from progressfile.runner.report.status import Row
from progressfile.runner.system.clock import utc_now

All = Annotated[bool, typer.Option("--all", help="Finished entries too.")]


def _rows(everything: bool, now: datetime) -> list[Row]:
    entries = Registry().sessions.items()
    return [overview.standing(key, entry, now) for key, entry in entries if everything or entry["status"] != "done"]


def list_(everything: All = False, as_json: Json = False) -> None:
    """Show every project's plan: progress, phase, state and next wake-up.

    Example: progress list --all
    """
    now, window = utc_now(), load_window()
    rows = _rows(everything, now)
    if as_json:
        return emit({"sessions": rows, "window": overview.window_json(window, now)}, True, list)
    from progressfile.runner.report import table

    return table.console().print(table.overview(rows, overview.window_lines(window, now), now))


def watch_(everything: All = False) -> None:
    """Show the list, live, until Ctrl-C.

    Example: progress watch
    """
    if not sys.stdout.isatty():
        return list_(everything)
    from rich.live import Live

    from progressfile.runner.report import table

    with Live(console=table.console(), auto_refresh=False) as live:
        while True:
            now = utc_now()
            live.update(
                table.overview(_rows(everything, now), overview.window_lines(load_window(), now), now), refresh=True
            )
            time.sleep(max(1, 10 * (utc_now() - now).total_seconds()))  # large plans must not keep a core busy


def status_(session: Session = None, as_json: Json = False) -> None:
    """Show this directory's plan, and the usage window.

    Example: progress status
    """
    job = look(target(session))
    row = overview.standing(job.session, job.entry, job.now) if job.session else None
    others = sum(key != job.session and entry["status"] != "done" for key, entry in job.registry.sessions.items())
    lines = [f"No plan is registered here; {registration_hint(job.target.cwd)}."]
    if row:
        lines = [
            f"Task: {row['task_name']} ({row['session_label']}, {row['id']})",
            f"Plan: {plan_of(job.entry)}",
            f"Done: {overview.progress_text(row)}",
            f"{'Error' if row.get('error') else 'Phase'}: {row.get('error') or overview.phase_text(row)}",
            f"State: {overview.state_text(row)}" + (f": {row['detail']}" if row.get("detail") else ""),
            f"Wake-up: {overview.wake_text(row, job.now)}",
        ]
    lines += [*overview.window_lines(job.window, job.now), f"Other entries: {others}"]
    result = {**(row or {}), "entry": row, "window": overview.window_json(job.window, job.now), "others": others}
    emit(result, as_json, lambda: lines)
