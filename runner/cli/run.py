"""run."""

import shlex
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import replace

from progressfile.parsers.agent_names import Agent, parse_agent
from progressfile.parsers.errors import UserError
from progressfile.parsers.times import parse_duration
from progressfile.runner.agents.clients import adapter_for
from progressfile.runner.agents.command import account_of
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
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.registry.entry_file import token_of
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look, transact
from progressfile.runner.run import background, preflight
from progressfile.runner.run.launch import general_request
from progressfile.runner.run.notify import checked_url
from progressfile.runner.run.outlook import outlook, phases_at_once, try_first_check
from progressfile.runner.run.place import prepared_place, with_earlier_worktree
from progressfile.runner.run.preflight import Consent, Shown
from progressfile.runner.run.service import login_warning
from progressfile.runner.run.start import run_to_end
from progressfile.runner.system.clock import utc_now
from progressfile.runner.system.processes import interruptible


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def run_(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[PLAN] [-- AGENT ARGUMENTS]")] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLIENT[:MODEL]", help="claude (the default) or codex. Repeat it to fall over to the next."
        ),
    ] = None,
    agent_cmd: Annotated[str, typer.Option(metavar="CMD", help="Any other agent; its brief is on stdin.")] = "",
    jobs: Annotated[
        int, typer.Option(metavar="N", min=1, max=16, help="Work on up to N independent phases at once.")
    ] = 1,
    verify: Annotated[str | None, typer.Option(metavar="CMD", help="A check for every phase.")] = None,
    verify_at: VerifyAt = None,
    trust: Annotated[bool, _flag("--trust", "Approve the plan's own checks without asking.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="Let Claude run this outside its sandbox; repeat for more.")
    ] = None,
    no_sandbox: Annotated[bool, _flag("--no-sandbox", "Do not turn Claude's sandbox on.")] = False,
    attempts: Annotated[int, typer.Option(metavar="N", min=1, help="Tries before a phase has failed.")] = 3,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Wait until this time first.")] = None,
    until: Until = None,
    free_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Use no five-hour window that would still be open then.")
    ] = None,
    reserve: Reserve = None,
    margin: Annotated[str, typer.Option(metavar="SPAN", help="Go on this long after a reset.")] = "15s",
    timeout: Annotated[str, typer.Option(metavar="SPAN", help="The most for one attempt, or one check.")] = "2h",
    commit: Annotated[bool, _flag("--commit", "Commit each phase's change, and nothing else.")] = False,
    worktree: Annotated[bool, _flag("--worktree", "Work and commit on a branch and in a folder of its own.")] = False,
    setup: Annotated[str, typer.Option(metavar="CMD", help="Run this once in each new worktree.")] = "",
    allow_overage: Annotated[bool, _flag("--allow-overage", "Go on when the work costs paid credits.")] = False,
    allow_api_key: Annotated[
        bool, _flag("--allow-api-key", "Let a key, a token or a cloud provider be billed.")
    ] = False,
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

    Example: progress run tasks.md --verify 'pytest -q' --until 7:00
    """
    plan, extra = _split(words or [], context.obj)
    now = utc_now()
    agents = _agents(agent or ["claude"], agent_cmd)
    settings = Settings(
        section=section,
        by=by,
        until=future(until, now, "--until"),
        free_at=future(free_at, now, "--free-at"),
        reserve=reserve,
        on_failure=on_failure,
        agent=account_of(agent_cmd) or agents[0].client,
        agent_list=() if agent_cmd else agents,
        agent_cmd=agent_cmd,
        extra=tuple(extra),
        allow=tuple(allow or ()),
        no_sandbox=no_sandbox,
        attempts=attempts,
        jobs=jobs,
        start=future(start, now, "--start") or "",
        margin=parse_duration(margin).total_seconds(),
        timeout=parse_duration(timeout).total_seconds(),
        commit=commit,
        worktree=worktree,
        setup=setup,
        allow_overage=allow_overage,
        allow_api_key=allow_api_key,
        notify=notify,
        notify_urls=tuple(checked_url(url, will_be_saved=detach) for url in notify_url or ()),
        detached=detach,
    )
    _refuse_bad_settings(settings, now)
    asked = with_earlier_worktree(target(session)._replace(settings=settings, chat=""), plan)
    if setup and not asked.settings.worktree and jobs == 1:
        raise typer.BadParameter("it runs in a new worktree, so add --worktree or --jobs", param_hint="--setup")
    at_end = None if verify_at is None else verify_at == "end"
    shown = _preview(asked, plan, Consent(verify, at_end, trust, trust), dry_run=dry_run, as_json=as_json)
    if dry_run:
        return

    settings = replace(asked.settings, jobs=shown.jobs)
    asked = asked._replace(settings=settings)
    registered = transact(asked, lambda transaction: preflight.register_run(transaction, plan, shown))
    if detach:
        background.start(registered.entry_id, registered.entry)
        if not as_json:
            say(login_warning(), "The run has started. See it with `progress watch`; stop it with `progress pause`.")
        return
    again = "the same command" if notify_url else shlex.join(["progress", *context.obj])  # a URL may be secret
    own = Target(registered.directory, settings.without_entry_values(), registered.entry_id, token_of(registered.entry))
    raise typer.Exit(run_to_end(own, again))


def _split(words: list[str], args: list[str]) -> tuple[Path | None, list[str]]:
    """typer drops the `--`, so the command line itself has to say where the agent's arguments begin."""
    for_agent = args[args.index("--") + 1 :] if "--" in args else []
    ours = words[: len(words) - len(for_agent)]
    if len(ours) > 1:
        raise typer.BadParameter("give one plan, and put the agent's arguments after --", param_hint="PLAN")
    plan = absolute(ours[0]) if ours else None
    return plan, for_agent


def _agents(typed: list[str], agent_cmd: str) -> tuple[Agent, ...]:
    try:
        agents = tuple(dict.fromkeys(map(parse_agent, typed)))
    except UserError as error:
        raise typer.BadParameter(str(error), param_hint="--agent") from None
    if agent_cmd and (len(agents) > 1 or agents[0].model):
        message = "with --agent-cmd it only says whose quota counts, so give one client and no model"
        raise typer.BadParameter(message, param_hint="--agent")
    return agents


def _refuse_bad_settings(settings: Settings, now: datetime) -> None:
    if settings.timeout <= 0:
        raise typer.BadParameter("must be longer than 0", param_hint="--timeout")
    if any("(" in command or ")" in command for command in settings.allow):
        raise typer.BadParameter("give a command's first words, such as 'npm test'", param_hint="--allow")
    start = instant(settings.start)
    deadline = instant(settings.until)
    if start and deadline and deadline <= start:
        raise UserError(f"--until ({when(deadline, now)}) is not after --start ({when(start, now)}); correct one")


def _preview(asked: Target, plan: Path | None, consent: Consent, *, dry_run: bool, as_json: bool) -> Shown:
    """Print what the run will do."""
    transaction = look(asked._replace(is_run=True))
    preflight.prepare(transaction, plan)
    preflight.refuse_if_unfit(transaction)
    state = transaction.state
    approved = _with_consent(state, consent)
    if not dry_run and (unapproved := preflight.unapproved_checks(approved)):
        _ask_for_trust(unapproved)
        approved = _with_consent(state, consent._replace(checks=True))
    with interruptible(), prepared_place(transaction, dry_run=dry_run) as place:
        adapters = {agent: adapter_for(general_request(approved, agent, place.tree)) for agent in state.given.agents}
        for agent, adapter in adapters.items():
            approved = preflight.with_account(approved, agent, adapter, transaction.now)
        verdict = try_first_check(approved, place)
        lines = outlook(approved, place, adapters, verdict, transaction.now)
    data = {name.lower().replace(" ", "_"): text for name, text in lines.items()}
    emit(data, as_json, lambda: [f"{name + ':':<11}{text}" for name, text in lines.items()])
    jobs = state.given.jobs if phases_at_once(state) > 1 else 1
    return Shown(approved.approvals.here, place.worktree, verdict, jobs)


def _with_consent(state: State, consent: Consent) -> State:
    return preflight.with_approval(state, preflight.wanted_approval(state, consent))


def _ask_for_trust(unapproved: list[str]) -> None:
    listed = "".join(f"\n  {check}" for check in unapproved)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(f"the plan has checks that are not approved; read them, then add --trust:{listed}")
    say(f"The plan asks to run these commands as checks:{listed}")
    if input("Approve them? [y/N] ").strip().lower() not in ("y", "yes"):
        raise UserError("not approved, so nothing was started")
