"""init and register."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from progressfile.parsers.plan.problems import is_placeholder
from progressfile.runner.cli.common import By, Json, OnFailure, Reserve, Section, Until, absolute, emit, future, target
from progressfile.runner.cli.window import tell_reset
from progressfile.runner.core.checks import unapproved
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.instants import instant, iso, when
from progressfile.runner.core.quota import FIRST_GUESS, FIVE_HOUR, LATER_GUESS, current, with_guess
from progressfile.runner.core.text import brief, count
from progressfile.runner.job import Job, transact
from progressfile.runner.operations import answers, registration
from progressfile.runner.operations.wording import wake_up_lines
from progressfile.runner.registry.entry_file import label_of, plan_of, same_file
from progressfile.runner.registry.window_file import load_window
from progressfile.runner.report.status import window_json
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
    name = registration.task_name(task)

    def init(job: Job) -> tuple[dict[str, Any], list[str]]:
        path = absolute(file or "PROGRESS.md") if file or here else registration.default_path(job, name)
        old = registration.bind(job, name, path, {})
        registration.create_plan(job, phase or [], lang)
        return _announce(job, old)

    answer, lines = transact(target(), init)
    emit(answer, as_json, lambda: lines)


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

    def register(job: Job) -> tuple[dict[str, Any], list[str]]:
        name, path = _choose(job, task, file)
        options: dict[str, Any] = {"pace": pace, "scheduler": scheduler, "reserve": reserve, "on_failure": on_failure}
        options |= {"until": future(until, job.now, "--until"), "section": section, "by": by}
        old = registration.bind(job, name, path or registration.default_path(job, name), options)
        if not path:
            registration.create_plan(job, [], "en")
        if reset is not None:
            tell_reset(job, reset, None)
        return _announce(job, old)

    if reset is None and target().chat:
        _await_status_line()
    answer, lines = transact(target(), register)
    emit(answer, as_json, lambda: lines)


def _await_status_line() -> None:
    """In a chat's first turn it reports the reset a moment after we are called; waiting spares a question."""
    from progressfile.runner.chat.install import is_installed

    for _ in range(30 if is_installed(Path.cwd()) else 0):
        if current(load_window(), "claude", utc_now()):
            return
        time.sleep(0.05)


def _choose(job: Job, task: str | None, file: str | None) -> tuple[str, Path | None]:
    name = None if task is None else registration.task_name(task)
    if file is not None:
        return name or registration.task_for(job, absolute(file)), absolute(file)
    old = registration.present_entry(job)
    if old and plan_of(old).exists() and (name == old["task_name"] or (not name and old["status"] != "done")):
        return old["task_name"], plan_of(old)
    name = name or registration.default_task(job.target.cwd)
    return name, registration.existing_plan(job, name)


def _guess(job: Job) -> bool:
    """Guess the reset if none is known. Returns whether the chat should ask its owner: once per window."""
    key = (job.caller.account.agent, FIVE_HOUR)
    job.window = with_guess(job.window, key[0], job.now, FIRST_GUESS)
    limit = job.window[key]
    ask = limit.guessed and not limit.asked and job.target.chat is not None
    if limit.guessed:
        source = FIRST_GUESS if limit.source == LATER_GUESS else limit.source
        job.window = {**job.window, key: limit._replace(asked=limit.asked or ask, source=source)}
    return ask


def _announce(job: Job, old: Entry | None) -> tuple[dict[str, Any], list[str]]:
    registration.start_afresh(job, allow_placeholders=True)
    ask = _guess(job)
    entry, limit = job.entry, job.window[job.caller.account.agent, FIVE_HOUR]
    if job.target.chat:
        entry["chat"] = job.target.chat
    others = [e for key, e in job.registry.sessions.items() if key != job.session and e["status"] == "active"]
    answer = answers.keep_armed(job) | {
        **{"session": job.session, "task": entry["task_name"], "file": str(job.path), "counts": job.plan.counts()},
        **{"reset": iso(limit.reset), "source": limit.source, "ask_reset": ask},
        **{"next_wake_at": entry["next_wake_at"], "pace": entry.get("pace", "continuous")},
        "window": window_json(job.window, job.now),
        "replaced": old and old["task_name"],
        "others": [{"session_label": label_of(other), "task_name": other["task_name"]} for other in others],
        "unapproved": [{"id": p.id, "command": p.verify} for p in unapproved(job.plan, job.approval)],
        "placeholders": sum(map(is_placeholder, job.plan.phases)),
    }
    return answer, _lines(job, answer, old, limit.guessed)


def _lines(job: Job, answer: dict[str, Any], old: Entry | None, guessed: bool) -> list[str]:
    entry, counts, now = job.entry, answer["counts"], job.now
    wake, until = instant(answer["next_wake_at"]), instant(entry.get("until"))
    stops = ["every phase is done", "a phase fails" if entry.get("on_failure") == "stop" else "two fail in a row"]
    stops += [f"it is {when(until, now)}"] if until else []
    others = [f"{other['task_name']} ({other['session_label']})" for other in answer["others"]]
    replaced = old and f", replacing {old['task_name']}" + (
        "" if same_file(plan_of(old), job.path) else f" ({plan_of(old)})"
    )
    lines = [
        f"Registered {answer['task']} as {job.session}{replaced or ''}.",
        f"Plan: {job.path} ({counts['done']} of {count(sum(counts.values()), 'phase')} done)",
        f"Reset: {when(instant(answer['reset']) or now, now)} ({'a guess: ' * guessed}{answer['source']})",
        f"Wake-up: {when(wake, now) if wake else 'none'}. Pace: {answer['pace']}. Stops when {', or '.join(stops)}.",
        f"Also active: {brief(', '.join(others), 300)}" if others else "",
        "Closing the chat, standby or an open dialog kills a chat's wake-up; `progress run` survives them.",
        *(f"Unapproved check, phase {check['id']}: {check['command']}" for check in answer["unapproved"][:20]),
        "A person must approve these with `progress trust`." if answer["unapproved"] else "",
        "Ask the user for the reset time, then: progress window set 'TIME'" if answer["ask_reset"] else "",
        *wake_up_lines(answer),
    ]
    if answer["placeholders"]:
        return [*lines, "The plan has no phases yet. For each one, run: progress add 'TITLE'"]
    return [*lines, "Run: progress next"]
