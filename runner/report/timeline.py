"""The night, worked out from the journal. Pure."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from progressfile.runner.core.instants import instant
from progressfile.runner.registry.journal import Event

# A silence this long, other than a wait, parts one night from the one before.
_BREAK = timedelta(hours=8)
_ENDS_ALL = ("waiting", "paused", "finished", "interrupted", "removed", "restarted", "run_started")
Dated = tuple[datetime, Event]


class Stretch(NamedTuple):
    start: datetime
    end: datetime
    phase: str  # empty for a wait
    label: str
    result: str  # done, failed, retry, cut or wait


def last_night(newest_first: Iterable[Event], since: datetime | None) -> list[Dated]:
    night: list[Dated] = []
    for event in newest_first:
        if not (at := instant(event["at"])):
            continue
        quiet_from = max(at, instant(event.get("until")) or at)
        if (since and at < since) or (not since and night and night[-1][0] - quiet_from > _BREAK):
            break
        night.append((at, event))
    return night[::-1]


def stretches(night: list[Dated], now: datetime) -> list[Stretch]:
    found: list[Stretch] = []
    working: dict[str, Stretch] = {}
    latest: dict[str, int] = {}
    wait: Stretch | None = None

    def close(phase: str, at: datetime) -> None:
        if phase in working:
            latest[phase] = len(found)
            found.append(working.pop(phase)._replace(end=at))

    for at, event in night:
        kind, phase = event["event"], str(event.get("phase", ""))
        if wait and kind in ("waiting", "woke", "started", "attempt", "paused", "removed", "interrupted"):
            found.append(wait._replace(end=min(at, wait.end)))
            wait = None
        for other in list(working) if kind in _ENDS_ALL else ():
            close(other, at)
        if kind == "waiting":
            wait = Stretch(at, instant(event.get("until")) or at, "", str(event.get("reason")), "wait")
        elif kind in ("started", "attempt"):
            working.setdefault(phase, Stretch(at, at, phase, str(event.get("title", "")), "cut"))
        elif kind in ("attempt_ended", "done", "failed"):
            close(phase, at)
        result = kind if kind in ("done", "failed") else "retry" if event.get("outcome") in ("ended", "timeout") else ""
        if result and phase in latest:
            found[latest[phase]] = found[latest[phase]]._replace(result=result)
    for phase in list(working):
        close(phase, min(now, night[-1][0] + _BREAK))
    return found + ([wait._replace(end=max(wait.start, min(now, wait.end)))] if wait else [])
