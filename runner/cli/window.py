"""window, window set and window clear."""

from typing import Annotated

import typer

from progressfile.parsers.errors import UserError
from progressfile.parsers.limit_messages import parse_limit
from progressfile.parsers.times import parse_time
from progressfile.runner.cli.common import Json, emit, target
from progressfile.runner.core.instants import iso
from progressfile.runner.core.quota import FIVE_HOUR, UNDATED, USER, Limit, merge, spent
from progressfile.runner.job import Job, look, transact
from progressfile.runner.report.status import window_json, window_lines

window_ = typer.Typer(rich_markup_mode=None)


def tell_reset(job: Job, typed: str, used: float | None, agent: str | None = None) -> None:
    """Take a person's word for the reset: a time, or a pasted limit message."""
    message = parse_limit(typed, job.now)
    agent = agent or (message.agent if message else job.caller.account.agent)
    if message and not message.reset:
        raise UserError("that limit message names no reset that we can read; give the time itself")
    kind = message.kind if message else FIVE_HOUR
    if message and message.reset:
        limit = spent(message.reset.replace(microsecond=0), USER)
        if typed.lstrip().lower().startswith("resets"):  # from the usage screen, which does not say "used up"
            limit = Limit(limit.reset, USER, used)
    else:
        limit = Limit(parse_time(typed, job.now).replace(microsecond=0), USER, used)
        if (job.now - limit.reset).total_seconds() > 60:
            raise UserError(f"{iso(limit.reset)} has passed; give the next reset, or run `progress window clear`")
    # A reset of "now" says that the window is fresh, so what we knew goes in any case.
    rest = {key: old for key, old in job.window.items() if key not in ((agent, kind), (agent, UNDATED))}
    job.window = merge(rest, (agent, kind), limit, job.now)


def _show(job: Job, as_json: bool) -> None:
    emit(window_json(job.window, job.now), as_json, lambda: window_lines(job.window, job.now))


@window_.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: Json = False) -> None:
    """Show, set or clear what is known of the usage window."""
    if not context.invoked_subcommand:
        _show(look(target()), as_json)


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

    def change(job: Job) -> Job:
        tell_reset(job, " ".join(time), used, agent)
        return job

    _show(transact(target(), change), as_json)


@window_.command()
def clear(as_json: Json = False) -> None:
    """Forget every reset and all usage."""

    def forget(job: Job) -> Job:
        job.window = {} if job.window else job.window
        return job

    _show(transact(target(), forget), as_json)
