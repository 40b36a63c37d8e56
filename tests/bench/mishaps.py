"""Seeded nights of twelve independent phases, with a scripted agent to whom ordinary mishaps happen."""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

from support import native
from support.desk import call
from support.repo import dirty, init_repository, subjects

PHASES = 12
# A phase's work is its line in `shared` and its file in `made`. `wreck` turns the check red.
AGENT = r"""
phase=$PROGRESS_PHASE
work() { echo "$phase" >> shared; mkdir -p made; echo work > "made/$phase"; }
say() { echo "{\"say\": \"$1\"}" >> "$PROGRESS_REPORTS/reports.jsonl"; }
case $(sed -n "${phase}p" ../fates) in
  "gives up") work; echo wreck >> shared; say failed ;;
  "never passes") work; echo wreck >> shared; say done ;;
  "too early") [ -e "../tried-$phase" ] && work; touch "../tried-$phase"; say done ;;
  *) work; say done ;;
esac
"""
GREEN = "! grep -q wreck shared"
CHECK = f'{GREEN} && test -e "made/$PROGRESS_PHASE"'


def fates(seed):
    draw = random.Random(seed)
    return draw.choices(["gives up", "never passes", "too early", "fine"], [0.5, 0.5, 1, 10], k=PHASES)


def one_night(folder, seed, *options):
    """`folder` is an empty project, and the current directory."""
    drawn = fates(seed)
    (folder.parent / "fates").write_text("\n".join(drawn) + "\n")
    (folder.parent / "agent.sh").write_text(AGENT)
    init_repository({"PLAN.md": native(*(f"Part {n}" for n in range(1, PHASES + 1))), "shared": "start\n"})
    call("run", "PLAN.md", "--agent-cmd", "sh ../agent.sh", "--verify", CHECK, *options)

    possible = {str(n) for n, fate in enumerate(drawn, 1) if fate in ("too early", "fine")}
    ticked = {phase["id"] for phase in json.loads(call("show", "--json").out)["phases"] if phase["status"] == "done"}
    lines = Path("shared").read_text().split()
    with_work = {phase for phase in ticked if Path("made", phase).exists() and lines.count(phase) == 1}
    is_tidy = "--commit" not in options or (len(subjects()) == len(ticked) and set(dirty()) <= {" M PLAN.md"})
    return Counter(
        possible=len(possible),
        finished=len(possible & ticked),
        false_ticks=len(ticked - with_work),
        green_mornings="wreck" not in lines and set(lines) == {"start", *ticked} and is_tidy,
    )


def main(nights=100):
    for options in ([], ["--commit"]):
        total = Counter()
        for seed in range(nights):
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["PROGRESS_HOME"] = f"{scratch}/home"
                Path(scratch, "project").mkdir()
                with chdir(Path(scratch, "project")):
                    result = one_night(Path.cwd(), seed, *options)
                total.update(result)
                if result["finished"] < result["possible"]:
                    print(f"seed {seed} stopped early: {fates(seed)}")
        print(f"{nights} nights {options}: {dict(total)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
