"""What would spoil tonight, and the fix for each."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Weight
from progressfile.runner.agents.access import PHASE_COMMANDS, claude_folder, claude_state_file
from progressfile.runner.chat.client_settings import ClientSettings, is_ours
from progressfile.runner.chat.install import read_settings, settings_files
from progressfile.runner.core.quota import current
from progressfile.runner.registry.json_files import read_json
from progressfile.runner.registry.paths import audit, state
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.registry.window_file import load_window


class Finding(NamedTuple):
    check: str
    problem: str
    fix: str


def examine(transaction: Transaction) -> list[Finding]:
    findings = [*_command(), *_clients()]
    layers = []
    directory = transaction.directory if transaction.located else transaction.target.cwd
    for path in settings_files(directory):
        try:
            layers.append(read_settings(path))
        except UserError as error:
            findings.append(Finding("settings", str(error), "Claude Code ignores that file until it parses"))
    for look_for in (_rules, _status_line, _dialogs, _sandbox, _api_key):
        findings += look_for(layers)
    try:
        findings += _reset(transaction)
        findings += _plan(transaction)
    except UserError as error:
        findings.append(Finding("state", str(error), "run `progress doctor` again afterwards"))
    return findings


def _values(layers: list[ClientSettings], *keys: str) -> list[Any]:
    """Every layer's value for a key, the strongest last."""
    values: list[Any] = list(layers)
    for key in keys:
        values = [value[key] for value in values if isinstance(value, dict) and key in value]
    return values


def _strongest(layers: list[ClientSettings], *keys: str) -> Any:
    values = _values(layers, *keys)
    return values[-1] if values else None


def _listed(layers: list[ClientSettings], *keys: str) -> list[str]:
    """The items of a list that the layers add up."""
    lists = [value for value in _values(layers, *keys) if isinstance(value, list)]
    return [str(item) for items in lists for item in items]


def _command() -> Iterator[Finding]:
    first = shutil.which("progress")
    if not first:
        yield Finding("path", "`progress` is not on PATH", "install it with `uv tool install .` or `pipx install .`")
    elif b"progressfile" not in Path(first).read_bytes():
        yield Finding("path", f"another `progress` comes first on PATH: {first}", "put our folder before it on PATH")


def _clients() -> Iterator[Finding]:
    if not shutil.which("claude"):
        fix = "install Claude Code, or give `progress run` another --agent or an --agent-cmd"
        yield Finding("client", "`claude` is not on PATH", fix)


def _covers(rule: str, command: str) -> bool:
    if rule in ("Bash", "Bash(*)"):
        return True
    return re.fullmatch(rf"Bash\(progress( {command})?[ :]?\*\)", rule) is not None


def _rules(layers: list[ClientSettings]) -> Iterator[Finding]:
    def covered(kind: str) -> list[str]:
        rules = _listed(layers, "permissions", kind)
        return [command for command in PHASE_COMMANDS if any(_covers(rule, command) for rule in rules)]

    if missing := [command for command in PHASE_COMMANDS if command not in covered("allow")]:
        problem = f"no allow rule for `progress {'|'.join(missing)}`, so a wake-up would stop at a prompt"
        yield Finding("rules", problem, "run `progress install`")
    if held := covered("ask") + covered("deny"):
        yield Finding("rules", f"an ask or deny rule covers `progress {'|'.join(held)}`", "remove that rule")


def _status_line(layers: list[ClientSettings]) -> Iterator[Finding]:
    line = _strongest(layers, "statusLine")
    if not is_ours(line) or not os.path.exists(_python_of(line["command"])):
        yield Finding("statusline", "our status line is not in use, so resets go unseen", "run `progress install`")


def _python_of(command: str) -> str:
    quoted = command.partition(" -P -m ")[0]
    return shlex.split(quoted)[0]


def _dialogs(layers: list[ClientSettings]) -> Iterator[Finding]:
    # `/config` may store it beside the login, and not in the settings.
    try:
        layers = [read_json(claude_state_file()) or {}, *layers]
    except UserError as error:
        yield Finding("settings", str(error), "start Claude Code once, which repairs it")
    if _strongest(layers, "autoContinueAtUsageLimit") is False:
        problem = "auto-continue is off, so a limit opens a dialog that blocks every wake-up"
        yield Finding("auto-continue", problem, 'set "autoContinueAtUsageLimit" to true, or use `progress run`')
    if os.environ.get("CLAUDE_CODE_DISABLE_CRON") or any(_values(layers, "env", "CLAUDE_CODE_DISABLE_CRON")):
        yield Finding("cron", "CLAUDE_CODE_DISABLE_CRON is set", "unset it, or register with --scheduler wakeup")


def _sandbox(layers: list[ClientSettings]) -> Iterator[Finding]:
    if _strongest(layers, "sandbox", "enabled") is not True:
        return
    if any(rule.startswith("progress") for rule in _listed(layers, "sandbox", "excludedCommands")):
        return
    listed = _listed(layers, "sandbox", "filesystem", "allowWrite")
    writable = [Path(os.path.expanduser(path.replace("//", "/"))) for path in listed]
    is_protected = state().is_relative_to(claude_folder())  # whatever allowWrite says
    if is_protected or not all(any(map(folder.is_relative_to, writable)) for folder in (state(), audit())):
        yield Finding("sandbox", "the sandbox is on and cannot write our state", "run `progress install`")


def _api_key(layers: list[ClientSettings]) -> Iterator[Finding]:
    in_settings = any(_values(layers, "env", "ANTHROPIC_API_KEY"))
    if in_settings or os.environ.get("ANTHROPIC_API_KEY"):
        fix = "remove it from the settings' env" if in_settings else "unset it before you start the chat"
        yield Finding("api-key", "ANTHROPIC_API_KEY is set, and is billed in place of your subscription", fix)


def _reset(transaction: Transaction) -> Iterator[Finding]:
    limit = current(load_window(), "claude", transaction.now)
    if not limit or limit.guessed:
        fix = "send one message in a chat that has our status line, or run `progress window set TIME`"
        yield Finding("reset", "no reset time is known, so a chat's wake-up would be a guess", fix)


def _plan(transaction: Transaction) -> Iterator[Finding]:
    if not transaction.located or transaction.entry["status"] == "done":
        return
    state = transaction.read_plan()
    if state.entry["status"] == "active" and state.entry.get("mode") and not transaction.run_is_alive:
        yield Finding("run", "the plan's run is not alive", "run `progress resume`")
    blocking = [problem for problem in state.plan.problems if problem.weight is not Weight.NEVER]
    if blocking:
        yield Finding("plan", f"{transaction.path}:{blocking[0].line}: {blocking[0].message}", "see `progress check`")
    if state.unapproved():
        yield Finding("checks", "the plan has checks that are not approved", "read them with `progress trust`")
