"""A plan's history, which no decision reads. Short segments keep a write's cost from growing with it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from progressfile.runner.registry.paths import plan_folder

if TYPE_CHECKING:
    from progressfile.runner.registry.atomic_write import Batch

SEGMENT_BYTES = 64 * 1024
SEGMENTS_KEPT = 400
Event = dict[str, Any]


def journal_folder(plan: Path) -> Path:
    return plan_folder(plan) / "journal"


def segments(plan: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return sorted(name for name in os.listdir(journal_folder(plan)) if name.removesuffix(".jsonl").isdigit())
    return []


def append(batch: Batch, plan: Path, events: Sequence[Event]) -> None:
    folder, names = journal_folder(plan), segments(plan)
    number, data = (int(names[-1].partition(".")[0]), (folder / names[-1]).read_bytes()) if names else (1, b"")
    count = 0  # events are numbered, so that a follower knows which are new
    with suppress(ValueError, LookupError, TypeError):
        count = int(json.loads(data.rsplit(b"\n", 2)[-2])["n"])
    if len(data) >= SEGMENT_BYTES:
        number, data = number + 1, b""
        for name in names[: 1 - SEGMENTS_KEPT]:
            batch.remove(folder / name)
    lines = "".join(json.dumps({**event, "n": n}) + "\n" for n, event in enumerate(events, count + 1))
    batch.put(folder / f"{number:08}.jsonl", data + lines.encode("ascii"))


def newest_first(plan: Path) -> Iterator[Event]:
    folder = journal_folder(plan)
    for name in reversed(segments(plan)):
        with suppress(FileNotFoundError):
            for line in reversed((folder / name).read_bytes().splitlines()):
                with suppress(ValueError):  # history is not worth an error
                    if isinstance(event := json.loads(line), dict) and "at" in event and "event" in event:
                        yield event
