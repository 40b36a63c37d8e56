"""A mock model that does what our plain answers say, on an account with very short windows."""

import json
import re
import time

from support.clients import shell
from support.mock_api import usage_headers, usage_limit


class Obedient:
    def __init__(self, phases, limits_in, window_seconds, heeds_auto_continue=True):
        self.phases, self.limits_in, self.window_seconds = phases, set(limits_in), window_seconds
        self.heeds_auto_continue = heeds_auto_continue
        self.todo, self.worked, self.prompts, self.results, self.resets = [], [], [], [], []
        self.exhausted, self.last, self._seen = False, None, 0

    def __call__(self, request):
        if not self.resets or time.time() >= self.resets[-1]:
            self.resets.append(int(time.time()) + self.window_seconds)
            self.exhausted = False
        blocks = [(kind, text) for kind, text in request.blocks() if kind != "call"]
        fresh, self._seen = blocks[self._seen :], len(blocks)
        carry_on = all([self._read(kind, text) for kind, text in fresh])  # noqa: C419 - read every one
        if self.todo[:1] == ["limit"]:
            self.exhausted = bool(self.todo.pop(0))
        if self.exhausted:
            return usage_limit(self.resets[-1])
        self.last = self.todo.pop(0) if self.todo and carry_on else {"text": "That is all for now."}
        if phase := re.match(r"progress done (\d+)", self.last.get("input", {}).get("command", "")):
            self.worked.append(phase[1])
        return self.last | {"headers": usage_headers(self.resets[-1], 0.42)}

    def _read(self, kind, text):
        """Whether to go on after this block."""
        if kind == "result":
            self.results.append(text)
            self.todo[:0] = self._follow(text)
        elif "usage limit has reset" in text:
            self.prompts.append("auto-continue")
            return self.heeds_auto_continue
        elif "keeps the books" in text:
            self.prompts.append("skill")
            self.todo = [shell("claude", "progress register 'job'")]
        elif command := re.search(r"Run `(progress next [^`]*)` and follow", text):
            self.prompts.append("wake-up" if "--token" in command[1] else "stop hook")
            self.todo = [*self._follow(text), shell("claude", command[1])]
        return True

    def _follow(self, text):
        if self.last and self.last.get("tool") == "CronList":
            ids = re.findall(r"^([0-9a-f]{8})\b.*progress next", text, re.M)
            return [{"tool": "CronDelete", "input": {"id": key}} for key in ids]
        steps = [{"tool": "CronList", "input": {}}] if "call CronList" in text else []
        if "load it with ToolSearch" in text:
            steps.insert(0, {"tool": "ToolSearch", "input": {"query": "select:CronCreate,CronList,CronDelete"}})
        steps += [
            {"tool": "CronCreate", "input": json.loads(call)} for call in re.findall(r"^CronCreate (\{.*)", text, re.M)
        ]
        if "has no phases yet" in text:
            steps += [
                *(shell("claude", f"progress add '{title}'") for title in self.phases),
                shell("claude", "progress next"),
            ]
        if done := re.search(r"When it is done: (progress done (\d+).*)", text):
            steps.append(shell("claude", f"progress note 'begun {done[2]}'"))
            steps += ["limit"] * (done[2] in self.limits_in)
            self.limits_in.discard(done[2])
            steps.append(shell("claude", done[1]))
        return steps
