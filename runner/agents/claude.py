"""Claude Code, as `claude -p` with stream-json."""

import json
from pathlib import Path

from progressfile.runner.agents.base import Request
from progressfile.runner.agents.claude_permissions import MASKED, Permissions, Sandbox
from progressfile.runner.agents.claude_settings import read_settings
from progressfile.runner.agents.claude_stream import ClaudeStream
from progressfile.runner.core.arguments import has_option, take_option
from progressfile.runner.core.endings import AccountFacts
from progressfile.runner.core.text import count
from progressfile.runner.system.sandbox import why_no_sandbox

# Without ToolSearch, every MCP tool would be sent in full. A name that the client lacks is passed over.
_TOOLS = (
    *("Bash", "PowerShell", "Read", "Edit", "Write", "NotebookEdit", "LSP", "WebFetch", "WebSearch"),
    *("Agent", "Skill", "TaskStop", "ToolSearch", "ListMcpResourcesTool", "ReadMcpResourceTool"),
)
# The run does the waiting. And work in a worktree of the agent's own would be missing from the phase's change.
_NEVER = "ScheduleWakeup,CronCreate,EnterWorktree,ExitWorktree"
# A compaction drops the brief but keeps this. It is the same for every phase, so that it stays in the cache.
_SYSTEM_PROMPT = "You work on one phase of a plan. After a compaction, run `progress next`: it prints your brief again."
_SANDBOX_PROMPT = (
    " The sandbox shows empty dotfiles, such as .bashrc, in the project. Ignore them. "
    "It denies some lines that use or set a variable; put such a line into a script in $TMPDIR."
)


class Claude(ClaudeStream):
    default_variables = {
        # Each would add to every request what an unattended agent has no use for.
        "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1",
        "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
        # The sandbox leaves a folder wherever a command starts.
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
    }

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._settings = read_settings(request)
        self._permissions = Permissions(request, self._settings)

    def account(self) -> AccountFacts:
        return AccountFacts(billed=self._settings.billed)

    def may_run(self) -> str:
        return self._permissions.in_words()

    def remarks(self) -> dict[str, str]:
        remarks = {}
        if self._permissions.sandbox is Sandbox.MISSING:
            remarks["Sandbox"] = f"none, so most commands are denied: {why_no_sandbox()}, or use --allow"
        if ignored := self._settings.ignored_rules:
            remarks["Ignored"] = (
                f"{count(len(ignored), 'allow rule')} of .claude/settings.json, since this folder has not been "
                "trusted; start `claude` here once, and accept its dialog"
            )
        return remarks

    def litter(self) -> list[Path]:
        request = self.request
        paths = [request.root / name for name in MASKED]
        if request.directory != request.root:  # from a worktree, it guards the main checkout's settings too
            paths += [request.directory / name for name in MASKED if name.startswith(".claude")]
        return paths

    def command(self) -> list[str]:
        request = self.request
        permissions = self._permissions
        extra = list(request.settings.extra)
        args = ["claude", "-p"]
        args += ["--allowedTools", *permissions.allow_rules()]
        args += ["--disallowedTools", _NEVER, *permissions.deny_rules()]
        if not has_option(extra, "--tools"):
            args += ["--tools", ",".join(_TOOLS)]

        # Of these two options only the last one counts, so the user's and ours have to become one.
        if permissions.sandbox is Sandbox.OURS:
            _, extra = take_option(extra, "--settings")
            args += ["--settings", json.dumps(self._settings.given | {"sandbox": permissions.sandbox_settings()})]
        else:
            args += ["--add-dir", str(request.inbox)]
        if not has_option(extra, "--append-system-prompt-file"):
            users_prompt, extra = take_option(extra, "--append-system-prompt")
            args += ["--append-system-prompt", f"{self._system_prompt()}\n\n{users_prompt}".strip()]

        args += ["--permission-mode", "acceptEdits"]
        args += ["--output-format", "stream-json", "--verbose"]
        if request.conversation:
            args += ["--resume", request.conversation]
        return args + extra

    def _system_prompt(self) -> str:
        if self._permissions.is_sandboxed:
            return _SYSTEM_PROMPT + _SANDBOX_PROMPT
        return _SYSTEM_PROMPT
