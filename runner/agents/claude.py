"""Claude Code, as `claude -p` with stream-json."""

import re
from datetime import UTC, datetime
from typing import Any

from progressfile.runner.agents.access import ALLOW_RULES
from progressfile.runner.agents.base import EventAdapter, Request
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.quota import FIVE_HOUR, WINDOW, Limit, spent
from progressfile.runner.core.text import brief

_EDITING_TOOLS = ("Edit", "Write", "NotebookEdit")
_FIXES = {"authentication_failed": "run `claude` and log in", "billing_error": "add credit to the account"}
_NETWORK = re.compile(r"API Error|connect|timed out|overloaded", re.I)


def _exact(command: str) -> str:
    return command.replace("\\", "\\\\").replace("*", "\\*")


def _subject(tool_input: dict[str, Any]) -> str:
    return str(next((tool_input[key] for key in ("command", "file_path", "pattern", "url") if key in tool_input), ""))


class Claude(EventAdapter):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._result: dict[str, Any] | None = None
        self._error = ""
        self._rejected: tuple[str, Limit] | None = None
        self._edits: set[str] = set()

    def command(self) -> list[str]:
        request = self.request
        rules = [
            *(("Bash", _exact(check)) for check in request.checks),
            *(("Bash", f"{command} *") for command in request.allow),
            ("Read", "/" + re.sub(r"([*?\[\]\\])", r"\\\1", request.plan.as_posix())),
        ]
        # A parenthesis would end the rule early, and turn the rest of the text into further rules.
        safe = [f"{tool}({text})" for tool, text in rules if not re.search("[()]", text)]
        return [
            *("claude", "-p", "--allowedTools", *ALLOW_RULES, *safe),
            # ScheduleWakeup would keep the process alive; the driver does the waiting.
            *("--disallowedTools", "ScheduleWakeup,CronCreate"),
            *("--add-dir", str(request.reports)),
            *("--permission-mode", "acceptEdits", "--output-format", "stream-json", "--verbose"),
            *(("--resume", request.conversation) if request.conversation else ()),
            *request.extra,
        ]

    def on_event(self, event: dict[str, Any], now: datetime) -> None:
        kind = event["type"]
        if kind == "system" and event.get("subtype") == "init":
            self.conversation = str(event["session_id"])
        elif kind == "system" and event.get("subtype") == "api_retry":
            self._on_retry(event, now)
        elif kind == "rate_limit_event":
            self._on_limits(event["rate_limit_info"])
        elif kind == "assistant":
            self._on_message(event)
        elif kind == "user":
            self.finished = False
            succeeded = (b.get("tool_use_id") for b in event["message"]["content"] if not b.get("is_error"))
            self.edited |= not self._edits.isdisjoint(succeeded)
        elif kind == "result":
            self._result, self.finished = event, True
            self.tokens += sum(n for key, n in event.get("usage", {}).items() if key.endswith("_tokens") and n)
            for denial in event.get("permission_denials", ()):
                self.denied.append(brief(f"{denial['tool_name']}: {_subject(denial.get('tool_input', {}))}", 200))

    def _on_retry(self, event: dict[str, Any], now: datetime) -> None:
        self.activity = f"retrying after an API error ({event.get('error_status')})"
        # With the retry watchdog in its settings the client would sit the limit out, unseen by other runs.
        if reset := (event.get("usage_limit") or {}).get("resets_at"):
            limit = spent(datetime.fromtimestamp(reset, UTC))
            self.limits[FIVE_HOUR if limit.reset - now <= WINDOW else "seven_day"] = limit
            self.abort = Outcome(Kind.LIMIT, "usage limit reached")

    def _on_message(self, event: dict[str, Any]) -> None:
        self._error = str(event.get("error") or "")
        if self._error:
            return
        self.worked, self.finished = True, False
        for block in event["message"]["content"]:
            if block["type"] == "tool_use":
                self.activity = brief(f"{block['name']} {_subject(block['input'])}", 200)
                if block["name"] in _EDITING_TOOLS and not self.edited:
                    self._edits.add(block["id"])
            elif block["type"] == "text":
                self.activity = brief(block["text"], 200)

    def _on_limits(self, info: dict[str, Any]) -> None:
        for kind, window in (info.get("unifiedWindows") or {}).items():
            if window.get("resetsAt") and window.get("utilization") is not None:
                used = round(100 * window["utilization"], 1)
                self.limits[kind] = Limit(datetime.fromtimestamp(window["resetsAt"], UTC), used=used)
        if info.get("isUsingOverage") and not self.request.allow_overage:
            self.abort = Outcome(Kind.OVERAGE, "paid overage is in use")
        self._rejected = None
        if not info.get("resetsAt"):
            return
        kind, reset = info.get("rateLimitType") or FIVE_HOUR, datetime.fromtimestamp(info["resetsAt"], UTC)
        if info.get("isUsingOverage"):
            self.limits[kind] = Limit(reset, used=100)
        elif info.get("status") == "rejected":
            self._rejected = kind, spent(reset)  # counts only if the turn then fails
        elif info.get("utilization") is not None:
            self.limits[kind] = Limit(reset, used=round(100 * info["utilization"], 1))

    def outcome(self, code: int | None, now: datetime) -> Outcome:
        result = self._result
        if result is None:
            return self.without_result("claude", code)
        # `subtype` says "success" even for an API error.
        if not result.get("is_error"):
            return Outcome(Kind.ENDED)
        text = str(result.get("result") or result.get("errors") or result.get("subtype"))
        status = result.get("api_error_status")
        if "No conversation found" in text and self.request.conversation:
            return Outcome(Kind.GONE)
        if self._rejected and (status == 429 or self._error == "rate_limit") and "not your usage" not in text:
            self.limits[self._rejected[0]] = self._rejected[1]
            return Outcome(Kind.LIMIT, brief(text, 200))
        if (self._error or status or result.get("subtype") == "success") and (limit := self.limit_in(text, now)):
            return limit
        return self._other_error(result, brief(text, 200))

    def _other_error(self, result: dict[str, Any], text: str) -> Outcome:
        status = result.get("api_error_status")
        if result.get("api_error") == "usage_limit_reached":
            return Outcome(Kind.LIMIT, text)
        if self._error in _FIXES or status in (401, 403):
            return Outcome(Kind.BLOCKED, f"{text}; {_FIXES.get(self._error, _FIXES['authentication_failed'])}")
        if isinstance(status, int):
            return Outcome(Kind.TROUBLE if status in (408, 429) or status >= 500 else Kind.ENDED, text)
        return Outcome(Kind.TROUBLE if _NETWORK.search(text) else Kind.ENDED, text)
