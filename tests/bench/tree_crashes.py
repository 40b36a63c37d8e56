"""A run that commits and sets aside, stopped by a kill or a full disk at random moments and started again."""

import errno
import itertools
import multiprocessing
import os
import random
import time
from contextlib import nullcontext
from pathlib import Path

from progressfile.runner.run import start
from support.desk import call
from support.repo import dirty, git, init_repository, subjects, tree_of, write

FORK = multiprocessing.get_context("fork")
# Phase 2 fails. Doing a phase again gives the same files.
AGENT = r"""
phase=$PROGRESS_PHASE
mkdir -p made; for n in 1 2 3; do echo "work $phase" > "made/$phase-$n"; done; rm -f "old-$phase"
say=done
if [ "$phase" = 2 ]; then echo wreck > code; say=failed; fi
echo "{\"say\": \"$say\"}" >> "$PROGRESS_REPORTS/reports.jsonl"
"""
RUN = ("run", "--commit", "--verify", "true")
OWNERS = {"draft": "mine\n", "notes": "committed\nand mine\n"}


def _run(jobs, full_after=None):
    start.staying_awake = lambda: nullcontext(True)
    if full_after is not None:
        calls = itertools.count()
        fsync = os.fsync

        def fills_up(descriptor):
            if next(calls) >= full_after:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(descriptor)

        os.fsync = fills_up
    call(*RUN, "--agent-cmd", f"sh {Path.cwd().parent}/agent.sh", "--jobs", jobs)


def _finished(desk):
    return desk.statuses() == ["done", "failed", "done"] and desk.entry()["status"] == "paused"


def night(desk, seed, fault, jobs):
    """Returns how many times the run was stopped. `fault` is "kill" or "full disk"."""
    draw = random.Random(seed)
    (desk.root / "agent.sh").write_text(AGENT)
    desk.start(*(f"{title} | Needs: none" for title in "abc"))
    init_repository({"code": "good\n", "notes": "committed\n", "old-1": "", "old-2": "", "old-3": ""})
    write(OWNERS)
    stops = 0
    while stops < 4 and not _finished(desk):
        process = FORK.Process(
            target=_run,
            args=(
                jobs,
                draw.randrange(60 * jobs) if fault == "full disk" else None,
            ),
        )
        process.start()
        if fault == "kill":
            process.join(draw.uniform(0.03, 0.5 * jobs))
            process.kill()
        process.join()
        stops += not _finished(desk)
        time.sleep(0.05)  # a git that the run had started ends by itself
    process = FORK.Process(target=_run, args=(jobs,))
    process.start()
    process.join()
    _hold_to_account(desk)
    return stops


def _hold_to_account(desk):
    log = desk.ok("log")
    assert _finished(desk), log
    assert len(git("worktree", "list").splitlines()) == 1, log
    assert sorted(subjects()) == ["Phase 1: a", "Phase 3: c"], log
    assert sorted(git("ls-files").split()) == sorted(
        ["PROGRESS.md", "code", "notes", "old-2", *(f"made/{phase}-{n}" for phase in "13" for n in "123")]
    ), log
    assert dirty() == [" M notes", "?? draft"], log
    assert {name: Path(name).read_text() for name in OWNERS} == OWNERS
    desk.ok("diff", 2, "--apply")
    assert {"made/2-1", "made/2-2", "made/2-3"} <= tree_of(desk.project).keys(), log
    assert (Path("code").read_text(), Path("old-2").exists()) == ("wreck\n", False), log
