"""Codex, as `codex exec --json`."""

import re
from datetime import datetime
from typing import Any

from progressfile.runner.agents.base import EventAdapter
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.text import brief

_LOGGED_OUT = re.compile(r"\b40[13]\b|unauthorized|log ?in|sign ?in|missing environment variable", re.I)
_NO_CREDIT = re.compile(r"quota exceeded|insufficient.quota|billing|out of credits", re.I)
_TROUBLE = re.compile(r"\b(?:429|5\d\d)\b|retry limit|high demand|capacity|connect|network|timed out", re.I)
_GONE = re.compile(r"no rollout found|no (?:saved )?(?:session|thread)|thread/resume|not found", re.I)


class Codex(EventAdapter):
    _failure = ""

    def command(self) -> list[str]:
        request = self.request
        # Options must come before `resume`, and `--sandbox` may be given only once.
        own_sandbox = any(re.match(r"-s|--sandbox|--dangerously-bypass-a", arg) for arg in request.extra)
        return [
            *("codex", "exec", "--json", "--skip-git-repo-check"),
            *(() if own_sandbox else ("--sandbox", "workspace-write")),
            *("--add-dir", str(request.reports), "-c", 'approval_policy="never"'),
            # A login shell would reset PATH, and with it lose `progress`.
            *("-c", "allow_login_shell=false"),
            *request.extra,
            *(("resume", request.conversation) if request.conversation else ()),
            "-",
        ]

    def on_event(self, event: dict[str, Any], now: datetime) -> None:
        kind = event["type"]
        if kind == "thread.started":
            self.conversation = str(event["thread_id"])
        elif kind.startswith("item.") and (item := event["item"])["type"] != "error":
            self.worked = True
            self.edited |= item["type"] == "file_change"
            self.activity = brief(str(item.get("command") or item.get("text") or item["type"]), 200)
        elif kind == "turn.completed":
            self.finished = True
            self.tokens += event["usage"]["input_tokens"] + event["usage"]["output_tokens"]
        elif kind == "turn.failed":
            self.finished, self._failure = True, str(event["error"]["message"])

    def outcome(self, code: int | None, now: datetime) -> Outcome:
        if not self.finished:
            if self.request.conversation and not self.started and _GONE.search(self.last_words()):
                return Outcome(Kind.GONE)
            return self.without_result("codex", code)
        text = brief(self._failure, 200)
        if limit := self.limit_in(self._failure, now):
            return limit
        if _LOGGED_OUT.search(text):
            return Outcome(Kind.BLOCKED, f"{text}; run `codex login`")
        if _NO_CREDIT.search(text):
            return Outcome(Kind.BLOCKED, f"{text}; add credit to the account")
        return Outcome(Kind.TROUBLE if _TROUBLE.search(text) else Kind.ENDED, text)
