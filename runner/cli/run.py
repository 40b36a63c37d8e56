"""run."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from msgspec.structs import replace

from progressfile.parsers.errors import UserError
from progressfile.runner.cli.common import (
    By,
    Section,
    Session,
    absolute,
    say,
    target,
)
from progressfile.runner.cli.run_preview import approve_project_file, preview, print_summary
from progressfile.runner.core.options import KEYS, MOST_JOBS, Layers, Options, Values
from progressfile.runner.registry.entry_file import token_of
from progressfile.runner.registry.settings_files import (
    PROJECT_FILE,
    user_file,
    users_values,
)
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import transact
from progressfile.runner.run import background, preflight
from progressfile.runner.run.place import project_of, with_earlier_worktree
from progressfile.runner.run.preflight import Consent
from progressfile.runner.run.service import login_warning
from progressfile.runner.run.setting_up import BadOption, origins, settings_from
from progressfile.runner.run.start import run_to_end
from progressfile.runner.system.clock import utc_now

_AGENTS = "Agents"
_DONE = "When a phase is done"
_GIT = "Git"
_TIME = "Time and quota"
_SAFETY = "Permissions and money"
_AWAY = "While you are away"
_DEFAULT = Options()
_FLAGS = "a flag"


def _option(group: str, metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=group, **limits)


def _switch(group: str, names: str, text: str) -> Any:
    return typer.Option(names, help=text, rich_help_panel=group, show_default=False)


def run_(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[PLAN] [-- AGENT ARGUMENTS]")] = None,
    agent: Annotated[
        list[str] | None, _option(_AGENTS, "CLIENT[:MODEL]", "claude (the default) or codex. Repeat it to fall over.")
    ] = None,
    agent_cmd: Annotated[str, _option(_AGENTS, "CMD", "Any other agent; its brief is on stdin.")] = "",
    jobs: Annotated[int, _option(_AGENTS, "N", "Independent phases at once.", min=1, max=MOST_JOBS)] = _DEFAULT.jobs,
    verify: Annotated[str | None, _option(_DONE, "CMD", "A check for every phase.")] = None,
    verify_at: Annotated[
        Literal["each", "end"] | None, _option(_DONE, "each|end", "Run --verify after each phase, or only the last.")
    ] = None,
    protect: Annotated[list[str] | None, _option(_DONE, "GLOB", "Refuse a phase that changes these; repeat.")] = None,
    review: Annotated[str, _option(_DONE, "CLIENT[:MODEL]", "A read-only agent must approve each phase.")] = "",
    attempts: Annotated[int, _option(_DONE, "N", "Tries before a phase has failed.", min=1)] = _DEFAULT.attempts,
    on_failure: Annotated[
        Literal["continue", "stop"] | None, _option(_DONE, "continue|stop", "Stop at the first failed phase.")
    ] = None,
    commit: Annotated[bool, _switch(_GIT, "--commit/--no-commit", "Commit each phase's change.")] = False,
    worktree: Annotated[
        bool, _switch(_GIT, "--worktree/--no-worktree", "Work and commit on a branch and in a folder of its own.")
    ] = False,
    setup: Annotated[str, _option(_GIT, "CMD", "Run this once in each new worktree.")] = "",
    start: Annotated[str | None, _option(_TIME, "TIME", "Wait until this time first.")] = None,
    until: Annotated[str | None, _option(_TIME, "TIME", "Start no phase after this time.")] = None,
    free_at: Annotated[str | None, _option(_TIME, "TIME", "Use no five-hour window that is still open then.")] = None,
    reserve: Annotated[
        float | None, _option(_TIME, "PCT", "Leave this share of the quota unspent.", min=0, max=99)
    ] = None,
    margin: Annotated[str, _option(_TIME, "SPAN", "Go on this long after a reset.")] = _DEFAULT.margin,
    timeout: Annotated[str, _option(_TIME, "SPAN", "The most for one attempt, or one check.")] = _DEFAULT.timeout,
    trust: Annotated[bool, _switch(_SAFETY, "--trust", "Approve the plan's checks and progress.toml.")] = False,
    allow: Annotated[
        list[str] | None, _option(_SAFETY, "CMD", "Let Claude run this outside its sandbox; repeat.")
    ] = None,
    no_sandbox: Annotated[bool, _switch(_SAFETY, "--no-sandbox/--sandbox", "Do not turn Claude's sandbox on.")] = False,
    allow_overage: Annotated[
        bool, _switch(_SAFETY, "--allow-overage/--no-overage", "Go on when the work costs paid credits.")
    ] = False,
    allow_api_key: Annotated[
        bool, _switch(_SAFETY, "--allow-api-key/--no-api-key", "Let a key, a token or a cloud provider be billed.")
    ] = False,
    detach: Annotated[bool, _switch(_AWAY, "--detach/--no-detach", "Go on in the background.")] = False,
    notify: Annotated[str, _option(_AWAY, "CMD", "Run this with each notice on stdin.")] = "",
    notify_url: Annotated[list[str] | None, _option(_AWAY, "URL", "An apprise URL or config file.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the summary and where each setting is from, and start nothing.")
    ] = False,
    session: Session = None,
    section: Section = None,
    by: By = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the summary of --dry-run or --detach as JSON.")
    ] = False,
) -> None:
    """Work through the plan headless, with a fresh agent for each phase, waiting out usage limits.

    The options can also stand in the project's progress.toml, or in your own HOME/progress/config.toml.

    Exits 0 when all is done, 3 when it stopped with work left, 1 on an error, 130 or 143 when interrupted.

    Example: progress run tasks.md --verify 'pytest -q' --until 7:00
    """
    flags = _typed(context, locals())
    plan, extra = _split(words or [], context.obj)
    now = utc_now()
    asked = target(session)._replace(chat="")
    project = approve_project_file(project_of(asked, plan), now, trust=trust, dry_run=dry_run)
    layers = Layers({str(user_file()): users_values(now), PROJECT_FILE: project.approved, _FLAGS: flags})
    options = layers.options()
    try:
        asked = with_earlier_worktree(asked._replace(settings=settings_from(options, extra, now)), plan)
    except BadOption as error:
        raise typer.BadParameter(str(error), param_hint=error.flag) from None
    if asked.settings.worktree and not options.worktree and "worktree" in layers.sources():
        raise UserError("this plan's work so far is in a worktree; merge it and `progress remove` to go on without one")
    if setup and not asked.settings.worktree and options.jobs == 1:
        raise typer.BadParameter("it runs in a new worktree, so add --worktree or --jobs", param_hint="--setup")

    at_end = None if options.verify_at is None else options.verify_at == "end"
    lines, shown, state = preview(asked, plan, Consent(options.verify, at_end, trust, trust), dry_run=dry_run)
    if project.unapproved:
        lines["Not used"] = f"{PROJECT_FILE} is not approved as it stands: {project.unapproved}"
    print_summary(lines, origins(layers, state) if dry_run else [], as_json)
    if dry_run:
        return

    asked = asked._replace(settings=replace(asked.settings, jobs=shown.jobs))
    registered = transact(asked, lambda transaction: preflight.register_run(transaction, plan, shown, project.approved))
    if options.detach:
        background.start(registered.entry_id, registered.entry)
        if not as_json:
            say(login_warning(), "The run has started. See it with `progress watch`; stop it with `progress pause`.")
        return
    again = "the same command" if notify_url else shlex.join(["progress", *context.obj])  # a URL may be secret
    settings = asked.settings.without_entry_values()
    own = Target(registered.directory, settings, registered.entry_id, token_of(registered.entry))
    raise typer.Exit(run_to_end(own, again))


def _typed(context: typer.Context, arguments: dict[str, Any]) -> Values:
    """The options that stand on the command line, by their keys."""
    typed = {}
    for key, field in KEYS.items():
        source = context.get_parameter_source(field.name)
        if source and source.name == "COMMANDLINE":
            typed[key] = arguments[field.name]
    return typed


def _split(words: list[str], args: list[str]) -> tuple[Path | None, list[str]]:
    """typer drops the `--`, so the command line itself has to say where the agent's arguments begin."""
    for_agent = args[args.index("--") + 1 :] if "--" in args else []
    ours = words[: len(words) - len(for_agent)]
    if len(ours) > 1:
        raise typer.BadParameter("give one plan, and put the agent's arguments after --", param_hint="PLAN")
    plan = absolute(ours[0]) if ours else None
    return plan, for_agent
