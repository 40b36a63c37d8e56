"""window, window set and window clear."""

from contextlib import suppress
from typing import Annotated

import typer

from progressfile.parsers.errors import UserError
from progressfile.runner.cli.common import Json, calling_agent, emit, target
from progressfile.runner.core.events import Rearm
from progressfile.runner.core.quota import Window
from progressfile.runner.operations.advance import rearm
from progressfile.runner.operations.answers import WithWakeUps
from progressfile.runner.operations.window import change_window, window_json, with_reset
from progressfile.runner.operations.wording import wake_up_lines
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look, transact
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

    window = change_window(with_new_reset, now)
    emit(window_json(window, now), as_json, lambda: [*window_lines(window, now), *_first_wake_ups(target())])


def _first_wake_ups(asked: Target) -> list[str]:
    """Those that `register` has held back while its chat asked for the reset."""
    here = look(asked)
    is_its_chat = asked.chat and here.located and here.entry.get("chat") == asked.chat
    if not is_its_chat or asked.chat in (here.entry.get("armed") or {}):
        return []
    answer = WithWakeUps()
    with suppress(UserError):  # `next` will name what is wrong with the plan
        answer.set_wake_ups(here.entry_id, transact(asked, lambda transaction: rearm(transaction, Rearm())))
    return wake_up_lines(answer)


@window_.command()
def clear(as_json: Json = False) -> None:
    """Forget every reset and all usage."""
    _show(change_window(lambda _window: {}, utc_now()), as_json)
