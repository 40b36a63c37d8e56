"""Any other agent: a shell line that reads its brief from stdin."""

import shlex
from datetime import datetime

from progressfile.runner.agents.base import Adapter, Request
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.text import brief
from progressfile.runner.system.platform import CANNOT_START


class Command(Adapter):
    def __init__(self, request: Request, line: str) -> None:
        super().__init__(request)
        self._shell_line = line

    def command(self) -> str:
        extra = [shlex.quote(arg) for arg in self.request.extra]
        return " ".join([self._shell_line, *extra])

    def feed(self, line: str, now: datetime) -> None:
        super().feed(line, now)
        if activity := brief(line, 200):
            self.activity = activity

    def outcome(self, code: int | None, now: datetime) -> Outcome:
        # Only a failing run can report a limit: a working agent may print anything.
        if not code:
            return Outcome(Kind.ENDED, self.last_words())
        last_output = "\n".join(self._last_lines)
        if outcome := self.limit_in(last_output, now):
            return outcome
        if code in CANNOT_START:
            return Outcome(Kind.BLOCKED, self.last_words(), "the agent cannot start; correct --agent-cmd")
        return Outcome(Kind.ERROR, f"exit {code} {self.last_words()}".strip())
