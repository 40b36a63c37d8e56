"""What a run shows while it works: a line per event in a pipe, and a live panel at a terminal."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from progressfile.runner.agents.base import Adapter
from progressfile.runner.core.effects import Wait
from progressfile.runner.core.instants import clock_time
from progressfile.runner.core.quota import FIVE_HOUR, exhausted_until
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.report.jobs import jobs_of
from progressfile.runner.report.log import timed_line
from progressfile.runner.system.clock import utc_now

if TYPE_CHECKING:
    from rich.console import RenderableType


class Display:
    def __init__(self) -> None:
        self._state: State | None = None
        self._counts: dict[str, int] = {}
        self._activities: dict[str, str | Adapter] = {}  # by phase
        self._until: datetime | None = None
        self._printing = threading.Lock()

    def update(self, transaction: Transaction) -> None:
        """Show what a transaction has saved."""
        self._state = transaction.state
        if transaction.state.identified:
            self._counts = transaction.state.counts()
        for line in transaction.journal_lines:
            if line["event"] == "attempt_ended":
                self._activities.pop(line["identity"], None)
            if line["event"] not in ("started", "check_passed"):  # the line that follows says the same
                self.print(timed_line(line))

    def print(self, line: str) -> None:
        with self._printing, suppress(OSError):  # a closed pipe must not end the night
            print(line, flush=True)

    def working(self, phase: str, adapter: Adapter) -> None:
        self._activities[phase] = adapter

    def waiting(self, wait: Wait) -> None:
        self._until = wait.until

    def doing(self, phase: str, activity: str) -> None:
        self._activities[phase] = brief(activity, 200)
        self._until = None

    def panel(self) -> "RenderableType":
        # rich is slow to load, and a run in a pipe never needs it.
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        done = self._counts.get("done", 0)
        total = sum(self._counts.values())
        bar = Table.grid(padding=(0, 1))
        bar.add_row(ProgressBar(total or 1, done, width=24), Text(f"{done}/{total} done"))
        lines = self._lines(self._state, utc_now()) if self._state else ()
        return Group(bar, *(Text(text, style, no_wrap=True, overflow="ellipsis") for text, style in lines))

    def _lines(self, state: State, now: datetime) -> Iterator[tuple[str, str]]:
        """Each with its style."""
        for client in state.given.clients:
            if quota := self._quota_text(state, client, now):
                yield f"{client}: {quota}", ""
        jobs = jobs_of(state)
        for identity, job in jobs.items():
            activity = self._activities.get(identity, "waiting for its turn")
            yield str(job), "bold"
            yield f"  {activity if isinstance(activity, str) else activity.activity or 'starting the agent'}", "dim"
        if until := self._until:
            minutes, seconds = divmod(max(round((until - now).total_seconds()), 0), 60)
            hours, minutes = divmod(minutes, 60)
            yield f"waiting until {clock_time(until, now)} ({hours}:{minutes:02}:{seconds:02})", "dim"
        elif not jobs:
            yield "waiting for other workers", "dim"

    def _quota_text(self, state: State, client: str, now: datetime) -> str:
        if client in state.record.passed_over:
            return "passed over"
        if reset := exhausted_until(state.window, state.account._replace(agent=client, model=""), 0, now):
            return f"quota used up, resets {clock_time(reset, now)}"
        quota = state.window.get((client, FIVE_HOUR))
        for activity in list(self._activities.values()):  # a working agent has the latest figures
            if isinstance(activity, Adapter) and activity.request.settings.agent == client:
                quota = activity.limits.get(FIVE_HOUR, quota)
        if not quota or quota.used is None or quota.reset <= now:
            return ""
        return f"quota {quota.used:.0f}% used, resets {clock_time(quota.reset, now)}"


@contextmanager
def open_display() -> Iterator[Display]:
    display = Display()
    if not sys.stdout.isatty():
        yield display
        return
    from rich.console import Console
    from rich.live import Live

    console = Console(markup=False, emoji=False, highlight=False, file=sys.stdout)
    # Live takes over stdout, so that the lines scroll above the panel.
    with Live(console=console, get_renderable=display.panel, refresh_per_second=2, transient=True):
        yield display
