"""Times as people type them. A `zone` of None is the machine's own."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from progressfile.parsers.errors import UserError

MAX_AHEAD = timedelta(days=400)
CLOCK = r"(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?P<half>[ap]\.?m\b\.?)?"
_CLOCK = re.compile(rf"(?:at |um )?{CLOCK}(?P<uhr> ?uhr(?: (?P<late>\d\d?))?)?")
_UNITS = {
    86400: "d day days tag tage tagen",
    3600: "h hr hrs hour hours std stunde stunden",
    60: "m min mins minute minutes minuten",
    1: "s sec secs second seconds sek sekunde sekunden",
}
_SECONDS = {unit: seconds for seconds, units in _UNITS.items() for unit in units.split()}
_PART = re.compile(r"(\d{1,9}(?:[.,]\d{1,6})?) ?([a-z]*)\.?,? ?(?:and |und )?")


def tidy(text: str) -> str:
    return " ".join(text.split())


def read_duration(text: str) -> timedelta | None:
    text = tidy(text).lower().removeprefix("in ").removeprefix("+")
    total, at, last = 0.0, 0, 0
    while at < len(text):
        part = _PART.match(text, at)
        # In `2h15` the minutes go without saying.
        seconds = part and (_SECONDS.get(part[2]) or (60 if not part[2] and last == 3600 else 0))
        if not part or not seconds or 0 < last <= seconds:
            return None
        total += float(part[1].replace(",", ".")) * seconds
        at, last = part.end(), seconds
    return timedelta(seconds=total) if last and total <= MAX_AHEAD.total_seconds() else None


def parse_duration(text: str) -> timedelta:
    duration = timedelta() if text.strip() == "0" else read_duration(text)
    if duration is None:
        raise UserError(f'cannot read "{text[:60]}" as a duration; write it like 15s, 45m or 2h15m')
    return duration


def read_clock(match: re.Match[str]) -> time | None:
    """The time of day in a match of CLOCK."""
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if match["half"][0] in "pP" else 0)
    if (hour, minute, second) == (24, 0, 0):
        hour = 0
    return time(hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None


def first_after(moment: datetime, days: Iterable[date], clock: time, zone: tzinfo | None) -> datetime | None:
    """The first instant after `moment` at which the clocks show this time on one of these days."""
    for day in days:
        wall = datetime.combine(day, clock, zone)
        instants = sorted({wall.replace(fold=fold).timestamp() for fold in (0, 1)})
        if len(instants) == 2 and datetime.fromtimestamp(instants[0], zone).time() != clock:
            del instants[0]  # the clocks skip this time; take the instant after the jump
        for instant in instants:
            if instant > moment.timestamp():
                return datetime.fromtimestamp(instant, UTC)
    return None


def days_from(moment: datetime, zone: tzinfo | None, count: int) -> list[date]:
    first = moment.astimezone(zone).date()
    return [first + timedelta(days=n) for n in range(count)]


def read_instant(text: str, zone: tzinfo | None = None) -> datetime | None:
    """An ISO 8601 time or epoch seconds."""
    try:
        if re.fullmatch(r"@?\d{9,11}(\.\d+)?", text):
            return datetime.fromtimestamp(float(text.lstrip("@")), UTC)
        if re.match(r"\d{4}-?\d\d-?\d\d(?:[tT ]|$)", text):
            moment = datetime.fromisoformat(text.upper())
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def read_time(text: str, now: datetime, zone: tzinfo | None = None) -> datetime | None:
    text = tidy(text).lower()
    clock = _CLOCK.fullmatch(text)
    if clock and (clock["minute"] or clock["half"] or clock["uhr"]):
        wall = read_clock(clock)
        if wall and clock["late"]:
            wall = wall.replace(minute=int(clock["late"])) if int(clock["late"]) < 60 else None
        return first_after(now, days_from(now, zone, 3), wall, zone) if wall else None
    if (duration := read_duration(text)) is not None:
        return now.astimezone(UTC) + duration
    return read_instant(text, zone)


def parse_time(text: str, now: datetime, zone: tzinfo | None = None) -> datetime:
    """The instant that `text` names. A clock time means its next occurrence."""
    moment = read_time(text, now, zone)
    if moment is None:
        raise UserError(
            f'cannot read "{tidy(text)[:60]}" as a time; write it like 19:30, 7:30pm, 19 Uhr, 2h15m or ISO 8601'
        )
    if moment - now > MAX_AHEAD:
        raise UserError(f'"{tidy(text)[:60]}" is more than {MAX_AHEAD.days} days away; check the date')
    return moment
