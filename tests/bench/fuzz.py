"""Fuzz the plan and time parsers with atheris: `python -m bench.fuzz CORPUS_FOLDER -max_total_time=300 -timeout=5`."""

import sys
from contextlib import suppress
from datetime import UTC, datetime

import atheris

with atheris.instrument_imports(include=["progressfile"]):
    from progressfile.parsers.errors import UserError
    from progressfile.parsers.limit_messages import parse_limit
    from progressfile.parsers.plan import background, excerpt
    from progressfile.parsers.plan.additions import add_phase
    from progressfile.parsers.plan.edits import Change, holds_notes, mend, rewrite
    from progressfile.parsers.plan.model import Status
    from progressfile.parsers.plan.parse import parse_plan
    from progressfile.parsers.times import parse_time

NOW = datetime(2026, 12, 31, 23, 30, tzinfo=UTC)


def edit(plan, phase, change):
    new = rewrite(plan, {phase: change})
    assert new.source.blocks == parse_plan(new.source.text).source.blocks, "reused blocks that no longer hold"
    owners = [phase, *phase.steps, *phase.copies, *phase.members]
    while owners[0].group:
        owners[:0] = [owners[0].group, *owners[0].group.steps, *owners[0].group.copies]
    wrapped = [row for item in owners if item.kind in ("box", "line") for row in range(item.row, item.end)]
    wrapped += [row for item in owners for field in item.fields.values() for row in (field.row, field.end[0])]
    allowed = {phase.row, *wrapped, *(marker.row for item in owners for marker in item.markers)}
    if len(new.source.raw) == len(plan.source.raw):
        changed = {
            row for row, pair in enumerate(zip(plan.source.raw, new.source.raw, strict=True)) if len(set(pair)) > 1
        }
        assert changed <= allowed and new.source.ends == plan.source.ends, "stray bytes"
    else:
        assert not all(item.markers for item in owners), "stray lines"


def one_input(data):
    text = data.decode(errors="ignore")
    parse_limit(text, NOW)
    with suppress(UserError):
        parse_time(text, NOW)
    with suppress(UserError):
        plan = parse_plan(text, by="heading" if len(data) % 5 == 0 else None)
        assert plan.source.text == text
        mend(plan)
        for phase in plan.phases[len(data) % 2 :][:1] if not plan.by else ():
            excerpt.body(plan, phase), background.passages(plan, phase)
            edit(plan, phase, Change(list(Status)[len(data) % 4], "a `note" * holds_notes(phase)))
        add_phase(plan, "One | more", None, None)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
