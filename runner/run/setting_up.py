"""From the options of a run to its settings, and to a list of where each has come from."""

from collections.abc import Sequence
from datetime import datetime

from progressfile.parsers.agent_names import Agent, parse_agent
from progressfile.parsers.errors import UserError
from progressfile.parsers.times import parse_duration
from progressfile.runner.agents.command import account_of
from progressfile.runner.core.instants import instant, when
from progressfile.runner.core.options import Layers, Options, as_line
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import State
from progressfile.runner.core.typed_times import future
from progressfile.runner.run.notify import checked_url


class BadOption(Exception):
    def __init__(self, flag: str, message: str) -> None:
        super().__init__(message)
        self.flag = flag


def settings_from(options: Options, extra: Sequence[str], now: datetime) -> Settings:
    agents = tuple(dict.fromkeys(_agent(text, "--agent") for text in options.agent or ["claude"]))
    if options.agent_cmd and (len(agents) > 1 or agents[0].model):
        raise BadOption("--agent", "with --agent-cmd it only says whose quota counts, so give one client and no model")
    settings = Settings(
        section=options.section,
        by=options.by,
        until=future(options.until or None, now, "--until"),
        free_at=future(options.free_at or None, now, "--free-at"),
        reserve=options.reserve,
        on_failure=options.on_failure,
        agent=account_of(options.agent_cmd) or agents[0].client,
        agent_list=() if options.agent_cmd else agents,
        agent_cmd=options.agent_cmd,
        extra=tuple(extra),
        allow=tuple(filter(None, options.allow)),
        no_sandbox=options.no_sandbox,
        attempts=options.attempts,
        jobs=options.jobs,
        start=future(options.start or None, now, "--start") or "",
        margin=parse_duration(options.margin).total_seconds(),
        timeout=parse_duration(options.timeout).total_seconds(),
        protect=tuple(filter(None, options.protect)),
        review=_agent(options.review, "--review") if options.review else None,
        commit=options.commit,
        worktree=options.worktree,
        setup=options.setup,
        allow_overage=options.allow_overage,
        allow_api_key=options.allow_api_key,
        notify=options.notify,
        notify_urls=tuple(checked_url(url, will_be_saved=options.detach) for url in options.notify_url if url),
        detached=options.detach,
    )
    _refuse_bad_settings(settings, now)
    return settings


def _agent(text: str, flag: str) -> Agent:
    try:
        return parse_agent(text)
    except UserError as error:
        raise BadOption(flag, str(error)) from None


def _refuse_bad_settings(settings: Settings, now: datetime) -> None:
    if settings.timeout <= 0:
        raise BadOption("--timeout", "must be longer than 0")
    if any("(" in command or ")" in command for command in settings.allow):
        raise BadOption("--allow", "give a command's first words, such as 'npm test'")
    start = instant(settings.start)
    deadline = instant(settings.until)
    if start and deadline and deadline <= start:
        raise UserError(f"--until ({when(deadline, now)}) is not after --start ({when(start, now)}); correct one")


def origins(layers: Layers, state: State) -> list[str]:
    """A line for each setting that is not the default."""
    remembered = {key.replace("_", "-"): value for key, value in state.settings.entry_values().items()}
    remembered |= {"verify": state.approvals.in_force.every, "worktree": state.settings.worktree}
    remembered = {key: value for key, value in remembered.items() if value not in ("", False, "auto")}
    remembered.pop("scheduler", None)  # only a chat has one
    everything = Layers({"remembered for this plan": remembered, **layers.by_source})
    sources = everything.sources()
    return [f"{as_line(key, everything.by_source[source][key])} ({source})" for key, source in sources.items()]
