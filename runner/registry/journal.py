"""A plan's history. It is only shown: no decision depends on it.

A write replaces a whole file, so the history is split into short files, called segments.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from progressfile.runner.registry.paths import plan_folder

if TYPE_CHECKING:  # reading the journal must not load filelock, which is slow
    from progressfile.runner.registry.atomic_write import Batch

SEGMENT_BYTES = 64 * 1024
SEGMENTS_KEPT = 400
Line = dict[str, Any]


def journal_folder(plan: Path) -> Path:
    return plan_folder(plan) / "journal"


def segments(plan: Path) -> list[str]:
    """Their file names, oldest first."""
    try:
        names = os.listdir(journal_folder(plan))
    except FileNotFoundError:
        return []
    return sorted(name for name in names if name.removesuffix(".jsonl").isdigit())


def append(batch: Batch, plan: Path, events: Sequence[Line]) -> None:
    folder = journal_folder(plan)
    names = segments(plan)
    segment_number = 1
    data = b""
    if names:
        newest = names[-1]
        segment_number = int(newest.removesuffix(".jsonl"))
        data = (folder / newest).read_bytes()
    if data and not data.endswith(b"\n"):  # or the damaged line would take the next event with it
        data += b"\n"
    # Events are numbered, so that `log --follow` can tell which are new.
    numbers = (event["n"] for event in newest_first(plan) if isinstance(event.get("n"), int))
    first_number = next(numbers, 0) + 1

    if len(data) >= SEGMENT_BYTES:
        segment_number += 1
        data = b""
        old_segments_kept = SEGMENTS_KEPT - 1
        for name in names[:-old_segments_kept]:
            batch.remove(folder / name)

    for number, event in enumerate(events, first_number):
        line = json.dumps({**event, "n": number}) + "\n"
        data += line.encode("ascii")
    batch.put(folder / f"{segment_number:08}.jsonl", data)


def newest_first(plan: Path) -> Iterator[Line]:
    folder = journal_folder(plan)
    for name in reversed(segments(plan)):
        try:
            lines = (folder / name).read_bytes().splitlines()
        except FileNotFoundError:  # a writer has removed it since it was listed
            continue
        for line in reversed(lines):
            try:
                event = json.loads(line)
            except ValueError:  # a damaged line of history is no reason to fail
                continue
            if isinstance(event, dict) and "at" in event and "event" in event:
                yield event
