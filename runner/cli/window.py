"""window, window set and window clear."""

from typing import Annotated

import typer

from progressfile.runner.cli.common import Json, calling_agent, emit
from progressfile.runner.core.quota import Window
from progressfile.runner.operations.window import change_window, window_json, with_reset
from progressfile.runner.registry.window_file import load_window
from progressfile.runner.report.status import window_lines
from progressfile.runner.system.clock import utc_now

window_ = typer.Typer(rich_markup_mode=None)


def _show(window: Window, as_json: bool) -> None:
    now = utc_now()
    emit(window_json(window, now), as_json, lambda: window_lines(window, now))


@window_.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: Json = False) -> None:
    """Show, set or clear what is known of the usage window."""
    if not context.invoked_subcommand:
        _show(load_window(), as_json)


@window_.command("set")
def set_(
    time: Annotated[list[str], typer.Argument(metavar="TIME")],
    used: Annotated[float | None, typer.Option(metavar="PCT", min=0, max=100, help="How much is spent.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="claude (default) or codex.")] = None,
    as_json: Json = False,
) -> None:
    """Say when the window resets.

    TIME is 19:30, 7:30pm, 19 Uhr, 2h15m, ISO 8601, epoch seconds, or a pasted limit message, which also marks
    the quota as used up.

    Example: progress window set 2h15m --used 40
    """
    now = utc_now()

    def with_new_reset(window: Window) -> Window:
        return with_reset(window, " ".join(time), now, default_agent=calling_agent(), agent=agent, used=used)

    _show(change_window(with_new_reset, now), as_json)


@window_.command()
def clear(as_json: Json = False) -> None:
    """Forget every reset and all usage."""
    _show(change_window(lambda _window: {}, utc_now()), as_json)
