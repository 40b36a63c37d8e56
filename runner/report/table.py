"""Every plan's standing, as a table."""

from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from progressfile.runner.core.text import brief
from progressfile.runner.registry.entry_file import label_of
from progressfile.runner.report.status import Standing


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def overview(standings: list[Standing], footer: list[str], now: datetime) -> RenderableType:
    if not standings:
        return Group(Text("No plan to show. Finished ones need --all."), *map(Text, footer))
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in ("Task", "Done", "Phase", "State", "Wake-up"):
        table.add_column(name, overflow="fold")
    for standing in standings:
        table.add_row(*_cells(standing, now))
    errors = [Text(standing.phase_text(), "red") for standing in standings if standing.error]
    return Group(table, *errors, *map(Text, footer))


def _cells(standing: Standing, now: datetime) -> list[Text]:
    task = Text(brief(standing.entry["task_name"], 60))
    task.append(f"\n{brief(label_of(standing.entry), 40)}\n{standing.entry_id}", "dim")
    return [
        task,
        Text(standing.progress_text()),
        Text("unreadable: see below" if standing.error else standing.phase_text()),
        Text(standing.state_text(), _colour(standing)),
        Text(standing.wake_text(now), "red" if standing.overdue else ""),
    ]


def _colour(standing: Standing) -> str:
    if standing.overdue or standing.error or standing.entry.get("reason") or standing.run_is_missing:
        return "red"
    return "green" if standing.run_alive else ""
