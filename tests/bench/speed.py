"""Whole processes, interleaved in one run: one phase beside the peers, then every command and shape."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import FIXTURES, native

PEERS = FIXTURES.parent / ".peers" / "node_modules" / ".bin"
PROGRESS = str(Path(sys.executable).with_name("progress"))
HOOK = [sys.executable, "-P", "-m", "progressfile.runner.chat.hook"]
ROUNDS = 15
WORDS = ["move", "the", "parser", "cache", "into", "its", "own", "module", "and", "test", "`api.py`", "errors", "für"]
SHAPES = {
    "checklist": ("", "- [ ] {t} {n}\n"),
    "nested": ("", "- [ ] {n}. Group\n  - [ ] {n}.1 {t}\n    - a detail\n"),
    "status lines": ("", "### Phase {n}: {t}\n- [ ] a step\n- **Status:** pending\n\n"),
    "table": ("| Phase | Name | Status |\n|---|---|---|\n", "| {n} | {t} | Open |\n"),
    "tags": ("## Phase 0: Start ✅\n\n", "## Phase {n}: {t}\nSome prose.\n\n"),
    "tasks with steps": ("", "### Task {n}: {t}\n- [ ] a step\n- [ ] another\n\n"),
    "no states": ("", "## Step {n}: {t}\nSome prose.\n\n"),
    "with needs": ("## Step 0: Start ✅\n\n", "## Step {n}: {t}\nDepends on: Step 0\n\n"),
    "list of steps": ("## Steps\n", "{n}. {t}\n"),
    "todos": ("---\ntodos:\n", "  - id: t{n}\n    content: do {t}\n    status: pending\n"),
}


def titles(count):
    draw = random.Random(count)
    return [" ".join(draw.choices(WORDS, k=draw.randint(2, 7))) for _ in range(count)]


class Place:
    """A project with a home of its own."""

    def __init__(self, scratch):
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        path = f"{PEERS}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"
        self.env = {"HOME": str(self.folder), "PATH": path, "LANG": "C.UTF-8", "CLAUDE_CODE_SESSION_ID": "chat"}
        self.peak = 0

    def time(self, *command, stdin=""):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        began = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.env, **pipes) as process:
            process.stdin.write(stdin.encode())
            process.stdin.close()
            self.output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds, self.peak = time.perf_counter() - began, max(self.peak, usage.ru_maxrss / 1024)
        assert status == 0 or "doctor" in command, (command, self.output)
        return seconds


def ours(scratch, size, text=None):
    place = Place(scratch)
    (place.folder / "PROGRESS.md").write_text(text or native(*titles(size)), "utf-8")
    place.time(PROGRESS, "register")
    place.time(PROGRESS, "show", "--json")
    ids = [phase["id"] for phase in json.loads(place.output)["phases"] if phase["status"] == "pending"]
    place.time(PROGRESS, "next")
    return place, lambda n: place.time(PROGRESS, "done", ids[n], "--next")


def tasks_axi(scratch, size):
    place = Place(scratch)
    rows = "".join(f"- [ ] t-{n} - {title} (since 2026-05-18)\n" for n, title in enumerate(titles(size)))
    (place.folder / "backlog.md").write_text(f"# Backlog\n\n## In flight\n## Queued\n{rows}## Done\n", "utf-8")
    return place, lambda n: sum(
        place.time("tasks-axi", *a) for a in (["ready"], ["start", f"t-{n}"], ["done", f"t-{n}"])
    )


def backlog_md(scratch, size):
    place = Place(scratch)
    place.time("git", "init")
    place.time("backlog", "init", "bench", "--defaults", "--integration-mode", "none")
    for setting in ("remoteOperations", "checkActiveBranches"):  # its fastest set-up
        place.time("backlog", "config", "set", setting, "false")
    for n, title in enumerate(titles(size), 1):
        head = f"id: TASK-{n}\ntitle: '{title}'\nstatus: To Do\nassignee: []\ncreated_date: '2026-05-18 12:00'"
        (place.folder / f"backlog/tasks/task-{n} - work.md").write_text(f"---\n{head}\n---\n", "utf-8")

    def phase(n):
        ready = place.time("backlog", "task", "list", "--ready", "--plain")
        return ready + sum(place.time("backlog", "task", "edit", n + 1, "-s", s) for s in ("In Progress", "Done"))

    return place, phase


def medians(measures, rounds=ROUNDS):
    """In milliseconds. Each round takes every measure once, so that noise falls on all alike."""
    taken = [{name: measure(n) for name, measure in measures.items()} for n in range(rounds)]
    return {name: 1000 * statistics.median(one[name] for one in taken) for name in measures}


def one_phase(scratch):
    tools = {
        (tool.__name__, size): tool(scratch, size) for tool in (ours, tasks_axi, backlog_md) for size in (20, 1000)
    }
    tools["ours", 10000] = ours(scratch, 10000)
    ms = medians({key: phase for key, (_, phase) in tools.items()})
    print("phases | progress | tasks-axi | Backlog.md | to the faster peer | to 20 phases | memory | answer")
    for size in (20, 1000, 10000):
        own, peers = ms["ours", size], [ms[key] for tool in ("tasks_axi", "backlog_md") if (key := (tool, size)) in ms]
        others = [*(f"{peer:,.0f} ms" for peer in peers), f"{own / min(peers):.2f}"] if peers else [""] * 3
        place = tools["ours", size][0]
        cells = [f"{size:,}", f"{own:.0f} ms", *others, f"{own / ms['ours', 20]:.2f}", f"{place.peak:.0f} MB"]
        print("|", " | ".join(cells), f"| {len(place.output)} bytes |")


def shapes(scratch):
    print("shape | 20 lines | 1,000 | 10,000 | 1,000 to 20")
    for name, (head, row) in SHAPES.items():
        tail = "---\n" if head.startswith("---") else ""
        measures = {}
        for lines in (20, 1000, 10000):
            size = max(lines // row.count("\n"), 6)
            rows = "".join(row.format(n=n, t=title) for n, title in enumerate(titles(size), 1))
            measures[lines] = ours(scratch, size, head + rows + tail)[1]
        ms = medians(measures, 5)
        print(f"| {name} |", *(f"{value:,.0f} ms |" for value in ms.values()), f"{ms[1000] / ms[20]:.2f} |")


def _long_journal(place):
    (folder,) = place.folder.glob(".claude/state/plans/*/journal")
    at = json.loads(next(folder.iterdir()).read_text().splitlines()[0])["at"]
    for segment in range(200):
        numbers = range(500 * segment, 500 * segment + 500)
        events = ({"at": at, "event": ("started", "done")[n % 2], "phase": str(n // 2 % 1000), "n": n} for n in numbers)
        (folder / f"{segment + 1:08}.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))


def commands(scratch):
    small, large = ours(scratch, 20)[0], ours(scratch, 1000)[0]
    _long_journal(large)
    lines = ["next", "note x{n}", "add x", "fail 9", "retry", "show", "check", "status", "list", "register", "trust"]
    lines += ["window set 2h", "pause", "resume", "prompt", "log", "report", "report --html r.html", "tick", "doctor"]
    print("command | 20 phases | 1,000 phases and 100,000 events")
    for line in [*lines, "run --dry-run --agent-cmd x", "install --dry-run"]:
        ms = medians(
            {p: lambda n, p=p, line=line: p.time(PROGRESS, *line.format(n=n).split()) for p in (small, large)}, 3
        )
        print(f"| `{line.replace('{n}', '')}` |", *(f"{value:,.0f} ms |" for value in ms.values()))


def every_turn(scratch):
    place = ours(scratch, 1000)[0]
    limits = {"five_hour": {"used_percentage": 40, "resets_at": int(time.time()) + 3600}}
    payload = json.dumps({"session_id": "another", "cwd": str(place.folder), "prompt": "hi", "rate_limits": limits})
    events = ("statusline", "statusline-tee", "Stop", "UserPromptSubmit")
    measures = {event: lambda _n, event=event: place.time(*HOOK, event, stdin=payload) for event in events}
    ms = medians({"bare Python": lambda _n: place.time(sys.executable, "-c", "pass"), **measures}, 31)
    for name, value in ms.items():
        print(f"| {name} | {value:.0f} ms | {value / ms['bare Python']:.1f} |")


def many_entries(scratch):
    place = ours(scratch, 20)[0]
    path = place.folder / ".claude/state/wakeup_sessions.json"
    registry = json.loads(path.read_text())
    (entry,) = registry["sessions"].values()
    for n in range(199):
        plan = place.folder / f"{n}.md"
        plan.write_text(native(*(f"{title} {n}" for title in titles(20))), "utf-8")
        registry["sessions"][f"{n:012}"] = entry | {"cwd": f"/project/{n}", "progress_file": str(plan)}
    path.write_text(json.dumps(registry))
    print(f"list over 200 entries: {medians({'': lambda _n: place.time(PROGRESS, 'list')}, 5)['']:.0f} ms")


def main(names):
    with tempfile.TemporaryDirectory() as scratch:
        for part in (one_phase, every_turn, many_entries, shapes, commands):
            if part.__name__ in names or not names:
                part(scratch)


if __name__ == "__main__":
    main(sys.argv[1:])
