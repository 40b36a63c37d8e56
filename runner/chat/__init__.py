"""Claude Code: the skill, the settings, the status line and the hooks."""
