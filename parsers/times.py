"""Times as people type them. A `zone` of None is the machine's own."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from progressfile.parsers.errors import UserError

MAX_AHEAD = timedelta(days=400)

# `7`, `19:30`, `19.30`, `19:30:15`, `7:30pm`, `7 p.m.`
CLOCK = (
    r"(?P<hour>\d{1,2})"
    r"(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r" ?(?P<am_pm>[ap]\.?m\b\.?)?"
)
# Also `at 7pm`, and the German `um 19 Uhr` and `19 Uhr 30`.
_TYPED_CLOCK = re.compile(rf"(?:at |um )?{CLOCK}(?P<uhr> ?uhr(?: (?P<uhr_minute>\d\d?))?)?")
_EPOCH_SECONDS = re.compile(r"@?\d{9,11}(\.\d+)?")
_ISO_DATE = re.compile(r"\d{4}-?\d\d-?\d\d(?:[tT ]|$)")

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_UNIT_NAMES = {
    _DAY: "d day days tag tage tagen",
    _HOUR: "h hr hrs hour hours std stunde stunden",
    _MINUTE: "m min mins minute minutes minuten",
    1: "s sec secs second seconds sek sekunde sekunden",
}
_SECONDS_IN = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}
_DURATION_PART = re.compile(
    r"(?P<amount>\d{1,9}(?:[.,]\d{1,6})?)"  # `2`, `1.5`, `1,5`
    r" ?(?P<unit>[a-z]*)"
    r"\.?,? ?(?:and |und )?"  # what leads to the next part
)


def tidy(text: str) -> str:
    return " ".join(text.split())


def read_duration(text: str) -> timedelta | None:
    """A duration such as `2h15m` or `in 2 hours and 15 minutes`, with the largest unit first."""
    text = tidy(text).lower()
    text = text.removeprefix("in ").removeprefix("+")
    if not text:
        return None
    seconds = 0.0
    previous_unit = None
    at = 0
    while at < len(text):
        part = _DURATION_PART.match(text, at)
        if not part:
            return None
        unit = _SECONDS_IN.get(part["unit"])
        if not part["unit"] and previous_unit == _HOUR:
            unit = _MINUTE  # as in `2h15`
        if not unit:
            return None
        if previous_unit and unit >= previous_unit:
            return None
        amount = float(part["amount"].replace(",", "."))
        seconds += amount * unit
        previous_unit = unit
        at = part.end()
    if seconds > MAX_AHEAD.total_seconds():
        return None
    return timedelta(seconds=seconds)


def parse_duration(text: str) -> timedelta:
    if text.strip() == "0":
        return timedelta()
    duration = read_duration(text)
    if duration is None:
        raise UserError(f'cannot read "{text[:60]}" as a duration; write it like 15s, 45m or 2h15m')
    return duration


def read_clock(match: re.Match[str]) -> time | None:
    """The time of day in a match of CLOCK."""
    hour = int(match["hour"] or 0)
    minute = int(match["minute"] or 0)
    second = int(match["second"] or 0)
    if am_pm := match["am_pm"]:
        if not 1 <= hour <= 12:
            return None
        hour %= 12
        if am_pm[0] in "pP":
            hour += 12
    if (hour, minute, second) == (24, 0, 0):
        hour = 0
    if hour >= 24 or minute >= 60 or second >= 60:
        return None
    return time(hour, minute, second)


def first_after(moment: datetime, days: Iterable[date], clock: time, zone: tzinfo | None) -> datetime | None:
    """The first instant after `moment` at which the clocks show this time on one of these days."""
    for day in days:
        for timestamp in _timestamps(day, clock, zone):
            if timestamp > moment.timestamp():
                return datetime.fromtimestamp(timestamp, UTC)
    return None


def _timestamps(day: date, clock: time, zone: tzinfo | None) -> list[float]:
    """When the clocks show this time on this day: twice, if they are put back over it."""
    wall = datetime.combine(day, clock, zone)
    earlier, later = sorted(wall.replace(fold=fold).timestamp() for fold in (0, 1))
    if earlier == later:
        return [earlier]
    if datetime.fromtimestamp(earlier, zone).time() != clock:
        return [later]  # the clocks skip this time; take the instant after the jump
    return [earlier, later]


def days_from(moment: datetime, zone: tzinfo | None, count: int) -> list[date]:
    first = moment.astimezone(zone).date()
    return [first + timedelta(days=n) for n in range(count)]


def read_instant(text: str, zone: tzinfo | None = None) -> datetime | None:
    """An ISO 8601 time or epoch seconds."""
    try:
        if _EPOCH_SECONDS.fullmatch(text):
            seconds = float(text.lstrip("@"))
            return datetime.fromtimestamp(seconds, UTC)
        if _ISO_DATE.match(text):
            moment = datetime.fromisoformat(text.upper())
            if not moment.tzinfo:
                moment = moment.replace(tzinfo=zone)
            return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def read_time(text: str, now: datetime, zone: tzinfo | None = None) -> datetime | None:
    text = tidy(text).lower()
    match = _TYPED_CLOCK.fullmatch(text)
    # A bare `7` could be an hour or a duration, so it is neither.
    if match and (match["minute"] or match["am_pm"] or match["uhr"]):
        return _next_occurrence(match, now, zone)
    duration = read_duration(text)
    if duration is not None:
        return now.astimezone(UTC) + duration
    return read_instant(text, zone)


def _next_occurrence(match: re.Match[str], now: datetime, zone: tzinfo | None) -> datetime | None:
    clock = read_clock(match)
    if clock is None:
        return None
    if match["uhr_minute"]:
        minute = int(match["uhr_minute"])
        if minute >= 60:
            return None
        clock = clock.replace(minute=minute)
    days = days_from(now, zone, 3)
    return first_after(now, days, clock, zone)


def parse_time(text: str, now: datetime, zone: tzinfo | None = None) -> datetime:
    """The instant that `text` names. A clock time means its next occurrence."""
    moment = read_time(text, now, zone)
    shown = tidy(text)[:60]
    if moment is None:
        raise UserError(f'cannot read "{shown}" as a time; write it like 19:30, 7:30pm, 19 Uhr, 2h15m or ISO 8601')
    if moment - now > MAX_AHEAD:
        raise UserError(f'"{shown}" is more than {MAX_AHEAD.days} days away; check the date')
    return moment
