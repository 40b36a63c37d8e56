"""Score the reading of a folder of plans, and run each to its end: `python -m bench.corpus FOLDER`.

FOLDER/labels.json, if there, lists objects with `file` and any of `next_lines`, `next_pending_lines`,
`optional_lines` (each line is a right pick), `finished`, `no_plan` and `conflict` (an error with a line is right).
A refusal is right if the flag that it names gives a right pick.
"""

import json
import os
import re
import shlex
import sys
import tempfile
from collections import Counter
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path

from progressfile.parsers.plan.headings import STATUS_LINE
from progressfile.parsers.plan.parse import parse_plan
from support.desk import call


def is_right(label, answer):
    lines = [n for key in ("next_lines", "next_pending_lines", "optional_lines") for n in label.get(key, ())]
    if "phase" in answer:
        return answer["phase"]["line"] in lines
    return label.get("finished") and answer.get("reason") == "all_done"


def peek(plan, *options):
    result = call("next", "--peek", "--json", "--file", plan, *options)
    return json.loads(result.out or "{}"), result.err


def named_option(error):
    option = re.search(r"--by \w+|--section (?:'.*'|[^\s,]+)$", error.strip())
    return shlex.split(option[0]) if option else []


def score(label, plan):
    answer, error = peek(plan)
    if not error:
        return "right" if is_right(label, answer) else "SILENTLY WRONG"
    no_plan = "no phases" in error
    if label.get("no_plan") if no_plan else label.get("conflict"):
        return "right"
    option = named_option(error)
    if option and is_right(label, peek(plan, *option)[0]):
        return "right with its flag"
    return "missed" if no_plan else "asked"


def without_added_markers(before, after):
    """The text without the markers that unmarked steps have gained."""
    rows = after.splitlines(True)
    kept = []
    for tag, _, _, start, end in SequenceMatcher(None, before.splitlines(True), rows, False).get_opcodes():
        is_status_line = tag == "insert" and all(not row.strip() or STATUS_LINE.match(row) for row in rows[start:end])
        kept += [] if is_status_line else rows[start:end]
    return "".join(kept).replace(" | Status: **done**", "")


def stray_changes(before, after, options):
    """The lines on which anything but a marker, or the padding of its cell, differs."""
    given = dict(zip(options[::2], options[1::2], strict=True))
    old = parse_plan(before, given.get("--section"), given.get("--by"))
    spans = {(marker.row, marker.span) for item in old.items for marker in item.markers}
    headings = {phase.row for phase in old.by_id.values() if phase.kind == "heading"}
    if " | Status: " not in before:
        after = without_added_markers(before, after)
    rows = zip_longest(before.splitlines(), after.splitlines(), fillvalue="")
    stray = []
    for row, (was, now) in enumerate(rows):
        for tag, start, end, *_ in SequenceMatcher(None, was, now, False).get_opcodes() if was != now else ():
            inside = any(r == row and left <= start and end <= right for r, (left, right) in spans)
            if tag != "equal" and not inside and not (tag == "insert" and row in headings):
                stray.append(row + 1)
    return stray


def run_to_the_end(plan, options):
    before = plan.read_bytes().decode()
    options_and_file = (*options, "--file", plan)
    call("trust", *options_and_file)
    result = call("next", "--json", *options_and_file)
    while not result.code and (answer := json.loads(result.out))["action"] == "work":
        if answer["phase"]["checks"]:  # a stranger's commands are not ours to run
            return "stops at a check"
        result = call("done", answer["phase"]["id"], "--next", "--json", *options_and_file)
    if result.code or answer["reason"] != "all_done":
        return f"DOES NOT FINISH: {(result.err or str(answer.get('detail')))[-200:].strip()}"
    stray = stray_changes(before, plan.read_bytes().decode(), options)
    return f"STRAY BYTES on {stray[:5]}" if stray else "finishes"


def main(folder):
    labels_file = folder / "labels.json"
    labels = {label["file"]: label for label in json.loads(labels_file.read_bytes())} if labels_file.exists() else {}
    totals = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PROGRESS_HOME"] = f"{scratch}/home"
        for source in sorted(folder.glob("*.md")):
            plan = Path(scratch, source.name)
            plan.write_bytes(source.read_bytes())
            answer, error = peek(plan)
            pick = f"line {answer['phase']['line']}" if "phase" in answer else answer.get("reason")
            verdict = score(labels[source.name], plan) if source.name in labels else "unlabelled"
            options = named_option(error)
            can_start = not call("check", "--file", plan, *options).code
            ending = run_to_the_end(plan, options) if can_start else "not started"
            totals.update([verdict, ending])
            print(source.name, verdict, ending, pick or error.removeprefix(str(plan))[:160].strip(), sep="  ")
    print(dict(totals))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
