"""What a run was asked to do. Plain values, so that a detached run can be saved and started again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from progressfile.runner.agents.base import Adapter, Request
from progressfile.runner.agents.claude import Claude
from progressfile.runner.agents.codex import Codex
from progressfile.runner.agents.command import Command
from progressfile.runner.core.decide import Caller
from progressfile.runner.core.instants import instant
from progressfile.runner.core.quota import Account

API_KEYS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY")  # each silently wins over the subscription
_WATCHDOG = "CLAUDE_CODE_RETRY_WATCHDOG"  # would hide the limit from us


@dataclass(frozen=True)
class Options:
    agent: str = "claude"
    agent_cmd: str = ""
    extra: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    attempts: int = 3
    start: str = ""
    margin: float = 15
    timeout: float = 7200
    commit: bool = False
    allow_overage: bool = False
    allow_api_key: bool = False
    notify: str = ""
    notify_urls: list[str] = field(default_factory=list)
    detached: bool = False

    @property
    def model(self) -> str:
        words = [part for word in self.extra for part in word.split("=", 1)]
        named = [model for flag, model in zip(words, words[1:], strict=False) if flag in ("--model", "-m")]
        return named[-1].lower() if named else "default"

    @property
    def caller(self) -> Caller:
        account = Account(self.agent, self.model, self.allow_overage)
        return Caller("", account, timedelta(seconds=self.margin), instant(self.start))

    def adapter(self, request: Request) -> Adapter:
        if self.agent_cmd:
            return Command(request, self.agent_cmd)
        return Codex(request) if self.agent == "codex" else Claude(request)

    def withheld(self, env: Mapping[str, str]) -> list[str]:
        """The variables that are kept from the agent."""
        return [name for name in (*(() if self.allow_api_key else API_KEYS), _WATCHDOG) if name in env]
