"""What Claude Code may do in a run: its allow rules, and its sandbox."""

import os
import re
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Any

from progressfile.runner.agents.access import ALLOW_RULES
from progressfile.runner.agents.base import Request
from progressfile.runner.agents.claude_settings import ClaudeSettings, part
from progressfile.runner.system.sandbox import why_no_sandbox

# While a command runs, the sandbox masks these with empty files. They stay behind if the client is killed.
MASKED = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile", ".ripgreprc"),
    *(".vscode", ".zprofile", ".zshrc", ".claude/agents", ".claude/commands", ".claude/hooks", ".claude/launch.json"),
    *(".claude/loop.md", ".claude/output-styles", ".claude/routines", ".claude/scheduled_tasks.json"),
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/skills", ".claude/workflows"),
    *(".claude/.cc-writes", ".claude"),
)
# The git commands that destroy work or publish it. A `*` stands for any text.
_HARMFUL_GIT = (
    *("push *", "clean *", "reset *--hard*", "restore *", "rebase *", "commit *--amend*", "filter-branch *"),
    # `checkout` cannot be told from its form that discards a file's edits. `switch` does the rest.
    *("checkout *", "switch -f *", "switch -C *", "switch *--discard*", "rm -*f *", "rm *--force*", "update-ref *"),
    *("branch *-D *", "branch *-f *", "branch *--force*", "stash drop *", "stash clear *", "reflog expire *"),
    "worktree remove *",
)
# A line leaves the sandbox only if all its commands may, and agents add these to almost every line.
_COMPANIONS = ("cd *", "head *", "tail *")
_BASH_RULE = re.compile(r"Bash(?:\((?P<pattern>.*)\))?", re.S)


class Sandbox(Enum):
    OURS = auto()  # the run turns it on
    USERS = auto()  # their own settings do, and they decide what it allows
    UNWANTED = auto()
    MISSING = auto()


class Permissions:
    def __init__(self, request: Request, settings: ClaudeSettings) -> None:
        self._request = request
        self._settings = settings
        commands = [_escape_command(command) for check in request.checks for command in _commands_of(check)]
        commands += [f"{command} *" for command in request.settings.allow]
        self._runs_commands = [command for command in commands if _fits_in_a_rule(command)]
        self._commands = [*self._runs_commands, *_commands_in(settings.allow_rules)]
        self._allows_all = settings.mode == "bypassPermissions" or "*" in self._commands
        self.sandbox = self._choose_sandbox()

    @property
    def is_sandboxed(self) -> bool:
        return self.sandbox in (Sandbox.OURS, Sandbox.USERS)

    def _choose_sandbox(self) -> Sandbox:
        settings = self._settings
        if settings.sandbox:
            return Sandbox.MISSING if why_no_sandbox() else Sandbox.USERS
        # A sandbox would only take away from a user who has allowed everything.
        if self._request.settings.no_sandbox or settings.sandbox is False or self._allows_all:
            return Sandbox.UNWANTED
        return Sandbox.MISSING if why_no_sandbox() else Sandbox.OURS

    def allow_rules(self) -> list[str]:
        rules = [*ALLOW_RULES, "Bash(progress diff *)", *(f"Bash({command})" for command in self._runs_commands)]
        plan = _escape_path(self._request.plan.as_posix())
        if _fits_in_a_rule(plan):
            rules.append(f"Read(/{plan})")
        return rules

    def deny_rules(self) -> list[str]:
        """Outside a sandbox, all is denied that no rule allows."""
        if not self.is_sandboxed:
            return []
        denied = [pattern for pattern in _HARMFUL_GIT if not self._allows(f"git {pattern}")]
        return [f"Bash(git {options}{pattern})" for pattern in denied for options in ("", "-* ")]

    def _allows(self, pattern: str) -> bool:
        """A deny rule would win over an allow rule, even over a narrower one."""
        example = " ".join(pattern.replace("*", " ").split()) + " x"
        return any(fnmatchcase(example, own) or fnmatchcase(f"{own} ", pattern) for own in self._commands)

    def sandbox_settings(self) -> dict[str, Any]:
        """Ours, on top of any that the user has given with --settings."""
        request = self._request
        given = part(self._settings.given, "sandbox")
        files = part(given, "filesystem")
        outside = [command for command in self._commands if not command.startswith("progress ")]
        # Outside the sandbox, only the very command that is allowed can run.
        outside += [f"git {pattern}" for pattern in _HARMFUL_GIT if self._allows(f"git {pattern}")]
        if outside:
            outside += _COMPANIONS
        return {
            "autoAllowBashIfSandboxed": True,
            "allowUnsandboxedCommands": False,  # without this, more is denied inside it too
            **given,
            "enabled": True,
            "excludedCommands": [*given.get("excludedCommands", ()), *outside],
            "filesystem": {
                **files,
                "allowWrite": [*files.get("allowWrite", ()), os.path.realpath(request.inbox)],
                "denyWrite": [*files.get("denyWrite", ()), *map(os.path.realpath, request.our_folders)],
            },
        }

    def in_words(self) -> str:
        allowed = ["the checks", *(f"`{command}`" for command in self._request.settings.allow)]
        allowed_text = f"{', '.join(allowed)} and what the owner's allow rules cover"
        if self.sandbox is Sandbox.OURS:
            return (
                "any command inside a sandbox, which has no network and lets it write only in the project and "
                f"$TMPDIR. Outside it, as plain commands of their own: {allowed_text}. "
                "Any other git command that destroys or publishes work is denied, and so is `git checkout`"
            )
        if self.sandbox is Sandbox.USERS:
            return "what the owner's own sandbox settings allow. Git commands that destroy or publish work are denied"
        if self._allows_all:
            return "any command"
        return f"file edits, commands that only read, the `progress` commands, {allowed_text}. All else is denied"


def _commands_of(check: str) -> list[str]:
    """The line and, unless a quote could hide an operator, each command in it."""
    if re.search(r"[\"'`\\#]", check):
        return [check]
    commands = [command.strip() for command in re.split(r"&&|\|\|?|;", check)]
    return list(dict.fromkeys([check, *filter(None, commands)]))


def _commands_in(rules: list[str]) -> list[str]:
    """The patterns of the Bash rules. `npm test:*` is the older spelling of `npm test *`."""
    matches = filter(None, map(_BASH_RULE.fullmatch, rules))
    return [re.sub(r":\*$", " *", match["pattern"] or "*") for match in matches]


def _fits_in_a_rule(text: str) -> bool:
    """A parenthesis would end the rule early, and turn the rest of the text into further rules."""
    return not re.search("[()]", text)


def _escape_command(command: str) -> str:
    """Escape wildcards, so that a permission rule matches only this command."""
    return command.replace("\\", "\\\\").replace("*", "\\*")


def _escape_path(path: str) -> str:
    """Escape glob characters, so that a permission rule matches only this file."""
    return re.sub(r"([*?\[\]\\])", r"\\\1", path)
