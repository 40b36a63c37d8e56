"""Codex, as `codex exec --json`."""

import re
from datetime import datetime
from typing import Any

from progressfile.runner.agents.base import NO_CREDIT, UNKNOWN_MODEL, EventAdapter
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.text import brief

# By the first pattern that its error has. Codex gives no codes.
_FAILURES = (
    (r"spend cap", Kind.BLOCKED, "the account has reached its spend cap; raise it"),
    (r"quota exceeded|insufficient.quota|billing|out of credits", Kind.BLOCKED, NO_CREDIT),
    (r"model_not_found|\bmodel\b.{0,80}(?:does not exist|not supported|not found)", Kind.BLOCKED, UNKNOWN_MODEL),
    (r"\b40[13]\b|unauthorized|\b(?:log|sign) ?in\b|missing environment", Kind.LOGIN_REFUSED, "run `codex login`"),
    (r"\b(?:429|5\d\d)\b|retry limit|high demand|capacity|connect|network|timed out", Kind.OUTAGE, ""),
)
_GONE = re.compile(r"no rollout found|no (?:saved )?(?:session|thread)|thread/resume|not found", re.I)
_SANDBOX_OPTION = re.compile(r"-s|--sandbox|--dangerously-bypass-a")


class Codex(EventAdapter):
    _failure = ""

    def command(self) -> list[str]:
        request = self.request
        args = ["codex", "exec", "--json", "--skip-git-repo-check"]
        # `--sandbox` may be given only once.
        user_chose_sandbox = any(_SANDBOX_OPTION.match(arg) for arg in request.extra)
        if not user_chose_sandbox:
            args += ["--sandbox", "workspace-write"]
        args += ["--add-dir", str(request.inbox)]
        args += ["-c", 'approval_policy="never"']
        # A login shell would reset PATH, and with it lose `progress`.
        args += ["-c", "allow_login_shell=false"]
        args += request.extra
        # `resume` must come after all the options.
        if request.conversation:
            args += ["resume", request.conversation]
        args.append("-")  # the prompt comes on stdin
        return args

    def on_event(self, event: dict[str, Any], now: datetime) -> None:
        kind = event["type"]
        if kind == "thread.started":
            self.conversation = str(event["thread_id"])
        elif kind.startswith("item."):
            self._on_item(event["item"])
        elif kind == "turn.completed":
            self.finished = True
            usage = event["usage"]
            # Its count runs on across a resume.
            self.tokens = max(usage["input_tokens"] + usage["output_tokens"] - self.request.tokens_counted, 0)
        elif kind == "turn.failed":
            self._failure = str(event["error"]["message"])
            self.finished = True

    def _on_item(self, item: dict[str, Any]) -> None:
        if item["type"] == "error":
            return
        self.worked = True
        if item["type"] == "file_change":
            self.edited = True
        if item["type"] == "agent_message":
            self.last_message = str(item["text"])
        activity = item.get("command") or item.get("text") or item["type"]
        self.activity = brief(str(activity), 200)

    def outcome(self, code: int | None, now: datetime) -> Outcome:
        if not self.finished:
            failed_to_resume = self.request.conversation and self.owes_first_event
            if failed_to_resume and _GONE.search(self.last_words()):
                return Outcome(Kind.GONE)
            return self.without_result(code)
        if not self._failure:
            return self.ended()
        if outcome := self.limit_in(self._failure, now):
            return outcome
        said = brief(self._failure, 200)
        for pattern, kind, fix in _FAILURES:
            if re.search(pattern, said, re.I):
                return Outcome(kind, said, fix)
        return Outcome(Kind.ERROR, said)
