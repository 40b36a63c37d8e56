"""Naming an agent: `claude`, `codex:MODEL`, or on a phase only `haiku`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from progressfile.parsers.errors import UserError

CLIENT_NAMES = ("claude", "codex")
# It becomes an argument of the client, so it must not look like an option.
MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,79}")
_FAMILIES = {
    "claude": re.compile(r"claude|haiku|sonnet|opus|fable", re.I),
    "codex": re.compile(r"gpt|codex|^o[0-9]", re.I),
}
_ALIASES = ("haiku", "sonnet", "opus", "fable")


class Agent(NamedTuple):
    client: str
    model: str = ""  # empty for the client's own choice

    def __str__(self) -> str:
        return f"{self.client}:{self.model}" if self.model else self.client


def parse_agent(text: str) -> Agent:
    """The value of --agent."""
    client, colon, model = text.partition(":")
    if client not in CLIENT_NAMES or (colon and not MODEL_NAME.fullmatch(model)):
        raise UserError(f'"{text[:100]}" is no agent; give claude or codex, or one with a model, as in claude:sonnet')
    return Agent(client, model)


def agent_for_model(text: str, clients: Sequence[str]) -> Agent:
    """The agent that a phase's Model names, among a run's clients."""
    if not MODEL_NAME.fullmatch(text):
        raise UserError("it is not the name of a model")
    client, _, model = text.partition(":")
    client = client.lower()
    if client not in CLIENT_NAMES:
        model = text
        client = next((name for name, family in _FAMILIES.items() if family.search(model)), clients[0])
    if model and not MODEL_NAME.fullmatch(model):
        raise UserError("it is not the name of a model")
    if client not in clients:
        raise UserError(f"the run has no --agent {client}")
    return Agent(client, model.lower() if model.lower() in _ALIASES else model)
