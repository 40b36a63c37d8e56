"""The clients as reviewers, which can only read, and answer in JSON."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from progressfile.runner.agents.base import Request
from progressfile.runner.agents.claude import Claude
from progressfile.runner.agents.codex import Codex
from progressfile.runner.core.record import Review

SCHEMA = json.dumps(
    {
        "type": "object",
        "properties": {"approved": {"type": "boolean"}, "findings": {"type": "array", "items": {"type": "string"}}},
        "required": ["approved", "findings"],
        "additionalProperties": False,
    }
)


def schema_in(folder: Path) -> Path:
    return folder / "schema.json"


class ClaudeReviewer(Claude):
    def command(self) -> list[str]:
        args = ["claude", "-p", "--tools", "Read,Grep,Glob", "--strict-mcp-config", "--permission-mode", "dontAsk"]
        args += ["--settings", json.dumps({"disableAllHooks": True})]  # a hook could write
        args += ["--add-dir", str(self.request.inbox), "--json-schema", SCHEMA]
        return [*args, "--output-format", "stream-json", "--verbose", *self.request.settings.extra]

    def review(self) -> Review | None:
        with suppress(msgspec.ValidationError):
            return msgspec.convert((self._result or {}).get("structured_output"), Review)
        return None


class CodexReviewer(Codex):
    def command(self) -> list[str]:
        args = ["codex", "exec", "--json", "--skip-git-repo-check", "--sandbox", "read-only"]
        args += ["-c", 'approval_policy="never"', "--output-schema", str(schema_in(self.request.inbox))]
        return [*args, *self.request.settings.extra, "-"]

    def review(self) -> Review | None:
        """Codex does not hold the model to the schema."""
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(self.last_message, type=Review)
        return None


def reviewer_for(request: Request) -> ClaudeReviewer | CodexReviewer:
    return ClaudeReviewer(request) if request.settings.agent == "claude" else CodexReviewer(request)
