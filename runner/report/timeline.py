"""When each phase was worked on and when the run waited, worked out from the journal. Pure."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from progressfile.runner.core.instants import instant
from progressfile.runner.registry.journal import Line

# A gap this long between events, not counting a planned wait, separates one night's work from the one before.
_LONGEST_GAP = timedelta(hours=8)
# The events that end a wait, and those that end the work on every phase.
_ENDS_WAIT = ("waiting", "woke", "started", "attempt", "paused", "removed", "interrupted")
_ENDS_ALL_WORK = ("waiting", "paused", "finished", "interrupted", "removed", "restarted", "run_started")
_MAY_FALL_IN_A_WAIT = ("run_started", "restarted", "interrupted", "paused", "resumed", "answered", "added", "trusted")
Dated = tuple[datetime, Line]


class Stretch(NamedTuple):
    """A period of work on one phase, or of waiting."""

    start: datetime
    end: datetime
    phase: str  # empty for a wait
    label: str
    result: str  # done, failed, retry, cut or wait


def last_night(newest_first: Iterable[Line], since: datetime | None) -> list[Dated]:
    """The events from `since` on or, without it, those after the last long gap. Oldest first."""
    events: list[Dated] = []
    before_gap: list[Dated] = []  # they count if a wait among them spans the gap
    for event in newest_first:
        at = instant(event["at"])
        if not at:
            continue
        if since and at < since:
            break
        before_gap.append((at, event))
        if since or not events or events[-1][0] - max(at, _planned_end(at, event)) <= _LONGEST_GAP:
            events += before_gap
            before_gap = []
        elif event["event"] not in _MAY_FALL_IN_A_WAIT:
            break
    events.reverse()
    return events


def _planned_end(at: datetime, event: Line) -> datetime:
    """When the wait that this event begins should end. Any other event ends at once."""
    return instant(event.get("until")) or at


def _result(event: Line) -> str:
    """What the event says about how the latest work on its phase ended, if anything."""
    if event["event"] in ("done", "failed"):
        return str(event["event"])
    if event.get("outcome") in ("ended", "timeout", "error"):
        return "retry"
    return ""


def stretches(night: list[Dated], now: datetime) -> list[Stretch]:
    closed: list[Stretch] = []
    working: dict[str, Stretch] = {}  # by phase
    last_index: dict[str, int] = {}  # where each phase's latest stretch is in `closed`
    wait: Stretch | None = None

    def end_work(phase: str, at: datetime) -> None:
        if phase in working:
            stretch = working.pop(phase)
            last_index[phase] = len(closed)
            closed.append(stretch._replace(end=at))

    def end_all_work(at: datetime) -> None:
        for phase in list(working):
            end_work(phase, at)

    for at, event in night:
        kind = event["event"]
        phase = str(event.get("phase", ""))
        if wait and kind in _ENDS_WAIT:
            closed.append(wait._replace(end=min(at, wait.end)))
            wait = None
        if kind in _ENDS_ALL_WORK:
            end_all_work(at)

        if kind == "waiting":
            reason = str(event.get("reason"))
            wait = Stretch(at, _planned_end(at, event), phase="", label=reason, result="wait")
        elif kind in ("started", "attempt"):
            title = str(event.get("title", ""))
            # It counts as cut short until a later event gives its result.
            working.setdefault(phase, Stretch(at, at, phase, label=title, result="cut"))
        elif kind in ("attempt_ended", "done", "failed", "asked", "skipped"):
            end_work(phase, at)

        result = _result(event)
        if result and phase in last_index:
            index = last_index[phase]
            closed[index] = closed[index]._replace(result=result)

    if working:
        # A run that was killed logs no end, and must not seem to work for ever.
        last_at, _ = night[-1]
        end_all_work(min(now, last_at + _LONGEST_GAP))
    if wait:
        end = min(now, wait.end)
        closed.append(wait._replace(end=max(wait.start, end)))
    return closed
