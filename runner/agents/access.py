"""What an agent is given: the commands of ours that it may run without asking, and its variables."""

PHASE_COMMANDS = ("next", "done", "fail", "ask", "note", "add", "show", "check", "status", "list")
ALLOW_RULES = tuple(f"Bash(progress {command} *)" for command in PHASE_COMMANDS)

# Set for a run's agent, and the first three for a check too.
PLAN_VARIABLE = "PROGRESS_PLAN"
PHASE_VARIABLE = "PROGRESS_PHASE"
TITLE_VARIABLE = "PROGRESS_TITLE"
INBOX_VARIABLE = "PROGRESS_REPORTS"
ENTRY_VARIABLE = "PROGRESS_SESSION"
