"""Bytes that the real Claude Code sends for 20 phases of 20 kB each, with a limit in the tenth."""

import random
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from support import PROGRESS, native
from support.clients import client_environment, scripted, shell
from support.mock_api import MockApi, usage_limit

PHASES, END = 20, {"text": "Finished."}


def measure(root, headless):
    project = root / "project"
    project.mkdir()
    (project / "PLAN.md").write_text(native(*(f"Read file {n}" for n in range(1, PHASES + 1))), "utf-8")
    draw, replies = random.Random(1), []
    for n in range(1, PHASES + 1):
        (project / f"{n}.txt").write_text("".join(f"{draw.getrandbits(396):099x}\n" for _ in range(200)))
        replies.append({"tool": "Read", "input": {"file_path": str(project / f"{n}.txt")}})
        if n == 10:
            refused_at = len(replies)
            replies.append(lambda _request: usage_limit(time.time() + 3))
        replies += [shell("claude", "progress done"), END] if headless else [shell("claude", f"touch done-{n}")]
    with MockApi(scripted(*replies, END)) as api:
        env = client_environment(root, project, api.server_port)

        def call(*command):
            return subprocess.run(command, input=b"Work through PLAN.md.", env=env, cwd=project, capture_output=True)

        if headless:
            last = call(*PROGRESS, "run", "PLAN.md", "--margin", "1s")
        else:
            chat, conversation = ("claude", "-p", "--permission-mode", "acceptEdits"), str(uuid.uuid4())
            call(*chat, "--session-id", conversation)
            time.sleep(4)
            last = call(*chat, "--resume", conversation)
    assert last.returncode == 0 and len(api.requests) >= len(replies), last
    return sum(request.size for request in api.everything), api.requests[refused_at + 1].size


def main():
    sizes = []
    for headless in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            sizes.append(measure(Path(folder), headless))
    for name, ours, theirs in zip(("All requests", "First request after the reset"), *sizes, strict=True):
        print(f"| {name} | {ours / 1000:,.0f} kB | {theirs / 1000:,.0f} kB | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
