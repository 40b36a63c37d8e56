"""Reading Claude Code's stream of events."""

import re
from datetime import UTC, datetime
from typing import Any

from progressfile.runner.agents.base import NO_CREDIT, UNKNOWN_MODEL, EventAdapter, Request
from progressfile.runner.core.endings import Kind, Outcome, billing_fix
from progressfile.runner.core.quota import FIVE_HOUR, WINDOW, Limit, spent
from progressfile.runner.core.text import brief

_EDITING_TOOLS = ("Edit", "Write", "NotebookEdit")
_LOG_IN = "run `claude` and log in"
_NETWORK = re.compile(r"connect|timed out|overloaded|socket|terminated|fetch failed|\bstream|network|certificate", re.I)
_NEEDS_A_RULE = re.compile(r"requires? approval")
_TOKEN_KEYS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def _subject(tool_input: dict[str, Any]) -> str:
    """What a tool call acts on."""
    for key in ("command", "file_path", "pattern", "url"):
        if key in tool_input:
            return str(tool_input[key])
    return ""


def _percent_used(window: dict[str, Any]) -> float:
    fraction: float = window["utilization"]
    return round(100 * fraction, 1)


def _is_temporary(status: object, text: str) -> bool:
    """Whether an error may pass by itself. Without an HTTP status, its text decides."""
    if isinstance(status, int):
        return status in (408, 429) or status >= 500
    return bool(_NETWORK.search(text))


def _tokens(result: dict[str, Any]) -> int:
    # `usage` leaves out subagents and compaction, and `modelUsage` runs on across a resume.
    if by_model := result.get("model_usage_since_last_result"):
        return sum(usage.get(key) or 0 for usage in by_model.values() for key in _TOKEN_KEYS)
    return sum(count for key, count in result.get("usage", {}).items() if key.endswith("_tokens") and count)


class ClaudeStream(EventAdapter):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._result: dict[str, Any] | None = None
        self._error = ""
        self._rejected: tuple[str, Limit] | None = None  # the type of limit that refused a request, and the limit
        self._denied_for_good: set[str] = set()  # tool calls that no allow rule would permit
        self._edit_ids: set[str] = set()  # tool calls that will have changed a file if they succeed

    def on_event(self, event: dict[str, Any], now: datetime) -> None:
        kind = event["type"]
        if kind == "system":
            self._on_system(event, now)
        elif kind == "rate_limit_event":
            self._on_limits(event["rate_limit_info"])
        elif kind == "assistant":
            self._on_message(event)
        elif kind == "user":
            self._on_tool_results(event)
        elif kind == "result":
            self._on_result(event)

    def _on_system(self, event: dict[str, Any], now: datetime) -> None:
        subtype = event["subtype"]
        if subtype == "init":
            self.conversation = str(event["session_id"])
            self.model = self.model or str(event.get("model", ""))
            self.finished = False
            key = event.get("apiKeySource", "none")
            if key != "none" and not self.request.settings.allow_api_key:  # from a place that we have not read
                self.abort = Outcome(Kind.BLOCKED, fix=billing_fix(f"the key from {brief(key, 60)}"))
        elif subtype == "api_retry":
            self._on_retry(event, now)
        elif subtype == "background_tasks_changed":
            self.has_background_tasks = bool(event["tasks"])
        elif subtype == "model_fallback":
            self.model = str(event.get("original_model") or self.model)
            self.fell_back_to = str(event["fallback_model"])
        elif subtype == "permission_denied" and not _NEEDS_A_RULE.search(event["message"]):
            self._denied_for_good.add(event["tool_use_id"])

    def _on_retry(self, event: dict[str, Any], now: datetime) -> None:
        self.activity = f"retrying after an API error ({event.get('error_status')})"
        usage_limit = event.get("usage_limit") or {}
        if not usage_limit.get("resets_at"):
            return
        limit = spent(datetime.fromtimestamp(usage_limit["resets_at"], UTC))
        if limit.reset - now <= WINDOW:
            self.limits[FIVE_HOUR] = limit
        else:
            self.limits["seven_day"] = limit
        # With its retry watchdog on, the client would wait for the reset, and other runs would not learn of the limit.
        self.abort = Outcome(Kind.LIMIT, "usage limit reached")

    def _on_limits(self, info: dict[str, Any]) -> None:
        windows = info.get("unifiedWindows") or {}
        for kind, window in windows.items():
            if window.get("resetsAt") and window.get("utilization") is not None:
                reset = datetime.fromtimestamp(window["resetsAt"], UTC)
                self.limits[kind] = Limit(reset, used=_percent_used(window))

        using_overage = info.get("isUsingOverage")
        if using_overage and not self.request.settings.allow_overage:
            self.abort = Outcome(Kind.OVERAGE, "paid overage is in use")

        self._rejected = None
        if not info.get("resetsAt"):
            return
        kind = info.get("rateLimitType") or FIVE_HOUR
        reset = datetime.fromtimestamp(info["resetsAt"], UTC)
        if using_overage:
            self.limits[kind] = Limit(reset, used=100)
        elif info.get("status") == "rejected":
            self._rejected = kind, spent(reset)  # counts only if the turn then fails
        elif info.get("utilization") is not None:
            self.limits[kind] = Limit(reset, used=_percent_used(info))

    def _on_message(self, event: dict[str, Any]) -> None:
        self._error = str(event.get("error") or "")
        if self._error:
            return
        self.worked = True
        self.finished = False
        for block in event["message"]["content"]:
            if block["type"] == "tool_use":
                self.activity = brief(f"{block['name']} {_subject(block['input'])}", 200)
                if block["name"] in _EDITING_TOOLS and not self.edited:
                    self._edit_ids.add(block["id"])
            elif block["type"] == "text":
                self.activity = brief(block["text"], 200)
                if not event.get("parent_tool_use_id"):  # which a subagent's message has
                    self.last_message = block["text"]

    def _on_tool_results(self, event: dict[str, Any]) -> None:
        self.finished = False
        for block in event["message"]["content"]:
            succeeded = not block.get("is_error")
            if succeeded and block.get("tool_use_id") in self._edit_ids:
                self.edited = True

    def _on_result(self, event: dict[str, Any]) -> None:
        self._result = event
        self.finished = True
        self.tokens += _tokens(event)
        for denial in event.get("permission_denials", ()):
            tool = denial["tool_name"]
            subject = _subject(denial.get("tool_input", {}))
            self.denied.append(brief(f"{tool}: {subject}", 200))
            if tool == "Bash" and denial.get("tool_use_id") not in self._denied_for_good:
                self.allowing_would_help = True

    def outcome(self, code: int | None, now: datetime) -> Outcome:
        result = self._result
        if result is None:
            return self.without_result(code)
        # `subtype` says "success" even for an API error.
        if not result.get("is_error"):
            return self.ended()

        text = str(result.get("result") or result.get("errors") or result.get("subtype"))
        if "No conversation found" in text and self.request.conversation:
            return Outcome(Kind.GONE)

        status = result.get("api_error_status")
        rate_limited = status == 429 or self._error == "rate_limit"
        server_is_busy = "not your usage" in text
        if self._rejected and rate_limited and not server_is_busy:
            kind, limit = self._rejected
            self.limits[kind] = limit
            return Outcome(Kind.LIMIT, brief(text, 200))

        is_api_error = self._error or status or result.get("subtype") == "success"
        if is_api_error and (outcome := self.limit_in(text, now)):
            return outcome
        return self._other_error(result, brief(text, 200))

    def _other_error(self, result: dict[str, Any], text: str) -> Outcome:
        if result.get("api_error") == "usage_limit_reached":
            return Outcome(Kind.LIMIT, text)
        if self._error == "billing_error":
            return Outcome(Kind.BLOCKED, text, NO_CREDIT)
        status = result.get("api_error_status")
        if self._error == "model_not_found" or "issue with the selected model" in text:
            return Outcome(Kind.UNKNOWN_MODEL, text, UNKNOWN_MODEL)
        if self._error == "authentication_failed" or status in (401, 403):
            return Outcome(Kind.LOGIN_REFUSED, text, _LOG_IN)
        if _is_temporary(status, text):
            return Outcome(Kind.OUTAGE, text)
        return Outcome(Kind.ERROR, text)
