"""What an agent is given: the commands of ours that it may run without asking, its variables and its folder."""

import os
from pathlib import Path

PHASE_COMMANDS = ("next", "done", "fail", "ask", "note", "add", "show", "check", "status", "list")
ALLOW_RULES = tuple(f"Bash(progress {command} *)" for command in PHASE_COMMANDS)

API_KEYS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY")  # each silently wins over the subscription

# Set for a run's agent, and the first three for a check too.
PLAN_VARIABLE = "PROGRESS_PLAN"
PHASE_VARIABLE = "PROGRESS_PHASE"
TITLE_VARIABLE = "PROGRESS_TITLE"
INBOX_VARIABLE = "PROGRESS_REPORTS"
ENTRY_VARIABLE = "PROGRESS_SESSION"


def chat_pid() -> int:
    """That of the Claude Code which has started this process, or 0."""
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdecimal() else 0


def claude_folder() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")))


def claude_state_file() -> Path:
    folder = claude_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    return folder / ".claude.json"
