"""The overview as a table."""

from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from progressfile.runner.core.text import brief
from progressfile.runner.report.status import Row, phase_text, progress_text, state_text, wake_text


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def overview(rows: list[Row], footer: list[str], now: datetime) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in ("Task", "Done", "Phase", "State", "Wake-up"):
        table.add_column(name, overflow="fold")
    for row in rows:
        needs_you = row["overdue"] or row.get("error") or row.get("reason") or state_text(row) == "run not alive"
        table.add_row(
            Text.assemble(brief(row["task_name"], 60), (f"\n{brief(row['session_label'], 40)}\n{row['id']}", "dim")),
            Text(progress_text(row)),
            Text("unreadable: see below" if row.get("error") else phase_text(row)),
            Text(state_text(row), "red" if needs_you else "green" if row["run_alive"] else ""),
            Text(wake_text(row, now), "red" if row["overdue"] else ""),
        )
    errors = [Text(phase_text(row), "red") for row in rows if row.get("error")]
    return Group(table if rows else Text("No plan to show. Finished ones need --all."), *errors, *map(Text, footer))
