"""What Claude Code will find in the user's settings, read before it starts."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.runner.agents.access import claude_folder, claude_state_file
from progressfile.runner.agents.base import Request
from progressfile.runner.core.arguments import take_option, values_of

Json = dict[str, Any]

_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY")
# Each silently wins over the subscription's login.
_BILLED_VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"),
    *(f"CLAUDE_CODE_USE_{cloud}" for cloud in _CLOUDS),
)
_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_KEY_IN_HEADERS = re.compile(r"^(?:x-api-key|authorization) *:", re.I | re.M)
_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_RULE = re.compile(r"[\w*-]+(?:\([^)]*\))?")


class ClaudeSettings(NamedTuple):
    given: Json  # with --settings
    billed: str  # what would be billed in place of the subscription, and where it is set
    sandbox: bool | None  # the user's own choice, if they have made one
    mode: str  # the permission mode that the user has given
    allow_rules: list[str]  # those in force
    ignored_rules: list[str]  # the project's, in a folder that was never trusted


def read_settings(request: Request) -> ClaudeSettings:
    extra = request.settings.extra
    state = _load(claude_state_file())
    given = _given(take_option(extra, "--settings")[0], request.root)
    shared = request.root / ".claude" / "settings.json"
    folders = _up_to_the_repository(request.directory)
    managed = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))

    def load_all(*paths: Path) -> dict[str, Json]:
        return {str(path): _load(path) for path in paths}

    # From the weakest to the strongest.
    sources = load_all(claude_folder() / "settings.json", shared)
    sources |= load_all(*(folder / ".claude" / "settings.local.json" for folder in (folders[0], folders[-1])))
    sources["--settings"] = given
    sources |= load_all(managed / "managed-settings.json", *sorted(managed.glob("managed-settings.d/*.json")))

    rules = {name: _allow_rules(source) for name, source in sources.items()}
    is_trusted = any(part(state, "projects", folder.as_posix()).get("hasTrustDialogAccepted") for folder in folders)
    ignored = [] if is_trusted or shared.parent == claude_folder() else rules.pop(str(shared))
    rules["arguments"] = _RULE.findall(" ".join(values_of(extra, "--allowedTools", "--allowed-tools")))
    sandbox_choices = [part(source, "sandbox").get("enabled") for source in sources.values()]
    modes = values_of(extra, "--permission-mode")
    return ClaudeSettings(
        given=given,
        billed=_billed(request.env, state, sources),
        sandbox=next((bool(choice) for choice in reversed(sandbox_choices) if choice is not None), None),
        mode="bypassPermissions" if "--dangerously-skip-permissions" in extra else "".join(modes[-1:]),
        allow_rules=[rule for some in rules.values() for rule in some],
        ignored_rules=ignored,
    )


def part(data: Json, *keys: str) -> Json:
    """The object under these keys, or an empty one."""
    for key in keys:
        inner = data.get(key)
        data = inner if isinstance(inner, dict) else {}
    return data


def _load(path: Path) -> Json:
    # Without a terminal, Claude Code too passes over a file that it cannot read.
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}


def _given(value: str, root: Path) -> Json:
    if not value:
        return {}
    try:
        return dict(json.loads(value if value.lstrip().startswith("{") else (root / value).read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise UserError(f"the agent's --settings must be a JSON object, or a file with one: {error}") from None


def _up_to_the_repository(directory: Path) -> list[Path]:
    folders = [directory, *directory.parents]
    for number, folder in enumerate(folders, 1):
        if (folder / ".git").exists():
            return folders[:number]
    return folders


def _allow_rules(source: Json) -> list[str]:
    rules = part(source, "permissions").get("allow")
    return [str(rule) for rule in rules] if isinstance(rules, list) else []


def _billed(env: Mapping[str, str], state: Json, sources: dict[str, Json]) -> str:
    places = {}
    for place, source in {"the environment": {"env": dict(env)}, str(claude_state_file()): state, **sources}.items():
        variables = part(source, "env")
        values = {name: value for name, value in variables.items() if name in _BILLED_VARIABLES}
        if _HEADERS in variables:
            values[_HEADERS] = _KEY_IN_HEADERS.search(str(variables[_HEADERS]))
        values |= {name: source[name] for name in ("apiKeyHelper", "primaryApiKey") if name in source}
        for name, value in values.items():
            places[name] = place if _is_on(value) else ""  # a stronger source can take a value away
    return "; ".join(f"{name} in {place}" for name, place in places.items() if place)


def _is_on(value: object) -> bool:
    return str(value or "").lower() not in ("", "0", "false")
