"""Our part of Claude Code's settings: putting it in, and taking it out again. Pure."""

import copy
import json
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from progressfile.runner.agents.access import ALLOW_RULES, PHASE_COMMANDS

ClientSettings = dict[str, Any]
EVENTS = ("Stop", "StopFailure", "SessionStart", "UserPromptSubmit")
# The sandbox keeps Claude's own folder read-only, and our state is there.
_OUTSIDE_SANDBOX = tuple(f"progress {command} *" for command in (*PHASE_COMMANDS, "register", "window", "remove"))
_MODULE = f"{__package__}.hook"
_TEE = " statusline-tee | ("  # what comes before the user's own command in our status line
# A JSON token: a string, a number or keyword, or a punctuation mark.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s"{}\[\]:,]+|\S')


def hook_command(event: str) -> str:
    return f"{shlex.quote(sys.executable)} -P -m {_MODULE} {event}"


def is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and f" -m {_MODULE} " in str(handler.get("command"))


def own_status_line(settings: ClientSettings) -> str:
    """The user's own command, whether or not ours is wrapped around it."""
    line = settings.get("statusLine") or {}
    command = str(line.get("command") or "")
    if not is_ours(line):
        return command
    _, _, wrapped = command.partition(_TEE)
    return wrapped[1:].removesuffix("\n)")  # without the space and the line end that we put around it


def hook_groups(settings: ClientSettings, event: str) -> list[dict[str, Any]]:
    """An event's groups. Each has a list of handlers under "hooks"."""
    groups: list[dict[str, Any]] = settings.get("hooks", {}).get(event, [])
    return groups


def _containers(settings: ClientSettings) -> Iterator[str]:
    """The paths of the objects and lists that we may have had to make, innermost first."""
    for outer, inner_keys in (("permissions", ("allow",)), ("hooks", EVENTS), ("sandbox", ("excludedCommands",))):
        if outer not in settings:
            continue
        for inner in inner_keys:
            if inner in settings[outer]:
                yield f"{outer}.{inner}"
        yield outer


def describe_original(settings: ClientSettings) -> dict[str, Any]:
    """What `without_ours` must know. It holds none of the user's values, since those may be secrets."""
    rules = settings.get("permissions", {}).get("allow", [])
    return {
        "rules": [rule for rule in ALLOW_RULES if rule in rules],
        "excluded": [rule for rule in _OUTSIDE_SANDBOX if rule in _excluded(settings)],
        "containers": list(_containers(settings)),
        "status_line": "statusLine" in settings,
    }


def _excluded(settings: ClientSettings) -> list[str]:
    commands: list[str] = settings.get("sandbox", {}).get("excludedCommands", [])
    return commands


def with_ours(settings: ClientSettings, *, hooks: bool, inherited: ClientSettings) -> ClientSettings:
    """`inherited` are the settings that these override; their status line must go on running."""
    new = copy.deepcopy(settings)
    permissions = new.setdefault("permissions", {})
    rules = permissions.setdefault("allow", [])
    rules += [rule for rule in ALLOW_RULES if rule not in rules]

    if any(layer.get("sandbox", {}).get("enabled") for layer in (settings, inherited)):
        excluded = new.setdefault("sandbox", {}).setdefault("excludedCommands", [])
        excluded += [rule for rule in _OUTSIDE_SANDBOX if rule not in excluded]

    if "statusLine" in settings:
        new["statusLine"] = _wrapped_status_line(settings)
    else:
        new["statusLine"] = _wrapped_status_line(inherited)

    for event in EVENTS:
        command = hook_command(event)
        present = _our_handlers(new, event)
        for handler in present:
            handler["command"] = command  # the path of Python may have changed
        if hooks and not present:
            groups = new.setdefault("hooks", {}).setdefault(event, [])
            groups.append({"hooks": [{"type": "command", "command": command}]})
    return new


def _wrapped_status_line(settings: ClientSettings) -> dict[str, Any]:
    """Our status line, which also runs the user's own if these settings have one."""
    if theirs := own_status_line(settings):
        # A pipe, so that the user's command is run by the same shell and with the same input as before.
        command = hook_command("statusline-tee") + f" | ( {theirs}\n)"
    else:
        command = hook_command("statusline")
    line = settings.get("statusLine") or {}
    return {**line, "type": "command", "command": command}


def _our_handlers(settings: ClientSettings, event: str) -> list[dict[str, Any]]:
    found = []
    for group in hook_groups(settings, event):
        found += [handler for handler in group.get("hooks", []) if is_ours(handler)]
    return found


def without_ours(settings: ClientSettings, original: dict[str, Any]) -> ClientSettings:
    """`original` is what `describe_original` returned before the install, or empty if that is lost."""
    new = copy.deepcopy(settings)
    _remove_rules(new, original)
    _restore_status_line(new, original)
    for event in EVENTS:
        _remove_handlers(hook_groups(new, event))
    _remove_empty_containers(new, original)
    return new


def _remove_rules(settings: ClientSettings, original: dict[str, Any]) -> None:
    permissions = settings.get("permissions", {})
    if rules := permissions.get("allow"):
        had_before = original.get("rules", ())
        permissions["allow"] = [rule for rule in rules if rule not in ALLOW_RULES or rule in had_before]
    if excluded := _excluded(settings):
        had_before = original.get("excluded", ())
        excluded[:] = [rule for rule in excluded if rule not in _OUTSIDE_SANDBOX or rule in had_before]


def _restore_status_line(settings: ClientSettings, original: dict[str, Any]) -> None:
    if not is_ours(settings.get("statusLine")):
        return
    theirs = own_status_line(settings)
    # If this file had no status line, the command that we wrapped was inherited, and is still in its own file.
    had_before = original.get("status_line", True)
    if theirs and had_before:
        settings["statusLine"]["command"] = theirs
    else:
        del settings["statusLine"]


def _remove_handlers(groups: list[dict[str, Any]]) -> None:
    for group in list(groups):
        handlers = group.get("hooks", [])
        if not any(is_ours(handler) for handler in handlers):
            continue
        group["hooks"] = [handler for handler in handlers if not is_ours(handler)]
        if not group["hooks"]:
            groups.remove(group)


def _remove_empty_containers(settings: ClientSettings, original: dict[str, Any]) -> None:
    had_before = original.get("containers", ())
    for path in list(_containers(settings)):
        outer, _, inner = path.partition(".")
        if inner:
            parent = settings[outer]
            key = inner
        else:
            parent = settings
            key = outer
        if not parent[key] and path not in had_before:
            del parent[key]


def layout(text: str) -> list[str]:
    """The white space between the tokens of a JSON text."""
    return _TOKEN.split(text)


def render(settings: ClientSettings, like: str, spaces: list[str] | None = None) -> str:
    """JSON in the style of `like` or, if they fit, with exactly these spaces."""
    indent: int | str = 2
    if indented_line := re.search(r"\n([ \t]+)\S", like):
        indent = indented_line[1]
    ascii_only = like.isascii() and "\\u" in like
    text = json.dumps(settings, indent=indent, ensure_ascii=ascii_only) + "\n"

    tokens = _TOKEN.findall(text)
    if spaces and len(spaces) == len(tokens) + 1:
        pairs = zip(spaces, [*tokens, ""], strict=True)
        return "".join(space + token for space, token in pairs)
    if "\r\n" in like:
        return text.replace("\n", "\r\n")
    return text
