"""Score the reading of a folder of plans, and run each to its end: `python -m bench.corpus FOLDER`.

FOLDER/labels.json, if there, lists objects with `file` and any of `next_lines`, `next_pending_lines`,
`optional_lines` (each line is a right pick), `finished`, `no_plan` and `conflict` (an error with a line is right).
"""

import json
import os
import re
import sys
import tempfile
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from progressfile.parsers.plan.parse import parse_plan
from support.desk import call


def score(label, result):
    if result.code:
        no_plan = "no phases" in result.err
        right = label.get("no_plan") if no_plan else label.get("conflict") and re.search(r":\d+: ", result.err)
        return "right" if right else "missed" if no_plan else "asked"
    answer = json.loads(result.out)
    lines = [n for key in ("next_lines", "next_pending_lines", "optional_lines") for n in label.get(key, ())]
    right = (
        answer["phase"]["line"] in lines
        if "phase" in answer
        else label.get("finished") and answer["reason"] == "all_done"
    )
    return "right" if right else "SILENTLY WRONG"


def stray_changes(before, after):
    """The lines on which anything but a marker, or the padding of its cell, differs."""
    old = parse_plan(before)
    spans = {(marker.row, marker.span) for item in old.items for marker in item.markers}
    headings = {phase.row for phase in old.phases if phase.kind == "heading"}
    rows = zip(before.splitlines(True), after.splitlines(True), strict=True)
    stray = []
    for row, (was, now) in enumerate(rows):
        for tag, start, end, *_ in SequenceMatcher(None, was, now, False).get_opcodes() if was != now else ():
            inside = any(r == row and left <= start and end <= right for r, (left, right) in spans)
            if tag != "equal" and not inside and not (tag == "insert" and row in headings):
                stray.append(row + 1)
    return stray


def run_to_the_end(plan):
    before = plan.read_bytes().decode()
    answer = json.loads(call("next", "--file", plan, "--json").out)
    while answer["action"] == "work":
        answer = json.loads(call("done", answer["phase"]["id"], "--next", "--file", plan, "--json").out)
    stray = stray_changes(before, plan.read_bytes().decode())
    return f"STRAY BYTES on {stray}" if stray else "finishes" if answer["reason"] == "all_done" else "DOES NOT FINISH"


def main(folder):
    labels_file = folder / "labels.json"
    labels = {label["file"]: label for label in json.loads(labels_file.read_bytes())} if labels_file.exists() else {}
    totals = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PROGRESS_HOME"] = f"{scratch}/home"
        for source in sorted(folder.glob("*.md")):
            plan = Path(scratch, source.name)
            plan.write_bytes(source.read_bytes())
            result = call("next", "--peek", "--json", "--file", plan)
            answer = json.loads(result.out or "{}")
            pick = f"line {answer['phase']['line']}" if "phase" in answer else answer.get("reason")
            verdict = score(labels[source.name], result) if source.name in labels else "unlabelled"
            ending = "not started" if call("check", "--file", plan).code else run_to_the_end(plan)
            totals.update([verdict, ending])
            print(source.name, verdict, ending, pick or result.err.removeprefix(str(plan))[:90].strip(), sep="  ")
    print(dict(totals))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
