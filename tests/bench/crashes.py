"""Real processes, killed at random moments and racing each other. The test suite runs a small share."""

import json
import multiprocessing
import os
import random
import tempfile
import time
from contextlib import chdir, contextmanager
from itertools import count, product
from pathlib import Path

from bench import tree_crashes
from support import native
from support.desk import Desk, call

FORK = multiprocessing.get_context("fork")  # all is imported already, so the kills land in our own work
ALTERNATING = [
    ["next"],
    ["done", "1", "--next"],
    ["fail", "2"],
    ["retry", "1"],
    ["retry", "2"],
    ["window", "set", "2h"],
]


def _churn():
    for step in count():
        call(*ALTERNATING[step % len(ALTERNATING)])


def kills(desk, times, seed=1):
    """Returns how many kills landed while files were being written."""
    draw, mid_write = random.Random(seed), 0
    desk.start("a", "b", "c")
    for _ in range(times):
        process = FORK.Process(target=_churn)
        process.start()
        time.sleep(draw.uniform(0, 0.06))
        process.kill()
        process.join()
        mid_write += any(desk.root.rglob(".progress-*.tmp"))
        for path in desk.home.rglob("*.json*"):
            for text in path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]:
                json.loads(text)
        for args in (["retry", 1], ["retry", 2], ["retry", 3], ["next"], ["retry", 1]):
            desk.ok(*args)
        assert desk.text() == native("a", "b", "c") and os.listdir(desk.project) == ["PROGRESS.md"]
        for temp in desk.home.rglob(".progress-*.tmp"):
            temp.unlink()  # so that it is not counted twice
    return mid_write


def _notes(worker, updates):
    for number in range(updates):
        result = call("note", f"w{worker}u{number}", "--phase", worker + 1)
        assert result.code == 0, result


def racing_updates(desk, processes, updates):
    """Returns how many updates were kept."""
    desk.start(*["work"] * processes)
    workers = [FORK.Process(target=_notes, args=(worker, updates)) for worker in range(processes)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return len({note for phase in desk.json("show")["phases"] for note in phase["notes"].split("; ")})


@contextmanager
def scratch_desk():
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder).resolve())
        desk.project.mkdir()
        os.environ["PROGRESS_HOME"] = str(desk.home)
        with chdir(desk.project):
            yield desk


def main():
    with scratch_desk() as desk:
        print(f"1,000 kills, all survived; landed inside a write: {kills(desk, 1000)}")
    with scratch_desk() as desk:
        print(f"kept of 16 x 100 updates: {racing_updates(desk, 16, 100)}")
    for jobs, fault in product((1, 3), ("kill", "full disk")):
        stops = 0
        for seed in range(100):
            with scratch_desk() as desk:
                stops += tree_crashes.night(desk, seed, fault, jobs)
        print(f"100 nights with --jobs {jobs}, commits and a failure, all whole; stopped by a {fault}: {stops} times")


if __name__ == "__main__":
    main()
