"""list, status and watch."""

import sys
import time
from datetime import datetime
from typing import Annotated

import typer

from progressfile.runner.cli.common import Json, Session, emit, target
from progressfile.runner.core.entry import Entry
from progressfile.runner.operations.window import window_json
from progressfile.runner.operations.wording import question_line
from progressfile.runner.registry.entry_file import Registry, label_of, plan_of
from progressfile.runner.registry.paths import job_folders
from progressfile.runner.registry.target import registration_hint
from progressfile.runner.registry.transaction import look
from progressfile.runner.registry.window_file import load_window
from progressfile.runner.report.status import Standing, standing, standing_of, window_lines
from progressfile.runner.system.clock import utc_now

All = Annotated[bool, typer.Option("--all", help="Also the finished ones whose report you have read.")]


def _standings(everything: bool, now: datetime) -> list[Standing]:
    registry = Registry()
    shown = [entry_id for entry_id, entry in registry.entries.items() if everything or _is_news(entry)]
    return [standing_of(entry_id, registry, now) for entry_id in shown]


def _is_news(entry: Entry) -> bool:
    return entry["status"] != "done" or bool(entry.get("unseen"))


def list_(everything: All = False, as_json: Json = False) -> None:
    """Show every project's plan: progress, phase, state and next wake-up.

    Example: progress list --all
    """
    now = utc_now()
    window = load_window()
    standings = _standings(everything, now)
    if as_json:
        emit({"sessions": [one.as_json() for one in standings], "window": window_json(window, now)}, True, list)
        return
    from progressfile.runner.report import table  # rich is slow to load

    table.console().print(table.overview(standings, window_lines(window, now), now))


def watch_(everything: All = False) -> None:
    """Show the list, live, until Ctrl-C.

    Example: progress watch
    """
    if not sys.stdout.isatty():
        list_(everything)
        return
    from rich.live import Live

    from progressfile.runner.report import table

    with Live(console=table.console(), auto_refresh=False) as live:
        while True:
            now = utc_now()
            footer = window_lines(load_window(), now)
            live.update(table.overview(_standings(everything, now), footer, now), refresh=True)
            seconds_taken = (utc_now() - now).total_seconds()
            time.sleep(max(1, 10 * seconds_taken))  # large plans must not keep a core busy


def status_(session: Session = None, as_json: Json = False) -> None:
    """Show this directory's plan, and the usage window.

    Example: progress status
    """
    transaction = look(target(session))
    now = transaction.now
    window = load_window()
    entries = transaction.registry.entries
    others = sum(entry_id != transaction.entry_id and entries[entry_id]["status"] != "done" for entry_id in entries)
    data: dict[str, object] = {"entry": None, "window": window_json(window, now), "others": others}
    lines = [f"No plan is registered here; {registration_hint(transaction.target.cwd)}."]
    if transaction.located:
        here = standing(transaction)
        data = here.as_json() | data | {"entry": here.as_json()}
        lines = _status_lines(here, now)
        if worktrees := [str(folder) for folder in job_folders(transaction.path).values()]:
            data["job_worktrees"] = worktrees
            fate = "" if here.run_alive else " (the next `run`, or `remove`, saves their work and deletes them)"
            lines.append(f"Jobs' worktrees: {', '.join(worktrees)}{fate}")
    emit(data, as_json, lambda: [*lines, *window_lines(window, now), f"Other entries: {others}"])


def _status_lines(here: Standing, now: datetime) -> list[str]:
    state = here.state_text()
    if detail := here.entry.get("detail"):
        state += f": {detail}"
    return [
        f"Task: {here.entry['task_name']} ({label_of(here.entry)}, {here.entry_id})",
        f"Plan: {plan_of(here.entry)}",
        f"Worktree: {here.entry['worktree']} ({here.entry.get('branch')})" if here.entry.get("worktree") else "",
        f"Done: {here.progress_text()}",
        f"Error: {here.error}" if here.error else f"Phase: {here.phase_text()}",
        f"State: {state}",
        *map(str, here.jobs),
        *map(question_line, here.questions),
        f"Wake-up: {here.wake_text(now)}",
    ]
