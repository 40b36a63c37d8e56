"""The report for a terminal: what needs you, what you can merge, what is left, and what it has cost."""

from collections.abc import Sequence
from datetime import datetime

from progressfile.runner.core.instants import clock_time, span
from progressfile.runner.core.text import brief
from progressfile.runner.report.needs import Need
from progressfile.runner.report.spending import spending_in
from progressfile.runner.report.summary import DonePhase, Summary

_SHOWN = 30
_WHOLE = 10**9


def summary_text(summary: Summary, now: datetime, *, advice: bool = True) -> str:
    """Without `advice`, the caller says how to go on and how to merge."""
    heading = f"{brief(summary.standing.entry['task_name'], 80)}: {summary.standing.progress_text()}"
    if night := summary.night:
        heading += f" ({clock_time(night[0][0], now)} to {clock_time(night[-1][0], now)})"
    lines = [heading, *_needs(summary.all_needs if advice else summary.needs)]
    if summary.merge and advice:
        lines += ["To merge:", f"    {summary.merge}"]
    if summary.checks:
        lines.append(f"Checks: {brief(summary.checks, 500)}")
    lines += _section("Done", [done_line(phase) for phase in summary.done])
    lines += _section("Other commits", [f"{commit.commit} {commit.subject}" for commit in summary.other_commits])
    lines += _section("Left", [f"{one.id}: {brief(one.title, 60)} — {one.why}" for one in summary.still_open])
    lines += _section("Skipped", [f"{phase.id}: {phase.title}" for phase in summary.skipped])
    lines += _section("Set aside", summary.set_aside_lines(), limit=_WHOLE)
    lines += _section("Left as it is", summary.left_lines(), limit=_WHOLE)
    lines += _section("Another model", summary.fallbacks)
    costs = f"Worked {span(summary.seconds(waiting=False))}, waited {span(summary.seconds(waiting=True))}"
    if summary.tokens:
        costs += f", {summary.tokens:,} tokens"
    lines.append(f"{costs}.")
    return "\n".join(lines + [f"  {brief(str(spending), 200)}" for spending in spending_in(summary.night)])


def done_line(phase: DonePhase) -> str:
    facts = ", ".join(filter(None, [phase.size, phase.commit]))
    return f"{phase.id}: {brief(phase.title, 100)}" + (f" — {facts}" if facts else "")


def _needs(needs: Sequence[Need]) -> list[str]:
    """Each command has a line of its own, for copying. None is left out, since each waits for the owner."""
    lines = ["Needs you:"] if needs else []
    for need in needs:
        lines.append(f"  {brief(need.text, 2500)}")
        if need.command:
            lines.append(f"    {need.command}")
    return lines


def _section(name: str, items: list[str], limit: int = 500) -> list[str]:
    if not items:
        return []
    lines = [f"{name}:", *(f"  {brief(item, limit)}" for item in items[:_SHOWN])]
    if len(items) > _SHOWN:
        lines.append(f"  and {len(items) - _SHOWN} more")
    return lines
