"""Where the night's time and quota went, by agent and model. Pure."""

from datetime import datetime

from msgspec import Struct

from progressfile.runner.core.instants import span
from progressfile.runner.core.text import count
from progressfile.runner.report.timeline import Dated


class Spending(Struct):
    agent: str
    attempts: int = 0
    seconds: int = 0
    tokens: int = 0
    limits_met: int = 0
    window_used: float | None = None  # per cent, when its last attempt ended

    def __str__(self) -> str:
        parts = [count(self.attempts, "turn"), span(self.seconds)]
        if self.tokens:
            parts.append(f"{self.tokens:,} tokens")
        if self.limits_met:
            parts.append(f"{count(self.limits_met, 'limit')} met")
        if self.window_used is not None:
            parts.append(f"left its window {self.window_used:.0f}% used")
        return f"{self.agent}: {', '.join(parts)}"


def spending_in(night: list[Dated]) -> list[Spending]:
    by_agent: dict[str, Spending] = {}
    began: dict[str, datetime] = {}  # by phase
    for at, line in night:
        phase = line.get("identity", "")
        if line["event"] in ("attempt", "review"):
            began[phase] = at
        if line["event"] not in ("attempt_ended", "reviewed") or "agent" not in line:
            continue
        agent = f"{line['agent']} as reviewer" if line["event"] == "reviewed" else line["agent"]
        spending = by_agent.setdefault(agent, Spending(agent))
        spending.attempts += 1
        spending.seconds += round((at - began.pop(phase, at)).total_seconds())
        spending.tokens += line.get("tokens", 0)
        spending.limits_met += line.get("outcome") == "limit"
        spending.window_used = line.get("used", spending.window_used)
    return list(by_agent.values())
