"""The commands of ours that an agent may run without asking, and no more."""

PHASE_COMMANDS = ("next", "done", "fail", "note", "add", "show", "check", "status", "list")
ALLOW_RULES = tuple(f"Bash(progress {command} *)" for command in PHASE_COMMANDS)
# Set for a run's agent: the folder in which its `progress done` leaves a report, the plan, and the entry.
REPORTS_VARIABLE, PLAN_VARIABLE, SESSION_VARIABLE = "PROGRESS_REPORTS", "PROGRESS_PLAN", "PROGRESS_SESSION"
