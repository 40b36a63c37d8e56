"""Every option that shapes the work on a plan, wherever it was given."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from progressfile.parsers.agent_names import Agent
from progressfile.runner.core.arguments import take_option
from progressfile.runner.core.quota import Account

# These stay with the entry, so they hold for every later call. The others hold for one run.
ENTRY_KEYS = ("section", "by", "pace", "scheduler", "until", "free_at", "reserve", "on_failure")
_MODEL_OPTIONS = ("--model", "-m")


class Settings(Struct, frozen=True, kw_only=True):
    section: str | None = None
    by: str | None = None
    pace: str | None = None
    scheduler: str | None = None
    until: str | None = None
    free_at: str | None = None
    reserve: float | None = None
    on_failure: str | None = None

    agent: str = ""  # the first client, and whose quota counts for a chat or an `agent_cmd`
    agent_list: tuple[Agent, ...] = ()  # empty if `agent` says all
    agent_cmd: str = ""
    extra: tuple[str, ...] = ()  # arguments for the first client
    allow: tuple[str, ...] = ()
    no_sandbox: bool = False
    attempts: int = 3
    jobs: int = 1
    start: str = ""
    margin: float = 15
    timeout: float = 7200
    protect: tuple[str, ...] = ()
    review: Agent | None = None
    commit: bool = False
    worktree: bool = False
    setup: str = ""
    allow_overage: bool = False
    allow_api_key: bool = False
    notify: str = ""
    notify_urls: tuple[str, ...] = ()
    detached: bool = False

    def entry_values(self) -> dict[str, Any]:
        """The given settings that stay with the entry."""
        values = {key: getattr(self, key) for key in ENTRY_KEYS}
        return {key: value for key, value in values.items() if value is not None}

    def without_entry_values(self) -> "Settings":
        return replace(self, **dict.fromkeys(ENTRY_KEYS))

    def over(self, entry: Mapping[str, Any]) -> "Settings":
        """These settings, with the entry's filling in those that were not given."""
        stored = {key: entry.get(key) for key in ENTRY_KEYS}
        stored["by"] = stored["by"] or "box"  # an entry that 0.1 has made keeps its reading
        return replace(self, **(stored | self.entry_values()))

    @property
    def reading(self) -> str:
        """Names the way in which the plan is read. Each way finds its own phases."""
        by = "" if self.by == "box" else self.by  # as in the records of 0.1
        return f"{by or ''}:{self.section or ''}"

    @property
    def agents(self) -> tuple[Agent, ...]:
        return self.agent_list or (Agent(self.agent),)

    @property
    def clients(self) -> list[str]:
        return list(dict.fromkeys(agent.client for agent in self.agents))

    def for_agent(self, agent: Agent) -> "Settings":
        """The settings of a run that has only this agent."""
        extra = list(self.extra) if agent.client == self.agent else []
        if agent.model:
            for name in _MODEL_OPTIONS:
                _, extra = take_option(extra, name)
            extra += ["--model", agent.model]
        return replace(self, agent=agent.client, agent_list=(), extra=tuple(extra))

    def for_reviewer(self, reviewer: Agent) -> "Settings":
        """No argument of the owner's reaches it, since one might let it write."""
        return replace(self, agent_cmd="", extra=(), allow=()).for_agent(reviewer)

    @property
    def model(self) -> str:
        words = [part for argument in self.extra for part in argument.split("=", 1)]
        model = "default"
        for flag, value in zip(words, words[1:], strict=False):
            if flag in _MODEL_OPTIONS:
                model = value.lower()
        return model

    def account(self, *, is_run: bool) -> Account:
        # We never learn which model a chat uses.
        model = self.model if is_run else ""
        return Account(self.agent, model, self.allow_overage)
