"""What a run shows while it works: a line per event in a pipe, and a live panel at a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from progressfile.runner.agents.base import Adapter
from progressfile.runner.core.instants import clock_time
from progressfile.runner.core.quota import FIVE_HOUR, Limit
from progressfile.runner.core.text import brief
from progressfile.runner.registry.journal import Event
from progressfile.runner.report.log import event_line
from progressfile.runner.system.clock import utc_now

if TYPE_CHECKING:
    from rich.console import RenderableType


class View:
    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.quota: Limit | None = None
        self._phase = self._activity = ""
        self._adapter: Adapter | None = None
        self._until: datetime | None = None

    def show(self, event: Event) -> None:
        if event["event"] == "attempt":
            self._phase = brief(f"Phase {event['phase']}: {event['title']}", 200)
        if event["event"] != "started":  # the attempt that follows says the same
            self.print(event_line(event))

    def print(self, line: str) -> None:
        with suppress(OSError):  # a closed pipe must not end the night
            print(line, flush=True)

    def working(self, adapter: Adapter) -> None:
        self._adapter, self._until, self._activity = adapter, None, "starting the agent"

    def doing(self, activity: str) -> None:
        self._adapter, self._until, self._activity = None, None, brief(activity, 200)

    def waiting(self, until: datetime | None) -> None:
        self._adapter, self._until, self._activity = None, until, "waiting for other workers"

    def panel(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        now, adapter = utc_now(), self._adapter
        done, total = self.counts.get("done", 0), sum(self.counts.values())
        quota = (adapter and adapter.limits.get(FIVE_HOUR)) or self.quota
        summary = f"{done}/{total} done"
        if quota and quota.used is not None and quota.reset > now:
            summary += f" · quota {quota.used:.0f}% used, resets {clock_time(quota.reset, now)}"
        bar = Table.grid(padding=(0, 1))
        bar.add_row(ProgressBar(total or 1, done, width=24), Text(summary))
        activity = (adapter and adapter.activity) or self._activity
        if self._until:
            minutes, seconds = divmod(max(round((self._until - now).total_seconds()), 0), 60)
            activity = f"waiting until {clock_time(self._until, now)} ({minutes // 60}:{minutes % 60:02}:{seconds:02})"
        lines = ((self._phase, "bold"), (activity, "dim"))
        return Group(bar, *(Text(text, style, no_wrap=True, overflow="ellipsis") for text, style in lines))


@contextmanager
def open_view() -> Iterator[View]:
    view = View()
    if not sys.stdout.isatty():
        yield view
        return
    from rich.console import Console
    from rich.live import Live

    console = Console(markup=False, emoji=False, highlight=False, file=sys.stdout)
    # Live takes over stdout, so that the lines scroll above the panel.
    with Live(console=console, get_renderable=view.panel, refresh_per_second=2, transient=True):
        yield view
