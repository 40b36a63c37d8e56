"""run."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from progressfile.parsers.errors import UserError
from progressfile.parsers.times import parse_duration
from progressfile.runner import moves
from progressfile.runner.cli.common import (
    By,
    OnFailure,
    Reserve,
    Section,
    Session,
    Until,
    VerifyAt,
    absolute,
    emit,
    future,
    say,
    target,
)
from progressfile.runner.core.checks import Approval
from progressfile.runner.core.instants import instant, when
from progressfile.runner.job import Job, Target, look, transact
from progressfile.runner.operations import registration
from progressfile.runner.registry.approval_file import save_approval
from progressfile.runner.registry.entry_file import plan_of, same_file, token_of
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_file import run_path
from progressfile.runner.registry.run_lock import run_is_alive
from progressfile.runner.run import background as detached
from progressfile.runner.run import preflight
from progressfile.runner.run.notify import checked_url
from progressfile.runner.run.options import Options
from progressfile.runner.run.service import login_warning
from progressfile.runner.run.start import run_to_end
from progressfile.runner.system.clock import utc_now
from progressfile.runner.system.processes import interruptible


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def run_(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[PLAN] [-- AGENT ARGUMENTS]")] = None,
    agent: Annotated[Literal["claude", "codex"], typer.Option(help="The client, and whose quota counts.")] = "claude",
    agent_cmd: Annotated[str, typer.Option(metavar="CMD", help="Any other agent; its brief is on stdin.")] = "",
    verify: Annotated[str | None, typer.Option(metavar="CMD", help="A check for every phase.")] = None,
    verify_at: VerifyAt = None,
    trust: Annotated[bool, _flag("--trust", "Approve the plan's own checks without asking.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="Let Claude run this; repeat for more.")
    ] = None,
    attempts: Annotated[int, typer.Option(metavar="N", min=1, help="Tries before a phase has failed.")] = 3,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Wait until this time first.")] = None,
    until: Until = None,
    reserve: Reserve = None,
    margin: Annotated[str, typer.Option(metavar="SPAN", help="Go on this long after a reset.")] = "15s",
    timeout: Annotated[str, typer.Option(metavar="SPAN", help="The most for one attempt, or one check.")] = "2h",
    commit: Annotated[bool, _flag("--commit", "Make a git commit after each phase.")] = False,
    allow_overage: Annotated[bool, _flag("--allow-overage", "Go on when the work costs paid credits.")] = False,
    allow_api_key: Annotated[bool, _flag("--allow-api-key", "Pass an API key on to the agent.")] = False,
    on_failure: OnFailure = None,
    notify: Annotated[str, typer.Option(metavar="CMD", help="Run this with each notice on stdin.")] = "",
    notify_url: Annotated[list[str] | None, typer.Option(metavar="URL", help="An apprise URL or config file.")] = None,
    detach: Annotated[bool, _flag("--detach", "Go on in the background.")] = False,
    dry_run: Annotated[bool, _flag("--dry-run", "Print the summary, and start nothing.")] = False,
    session: Session = None,
    section: Section = None,
    by: By = None,
    as_json: Annotated[bool, _flag("--json", "Print the summary of --dry-run or --detach as JSON.")] = False,
) -> None:
    """Work through the plan headless, with a fresh agent for each phase, waiting out usage limits.

    Exits 0 when all is done, 3 when it stopped with work left, 1 on an error, 130 or 143 when interrupted.

    Example: progress run tasks.md --verify 'pytest -q' --allow pytest --until 7:00
    """
    plan, extra = _split(words or [], context.obj)
    now = utc_now()
    options = Options(
        agent=agent,
        agent_cmd=agent_cmd,
        extra=extra,
        allow=allow or [],
        attempts=attempts,
        start=future(start, now, "--start") or "",
        margin=parse_duration(margin).total_seconds(),
        timeout=parse_duration(timeout).total_seconds(),
        commit=commit,
        allow_overage=allow_overage,
        allow_api_key=allow_api_key,
        notify=notify,
        notify_urls=[checked_url(url, will_be_saved=detach) for url in notify_url or []],
        detached=detach,
    )
    if options.timeout <= 0:
        raise typer.BadParameter("must be longer than 0", param_hint="--timeout")
    if any("(" in command or ")" in command for command in options.allow):
        raise typer.BadParameter("give a command's first words, such as 'npm test'", param_hint="--allow")
    settings = {"until": future(until, now, "--until"), "reserve": reserve, "on_failure": on_failure}
    begin, deadline = instant(options.start), instant(settings["until"])
    if begin and deadline and deadline <= begin:
        raise UserError(f"--until ({when(deadline, now)}) is not after --start ({when(begin, now)}); correct one")
    settings |= {"section": section, "by": by}
    asked = target(session)._replace(chat=None, caller=options.caller)

    job = look(asked)
    _prepare(job, plan, settings)
    preflight.refuse_if_unfit(job, options)
    at_end = None if verify_at is None else verify_at == "end"
    job.approval = preflight.wanted_approval(job, verify, at_end, checks=trust, exemptions=trust)
    if not dry_run and (pending := preflight.pending_checks(job)):
        _ask_for_trust(pending)
        job.approval = preflight.wanted_approval(job, verify, at_end, checks=True, exemptions=False)
    with interruptible():
        summary = preflight.summary(job, options)
    lines = [f"{name + ':':<11}{text}" for name, text in summary.items()]
    emit({name.lower().replace(" ", "_"): text for name, text in summary.items()}, as_json, lambda: lines)
    if dry_run:
        return
    job = transact(asked, lambda fresh: _register(fresh, plan, settings, options, job.approval))
    if not detach:
        again = "the same command" if notify_url else shlex.join(["progress", *context.obj])  # a URL may be secret
        raise typer.Exit(run_to_end(Target(job.directory, job.session, token_of(job.entry)), options, again))
    detached.start(job.session or "", job.entry)
    if not as_json:
        say(login_warning(), "The run has started. See it with `progress watch`; stop it with `progress pause`.")


def _split(words: list[str], args: list[str]) -> tuple[Path | None, list[str]]:
    """typer drops the `--`, so the command line itself has to say where the agent's arguments begin."""
    given = args[args.index("--") + 1 :] if "--" in args else []
    ours = words[: len(words) - len(given)]
    if len(ours) > 1:
        raise typer.BadParameter("give one plan, and put the agent's arguments after --", param_hint="PLAN")
    return absolute(ours[0]) if ours else None, given


def _prepare(job: Job, plan: Path | None, settings: dict[str, Any]) -> None:
    """Register the plan if it is new here, and make the entry active."""
    if job.found and run_is_alive(plan_of(job.entry), load_record(plan_of(job.entry))):
        raise UserError("a run is already working in this directory; see `progress status`, or `progress pause` it")
    if plan and not (job.found and same_file(job.path, plan)):
        registration.bind(job, registration.task_for(job, plan), plan, {})
    moves.revive(job, by_person=True)
    job.entry.update({key: value for key, value in settings.items() if value is not None})  # type: ignore[typeddict-item]
    registration.start_afresh(job, allow_placeholders=False)


def _ask_for_trust(pending: list[str]) -> None:
    listed = "".join(f"\n  {check}" for check in pending)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(f"the plan has checks that are not approved; read them, then add --trust:{listed}")
    say(f"The plan asks to run these commands as checks:{listed}")
    if input("Approve them? [y/N] ").strip().lower() not in ("y", "yes"):
        raise UserError("not approved, so nothing was started")


def _register(job: Job, plan: Path | None, settings: dict[str, Any], options: Options, approval: Approval) -> Job:
    _prepare(job, plan, settings)
    if approval != job.approval:
        save_approval(job.batch, job.path, job.directory, approval)
    if options.detached:
        detached.save(job, options)
    else:
        job.batch.remove(run_path(job.session or ""))
    return job
