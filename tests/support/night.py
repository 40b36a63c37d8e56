"""Driving `progress run` with a scripted agent."""

import json
import os
import re
import sys
from pathlib import Path

from progressfile.runner.run.display import Display
from support import FIXTURES
from support.desk import call, lines_of

AGENT = f"{sys.executable} -S {Path(__file__).with_name('scripted_agent.py')}"
DONE = ["sh", "progress done"]
# What `progress done` leaves behind, without the cost of starting it.
QUICK_DONE = ["sh", """echo '{"say": "done"}' >> "$PROGRESS_REPORTS/reports.jsonl" """]
NOTIFY = ["--notify", 'echo "$PROGRESS_EVENT $(cat)" >> ../notices']


def events(*objects):
    """A step that prints these as a client would."""
    return ["print", "\n".join(map(json.dumps, objects))]


def limit(epoch):
    return [["print", f"Claude AI usage limit reached|{int(epoch)}"], ["exit", 1]]


def stream(name, reset=None):
    """A recorded stream as a step, with its five-hour reset moved to `reset`."""
    text = (FIXTURES / "streams" / f"{name}.jsonl").read_text("utf-8")
    return ["print", re.sub(r'(?<="resetsAt": )\d+', str(int(reset)), text) if reset else text]


class Silent(Display):
    def update(self, transaction):
        pass


class Night:
    def __init__(self, desk, monkeypatch):
        self.desk = desk
        folder = desk.root / "bin"
        folder.mkdir()
        for name in ("claude", "codex"):
            (folder / name).write_text(f'#!/bin/sh\nexec {AGENT} "$@"\n')
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def script(self, *turns):
        (self.desk.root / "script.json").write_text(json.dumps(turns))

    def run(self, *args):
        """With the scripted agent as --agent-cmd, unless it is to play a client."""
        return call("run", *(() if "--agent" in args else ("--agent-cmd", AGENT)), *args)

    @property
    def calls(self):
        return [json.loads(line) for line in lines_of(self.desk.root / "calls.jsonl") if line.endswith("}")]

    @property
    def notices(self):
        return lines_of(self.desk.root / "notices")

    def after(self, **span):
        from datetime import timedelta

        return (self.desk.clock.now() + timedelta(**span)).timestamp()

    def starts(self):
        """The local time of each attempt."""
        return [event["at"][11:19] for event in self.desk.events("attempt")]


def finishing(line):
    """A turn that runs a shell line and reports done."""
    return [["sh", line], QUICK_DONE]


def with_reason(line):
    """The same, with the note that a concern needs."""
    return [["sh", line], ["sh", QUICK_DONE[1].replace('"done"', '"done", "text": "it is the task"')]]


def failing(line):
    return [["sh", line], ["sh", QUICK_DONE[1].replace("done", "failed")]]
