"""init and register."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from progressfile.runner.cli.common import (
    By,
    Json,
    OnFailure,
    Reserve,
    Section,
    Until,
    absolute,
    calling_agent,
    calling_chat,
    emit,
    target,
)
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.quota import FIRST_GUESS, current
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import brief, count
from progressfile.runner.core.typed_times import future
from progressfile.runner.operations.register import Registration, init, register
from progressfile.runner.operations.registration import task_name
from progressfile.runner.operations.wording import wake_up_lines
from progressfile.runner.registry.entry_file import plan_of, same_file
from progressfile.runner.registry.window_file import load_window
from progressfile.runner.system.clock import utc_now

PlanFile = Annotated[str | None, typer.Option(metavar="F", help="The plan's path.")]


def init_(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A short name.")],
    phase: Annotated[
        list[str] | None, typer.Option("--phase", "-p", metavar="TITLE", help="A phase; repeat for more.")
    ] = None,
    here: Annotated[bool, typer.Option("--here", help="Write ./PROGRESS.md.")] = False,
    file: PlanFile = None,
    lang: Annotated[Literal["en", "de"], typer.Option(help="The language of the headings.")] = "en",
    as_json: Json = False,
) -> None:
    """Write a new plan, and register it for this directory.

    Example: progress init cleanup -p "Fix imports" -p "Type the API"
    """
    if here and file:
        raise typer.BadParameter("give one of them", param_hint="--here and --file")
    path = absolute(file or "PROGRESS.md") if file or here else None
    registration = init(target(), task_name(task), path, phase or [], lang)
    emit(registration.answer, as_json, lambda: _lines(registration, utc_now()))


def register_(
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="A short name.")] = None,
    file: PlanFile = None,
    reset: Annotated[str | None, typer.Option(metavar="TIME", help="When the usage window resets.")] = None,
    pace: Annotated[
        Literal["continuous", "window"] | None, typer.Option(help="Work while there is quota, or one phase a window.")
    ] = None,
    scheduler: Annotated[
        Literal["cron", "wakeup", "none"] | None,
        typer.Option(help="The chat's tool: CronCreate (default), ScheduleWakeup or none."),
    ] = None,
    until: Until = None,
    reserve: Reserve = None,
    on_failure: OnFailure = None,
    section: Section = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Bind this directory to a plan, and arm the chat's wake-up.

    The plan is --file, else the one already bound to this task, else the task's newest in HOME/audit, else
    ./PROGRESS.md, else a new template.

    Example: progress register --file tasks.md --reset 19:30
    """
    settings = Settings(
        agent=calling_agent(),
        pace=pace,
        scheduler=scheduler,
        until=future(until, utc_now(), "--until"),
        reserve=reserve,
        on_failure=on_failure,
        section=section,
        by=by,
    )
    if reset is None and calling_chat():
        _await_status_line()
    name = None if task is None else task_name(task)
    path = None if file is None else absolute(file)
    registration = register(target()._replace(settings=settings), name, path, reset, may_defer=not as_json)
    emit(registration.answer, as_json, lambda: _lines(registration, utc_now()))


def _await_status_line() -> None:
    """In a chat's first turn it reports the reset a moment after we are called; waiting spares a question."""
    from progressfile.runner.chat.install import is_installed  # only a chat needs it

    if not is_installed(Path.cwd()):
        return
    for _ in range(30):
        if current(load_window(), "claude", utc_now()):
            return
        time.sleep(0.05)


def _lines(registration: Registration, now: datetime) -> list[str]:
    answer = registration.answer
    source = f"a guess: {answer.source}" if answer.source == FIRST_GUESS else answer.source
    tally = f"{answer.counts['done']} of {count(sum(answer.counts.values()), 'phase')} done"
    lines = [
        f"Registered {answer.task} as {answer.session}{_replacing(registration)}.",
        answer.remark,
        f"Plan: {answer.file}" + ("" if answer.placeholders else f" ({tally})"),
        f"Reset: {when(instant(answer.reset) or now, now)} ({source})",
        _schedule_line(registration, now),
    ]
    if answer.others:
        others = ", ".join(f"{other.task_name} ({other.session_label})" for other in answer.others)
        lines.append(f"Also active: {brief(others, 300)}")
    lines.append("Closing the chat, standby or an open dialog kills a chat's wake-up; `progress run` survives them.")
    if answer.unapproved:
        lines += [f"Unapproved check, phase {check.id}: {check.command}" for check in answer.unapproved[:20]]
        lines.append("A person must approve these with `progress trust`.")
    if answer.ask_reset:
        lines.append("Ask the user for the reset time, then: progress window set 'TIME'")
    lines += wake_up_lines(answer)
    if answer.placeholders:
        return [*lines, "The plan has no phases yet. For each one, run: progress add 'TITLE'"]
    return [*lines, "Run: progress next"]


def _replacing(registration: Registration) -> str:
    old = registration.replaced
    if not old:
        return ""
    if same_file(plan_of(old), plan_of(registration.entry)):
        return f", replacing {old['task_name']}"
    return f", replacing {old['task_name']} ({plan_of(old)})"


def _schedule_line(registration: Registration, now: datetime) -> str:
    entry = registration.entry
    stops = ["every phase is done"]
    stops.append("a phase fails" if entry.get("on_failure") == "stop" else "two fail in a row")
    if until := instant(entry.get("until")):
        stops.append(f"it is {when(until, now)}")
    wake = instant(entry.get("next_wake_at"))
    wake_text = when(wake, now) if wake else "none"
    return f"Wake-up: {wake_text}. Pace: {registration.answer.pace}. Stops when {', or '.join(stops)}."
