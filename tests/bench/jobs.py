"""Twelve independent phases with real processes: one job and three, beside ralphy with and without --parallel."""

import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from support import FIXTURES, PROGRESS
from support.desk import isolated_environment
from support.repo import git

PHASES = 12
CHECK = 'test -e "made/$PROGRESS_PHASE"'
# It stands in for `claude`, and ends a phase as each tool's prompt tells it to.
AGENT = r"""#!/bin/sh
prompt="$* $(cat)"
phase=${PROGRESS_PHASE:-$(echo "$prompt" | grep -o 'Part [0-9]*' | head -1 | cut -d' ' -f2)}
echo '{"type": "system", "subtype": "init", "session_id": "talk"}'
sleep "$(cat ~/seconds)"
word=done
if [ -e ~/gives-up-$phase ]; then word=fail
elif [ -e ~/too-early-$phase ]; then rm ~/too-early-$phase
else mkdir -p made; echo work > "made/$phase"; fi
if [ -n "$PROGRESS_PHASE" ]; then progress $word; else git add made; git commit -qm "Part $phase"; fi >/dev/null 2>&1
echo '{"type": "result", "subtype": "success", "is_error": false, "result": "'$word'", "usage": {}}'
"""
RUN = [*PROGRESS, "run", "PLAN.md", "--commit", "--verify", CHECK]
RALPHY = [str(FIXTURES.parent / ".peers/node_modules/.bin/ralphy"), "--json", "tasks.json"]
COMMANDS = {
    "`progress run`": RUN,
    "`progress run --jobs 3`": [*RUN, "--jobs", "3"],
    "`ralphy`": RALPHY,
    "`ralphy --parallel`": [*RALPHY, "--parallel"],
}


def _prepare(root, seconds, mishaps):
    project = root / "project"
    project.mkdir()
    (project / "PLAN.md").write_text(
        "".join(f"- [ ] Phase {n}: Part {n} | Needs: none\n" for n in range(1, PHASES + 1))
    )
    # With a markdown plan, ralphy's --parallel does one task at a time.
    tasks = [{"title": f"Part {n}", "completed": False, "parallel_group": 1} for n in range(1, PHASES + 1)]
    (project / "tasks.json").write_text(json.dumps({"tasks": tasks}))
    (root / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    (root / "seconds").write_text(str(seconds))
    for name in mishaps:
        (root / name).touch()
    (root / "claude").write_text(AGENT)
    (root / "claude").chmod(0o755)
    for command in (["init"], ["add", "."], ["-c", f"include.path={root}/.gitconfig", "commit", "-m", "start"]):
        git(*command, cwd=project)
    return project


def one_run(seconds, mishaps, command):
    """The phases that are ticked with their work, those ticked without it, and the wall time."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        project = _prepare(root, seconds, mishaps)
        env = isolated_environment(root)
        env["PATH"] = f"{root}:{env['PATH']}"
        began = time.monotonic()
        subprocess.run(command, cwd=project, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        took = time.monotonic() - began
        ticked = set(re.findall(r"^- \[x\] Phase (\d+)", (project / "PLAN.md").read_text(), re.M))
        tasks = json.loads((project / "tasks.json").read_text())["tasks"]
        ticked |= {task["title"].split()[1] for task in tasks if task["completed"]}
        made = {path.name for path in project.glob("made/*")}
        return len(ticked & made), len(ticked - made), took


def main(seconds=20):
    for mishaps in ((), ("gives-up-4", "too-early-8")):
        print(f"{PHASES} phases of {seconds} s, mishaps {mishaps}: finished, false ticks, wall time")
        with ThreadPoolExecutor(len(COMMANDS)) as pool:  # they mostly sleep
            results = pool.map(partial(one_run, seconds, mishaps), COMMANDS.values())
            for label, (finished, false_ticks, took) in zip(COMMANDS, results, strict=True):
                print(f"| {label} | {finished} | {false_ticks} | {took:.0f} s |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
