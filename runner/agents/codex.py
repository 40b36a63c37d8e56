"""Codex, as `codex exec --json`."""

import json
import os
import re
import tomllib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from progressfile.runner.agents.base import NO_CREDIT, ODD_SHAPE, UNKNOWN_MODEL, EventAdapter, Request
from progressfile.runner.agents.codex_account import limits_in, read_account
from progressfile.runner.agents.codex_rollout import Rollout
from progressfile.runner.core.endings import AccountFacts, Kind, Outcome
from progressfile.runner.core.text import brief

# By the first pattern that its error has. Codex gives no codes.
_FAILURES = (
    (r"spend cap", Kind.BLOCKED, "the account has reached its spend cap; raise it"),
    (r"quota exceeded|insufficient.quota|billing|out of credits", Kind.BLOCKED, NO_CREDIT),
    (r"model_not_found|\bmodel\b.{0,80}(?:does not exist|not supported|not found)", Kind.UNKNOWN_MODEL, UNKNOWN_MODEL),
    (
        r"(?:^|status:? )40[13]\b|unauthorized|\b(?:log|sign) ?in\b|missing environment",
        Kind.LOGIN_REFUSED,
        "run `codex login`",
    ),
    (r"(?:^|status:? )(?:429|5\d\d)\b|retry limit|high demand|capacity|connect|network|timed out", Kind.OUTAGE, ""),
)
_GONE = re.compile(r"no rollout found|no (?:saved )?(?:session|thread)|thread/resume|not found", re.I)
_SANDBOX_OPTION = re.compile(r"-s|--sandbox|--dangerously-bypass-a")


class Codex(EventAdapter):
    may_drop_variables = True  # by the user's shell_environment_policy

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._home = Path(request.env.get("CODEX_HOME") or Path.home() / ".codex")
        self._failure = ""
        self._rollout: Rollout | None = None
        if request.conversation:
            self._rollout = Rollout(self._home, request.conversation, from_the_end=True)

    def account(self) -> AccountFacts:
        has_been_used = self._home.is_dir()
        return read_account(self.request, self._home) if has_been_used else AccountFacts()

    def may_run(self) -> str:
        if self._user_chose_sandbox():
            return "what the owner's sandbox option allows"
        return "any command inside Codex's sandbox, which by default has no network and writes only in the project"

    def _user_chose_sandbox(self) -> bool:
        return any(_SANDBOX_OPTION.match(arg) for arg in self.request.settings.extra)

    def command(self) -> list[str]:
        request = self.request
        args = ["codex", "exec", "--json", "--skip-git-repo-check"]
        # `--sandbox` may be given only once.
        if not self._user_chose_sandbox():
            args += ["--sandbox", "workspace-write"]
        args += ["--add-dir", str(request.inbox)]
        args += ["-c", 'approval_policy="never"']
        # A login shell would reset PATH, and with it lose `progress`.
        args += ["-c", "allow_login_shell=false"]
        if path := self._path_for_commands():
            args += ["-c", f"shell_environment_policy.set.PATH={json.dumps(path, ensure_ascii=False)}"]
        args += request.settings.extra
        # `resume` must come after all the options.
        if request.conversation:
            args += ["resume", request.conversation]
        args.append("-")  # the prompt comes on stdin
        return args

    def _path_for_commands(self) -> str:
        """A PATH with our `progress` on it, if the user's settings would give the commands another."""
        with suppress(*ODD_SHAPE):
            policy = tomllib.loads((self._home / "config.toml").read_text("utf-8"))["shell_environment_policy"]
            ours = self.request.env["PATH"]
            if theirs := policy.get("set", {}).get("PATH"):
                return f"{ours.partition(os.pathsep)[0]}{os.pathsep}{theirs}"
            if policy.get("inherit") == "none":
                return ours
        return ""

    def look_around(self, now: datetime) -> None:
        if not self._rollout and self.conversation:
            self._rollout = Rollout(self._home, self.conversation, from_the_end=False)
        quota = self._rollout.news() if self._rollout else {}
        with suppress(*ODD_SHAPE):
            limits = limits_in(quota, "used_percent", "window_minutes", "resets_at")
            self.limits |= limits
            is_spent = any((limit.used or 0) >= 100 and limit.reset > now for limit in limits.values())
            credits = quota["credits"]
            has_credits = credits["has_credits"] or credits["unlimited"]
            # Without credits, the next request is simply refused.
            if is_spent and has_credits and not self.finished and not self.request.settings.allow_overage:
                self.abort = Outcome(Kind.OVERAGE, "the quota is used up, and Codex would go on with credits")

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
