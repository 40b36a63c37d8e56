"""The table of clients."""

from collections.abc import Mapping

from progressfile.runner.agents.access import API_KEYS
from progressfile.runner.agents.base import Adapter, Request
from progressfile.runner.agents.claude import Claude
from progressfile.runner.agents.codex import Codex
from progressfile.runner.agents.command import Command
from progressfile.runner.core.settings import Settings

CLIENTS: dict[str, type[Claude | Codex]] = {"claude": Claude, "codex": Codex}
_WATCHDOG = "CLAUDE_CODE_RETRY_WATCHDOG"  # would hide the limit from us


def adapter_for(request: Request) -> Adapter:
    if request.settings.agent_cmd:
        return Command(request)
    return CLIENTS[request.settings.agent](request)


def withheld_variables(settings: Settings, env: Mapping[str, str]) -> list[str]:
    """Those that are set, and are kept from the agent."""
    names = (_WATCHDOG,) if settings.allow_api_key else (*API_KEYS, _WATCHDOG)
    return [name for name in names if name in env]
