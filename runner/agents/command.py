"""Any other agent: a shell line that reads its brief from stdin."""

import re
import shlex
from datetime import datetime, timedelta

from progressfile.runner.agents.base import NO_CREDIT, Adapter
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.text import brief
from progressfile.runner.system.platform import CANNOT_START

_OWN_ACCOUNT = re.compile(r"(?:^|[\s/;&|])(gemini|opencode|copilot)(?:\s|$)")
_NO_CREDIT = re.compile(r"insufficient (?:balance|credit)|have no quota", re.I)
_OUTAGE = re.compile(
    r"rate.limit.exceeded|too many requests|\"rate_limit\"|\(Status: (?:429|5\d\d)\)|overloaded"
    r"|ENOTFOUND|EAI_AGAIN|ECONNRESET|ETIMEDOUT|fetch failed|connection ?error|unable to connect",
    re.I,
)
# OpenCode logs this, and then sleeps without a word for as long as the server has asked.
_STREAM_ERROR = re.compile(r'level=ERROR .*message="stream error".* small=false .*error="(?P<text>.*)"')
_LONGEST_STALL = timedelta(minutes=2)


def account_of(agent_cmd: str) -> str:
    """The client that a line starts, if we know that it has a quota of its own."""
    found = _OWN_ACCOUNT.search(agent_cmd)
    return found[1] if found else ""


class Command(Adapter):
    _stall: tuple[str, datetime] | None = None  # the error that it has printed last of all, and when

    def command(self) -> str:
        extra = [shlex.quote(arg) for arg in self.request.settings.extra]
        return " ".join([self.request.settings.agent_cmd, *extra])

    def feed(self, line: str, now: datetime) -> None:
        super().feed(line, now)
        if activity := brief(line, 200):
            self.activity = activity
            error = _STREAM_ERROR.search(line[:2000])
            self._stall = (error["text"], now) if error else None

    def look_around(self, now: datetime) -> None:
        if not (stall := self._stall):
            return
        error, since = stall
        self.abort = self.limit_in(error, now)
        if not self.abort and now - since > _LONGEST_STALL:
            self.abort = Outcome(Kind.OUTAGE, brief(error, 200))

    def outcome(self, code: int | None, now: datetime) -> Outcome:
        # Only a failing run can report a limit: a working agent may print anything.
        if not code:
            return Outcome(Kind.ENDED, self.last_words())
        last_output = "\n".join(self._last_lines)
        if outcome := self.limit_in(last_output, now):
            return outcome
        if code in CANNOT_START:
            return Outcome(Kind.BLOCKED, self.last_words(), "the agent cannot start; correct --agent-cmd")
        if _NO_CREDIT.search(last_output):
            return Outcome(Kind.BLOCKED, self.last_words(), NO_CREDIT)
        kind = Kind.OUTAGE if _OUTAGE.search(last_output) else Kind.ERROR
        return Outcome(kind, f"exit {code} {self.last_words()}".strip())
