"""What a run shows while it works: a line per event in a pipe, and a live panel at a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from progressfile.runner.agents.base import Adapter
from progressfile.runner.core.instants import clock_time
from progressfile.runner.core.quota import FIVE_HOUR, Limit, current
from progressfile.runner.core.text import brief
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.report.log import timed_line
from progressfile.runner.system.clock import utc_now

if TYPE_CHECKING:
    from rich.console import RenderableType


class Display:
    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._quota: Limit | None = None
        self._phase = ""
        self._activity = ""
        self._adapter: Adapter | None = None
        self._until: datetime | None = None

    def update(self, transaction: Transaction) -> None:
        """Show what a transaction has saved."""
        state = transaction.state
        if state.identified:
            self._counts = state.counts()
        self._quota = current(state.window, state.account.agent, transaction.now)
        for line in transaction.journal_lines:
            if line["event"] == "attempt":
                self._phase = brief(f"Phase {line['phase']}: {line['title']}", 200)
            if line["event"] != "started":  # the attempt that follows says the same
                self.print(timed_line(line))

    def print(self, line: str) -> None:
        with suppress(OSError):  # a closed pipe must not end the night
            print(line, flush=True)

    def working(self, adapter: Adapter) -> None:
        self.doing("starting the agent")
        self._adapter = adapter

    def waiting(self, until: datetime | None) -> None:
        self.doing("waiting for other workers")
        self._until = until

    def doing(self, activity: str) -> None:
        self._activity = brief(activity, 200)
        self._adapter = None
        self._until = None

    def panel(self) -> "RenderableType":
        # rich is slow to load, and a run in a pipe never needs it.
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        now = utc_now()
        done = self._counts.get("done", 0)
        total = sum(self._counts.values())
        bar = Table.grid(padding=(0, 1))
        bar.add_row(ProgressBar(total or 1, done, width=24), Text(f"{done}/{total} done{self._quota_text(now)}"))
        phase = Text(self._phase, "bold", no_wrap=True, overflow="ellipsis")
        activity = Text(self._activity_text(now), "dim", no_wrap=True, overflow="ellipsis")
        return Group(bar, phase, activity)

    def _quota_text(self, now: datetime) -> str:
        quota = self._quota
        if adapter := self._adapter:
            quota = adapter.limits.get(FIVE_HOUR, quota)
        if not quota or quota.used is None or quota.reset <= now:
            return ""
        return f" · quota {quota.used:.0f}% used, resets {clock_time(quota.reset, now)}"

    def _activity_text(self, now: datetime) -> str:
        if until := self._until:
            minutes, seconds = divmod(max(round((until - now).total_seconds()), 0), 60)
            hours, minutes = divmod(minutes, 60)
            return f"waiting until {clock_time(until, now)} ({hours}:{minutes:02}:{seconds:02})"
        adapter = self._adapter
        if adapter and adapter.activity:
            return adapter.activity
        return self._activity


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
