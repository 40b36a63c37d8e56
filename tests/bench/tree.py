"""Our work around one phase in a large repository: from the end of one agent to the start of the next."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from support import PROGRESS, native
from support.repo import git, init_repository

PHASES = 9
AGENT = """
date +%s.%N >> "$HOME/times"
[ "$PROGRESS_PHASE" = 1 ] && du -sk "$HOME"/.claude/state/plans/*/snapshots > "$HOME/size"
for n in 1 2 3 4 5; do echo "phase $PROGRESS_PHASE" >> "src/$n/$PROGRESS_PHASE/0.py"; done
echo new > "new-$PROGRESS_PHASE"
echo '{"say": "'$1'"}' >> "$PROGRESS_REPORTS/reports.jsonl"
date +%s.%N >> "$HOME/times"
"""


def make_repository(files):
    for number in range(files):
        path = Path("src", str(number % 50), str(number // 50 % 100), f"{number // 5000}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 100)
    init_repository()
    git("gc", "--quiet")
    time.sleep(3)  # so that neither git nor we take the files for freshly changed
    git("status")


def git_status_seconds():
    taken = []
    for _ in range(7):
        began = time.perf_counter()
        git("status")
        taken.append(time.perf_counter() - began)
    return statistics.median(taken)


def night(scratch, says, *options):
    """The seconds up to the first agent, the median between two agents, and the snapshots' kB."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    (home / "agent.sh").write_text(AGENT)
    (home / "PLAN.md").write_text(native(*["work"] * PHASES))
    # Every other phase is done, since three failures in a row would stop the run.
    agent = f"sh {home}/agent.sh $([ $((PROGRESS_PHASE % 2)) = 0 ] && echo done || echo {says})"
    began = time.time()
    command = [*PROGRESS, "run", home / "PLAN.md", "--agent-cmd", agent, *options]
    subprocess.run(command, env=os.environ | {"HOME": str(home)}, capture_output=True)
    times = [float(line) for line in (home / "times").read_text().split()]
    assert len(times) == 2 * PHASES
    gaps = [start - end for end, start in zip(times[1::2], times[2::2], strict=False)]
    git("reset", "--hard", "main")
    git("clean", "--force")
    return times[0] - began, statistics.median(gaps[::2]), (home / "size").read_text().split()[0]


def main(files=50_000):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "project").mkdir()
        with chdir(Path(scratch, "project")):
            make_repository(files)
            print(f"{files:,} files; git status takes {git_status_seconds():.2f} s")
            print("the phase | between two agents | up to the first agent | first snapshot")
            for name, says, options in (
                ("Done", "done", []),
                ("Set aside", "failed", []),
                ("Committed", "done", ["--commit"]),
            ):
                first, between, size = night(scratch, says, *options)
                print(f"| {name} | {between:.2f} s | {first:.1f} s | {size} kB |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
