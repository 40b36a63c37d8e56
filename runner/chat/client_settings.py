"""Our part of Claude Code's settings: putting it in, and taking it out again. Pure."""

import copy
import json
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from progressfile.runner.agents.access import ALLOW_RULES

Settings = dict[str, Any]
EVENTS = ("Stop", "StopFailure", "SessionStart", "UserPromptSubmit")
_MODULE = f"{__package__}.hook"
_TEE = " statusline-tee | ("
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s"{}\[\]:,]+|\S')


def hook_command(event: str) -> str:
    return f"{shlex.quote(sys.executable)} -P -m {_MODULE} {event}"


def is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and f" -m {_MODULE} " in str(handler.get("command"))


def own_status_line(settings: Settings) -> str:
    """The user's own command, whether or not ours is wrapped around it."""
    line = settings.get("statusLine") or {}
    command = str(line.get("command") or "")
    return command.partition(_TEE)[2][1:].removesuffix("\n)") if is_ours(line) else command


def _containers(settings: Settings) -> Iterator[str]:
    """The paths of the objects and lists that we may have had to make, innermost first."""
    for outer, inners in (("permissions", ("allow",)), ("hooks", EVENTS)):
        if outer in settings:
            yield from (f"{outer}.{inner}" for inner in inners if inner in settings[outer])
            yield outer


def describe_original(settings: Settings) -> dict[str, Any]:
    """What `without_ours` must know. No value of the user's is in it, since settings may hold keys."""
    rules = settings.get("permissions", {}).get("allow", [])
    return {
        "rules": [rule for rule in ALLOW_RULES if rule in rules],
        "containers": list(_containers(settings)),
        "status_line": "statusLine" in settings,
    }


def with_ours(settings: Settings, *, hooks: bool, inherited: Settings) -> Settings:
    """`inherited` are the settings that these override; their status line must go on running."""
    new = copy.deepcopy(settings)
    rules = new.setdefault("permissions", {}).setdefault("allow", [])
    rules += [rule for rule in ALLOW_RULES if rule not in rules]
    source = settings if "statusLine" in settings else inherited
    # A pipe, so that the user's command is run by the same shell and with the same input as before.
    theirs = own_status_line(source)
    command = hook_command("statusline-tee") + f" | ( {theirs}\n)" if theirs else hook_command("statusline")
    new["statusLine"] = {**(source.get("statusLine") or {}), "type": "command", "command": command}
    for event in EVENTS:
        groups = new.get("hooks", {}).get(event, [])
        present = [handler for group in groups for handler in group.get("hooks", []) if is_ours(handler)]
        for handler in present:
            handler["command"] = hook_command(event)
        if hooks and not present:
            group = {"hooks": [{"type": "command", "command": hook_command(event)}]}
            new.setdefault("hooks", {}).setdefault(event, []).append(group)
    return new


def without_ours(settings: Settings, original: dict[str, Any]) -> Settings:
    new = copy.deepcopy(settings)
    if rules := new.get("permissions", {}).get("allow"):
        rules[:] = [rule for rule in rules if rule not in ALLOW_RULES or rule in original.get("rules", ())]
    if is_ours(new.get("statusLine")):
        new["statusLine"]["command"] = own_status_line(new)
        if not new["statusLine"]["command"] or not original.get("status_line", True):
            del new["statusLine"]
    for groups in (new.get("hooks", {}).get(event, []) for event in EVENTS):
        for group in [group for group in groups if any(map(is_ours, group.get("hooks", [])))]:
            group["hooks"] = [handler for handler in group["hooks"] if not is_ours(handler)]
            if not group["hooks"]:
                groups.remove(group)
    for path in list(_containers(new)):
        outer, _, inner = path.partition(".")
        parent, key = (new[outer], inner) if inner else (new, outer)
        if not parent[key] and path not in original.get("containers", ()):
            del parent[key]
    return new


def layout(text: str) -> list[str]:
    """The white space between the tokens of a JSON text."""
    return _TOKEN.split(text)


def render(settings: Settings, like: str, spaces: list[str] | None = None) -> str:
    """JSON in the style of `like` or, if they fit, with exactly these spaces."""
    indent = re.search(r"\n([ \t]+)\S", like)
    ascii_only = like.isascii() and "\\u" in like
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=ascii_only) + "\n"
    tokens = _TOKEN.findall(text)
    if spaces and len(spaces) == len(tokens) + 1:
        return "".join(map(str.__add__, spaces, [*tokens, ""]))
    return text.replace("\n", "\r\n") if "\r\n" in like else text
