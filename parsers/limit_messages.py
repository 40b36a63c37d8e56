"""The messages with which clients report a usage limit."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from progressfile.parsers.times import (
    CLOCK,
    MAX_AHEAD,
    days_from,
    first_after,
    read_clock,
    read_duration,
    read_instant,
    tidy,
)

# A message is printed a little before it is read, and its seconds are cut off.
GRACE = timedelta(minutes=15)
_STALE = timedelta(days=7)  # a date without a year, this far back, is still in the past
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_IS_LIMIT = re.compile(
    r"(?:hit|reached|exceeded) your [^.·∙]{0,40}limit|limit reached|out of [\w ]{0,20}usage"
    r"|limits? (?:will )?resets?\b|^resets\b",
    re.I,
)
_NOT_A_LIMIT = re.compile(r"not your usage limit|(?:context|token|rate|retry|size|turn) limit", re.I)
_EPOCH = re.compile(r"limit reached ?\| ?(\d{9,11})\b", re.I)
_LEAD = re.compile(r"(?:resets?|try again|retrying)(?: (?:at|on))?:? ", re.I)
_RELATIVE = re.compile(r"in ((?:\d{1,4} ?[a-z]+,? ?(?:and )?){1,4})(?:\((?=\w{3} \d))?", re.I)
_WHEN = re.compile(
    r"(?:(?P<iso>\d{4}-\d\d-\d\d)[ T]?|(?P<tomorrow>tomorrow) ?|today ?"
    rf"|(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? ?)?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?\b,? ?(?:(?P<year>\d{{4}}),? ?)?)?)"
    rf"(?:at )?(?:{CLOCK})? ?(?:\((?P<zone>[\w/+-]{{1,40}})\)|(?P<utc>UTC|Z)\b)?",
    re.I,
)


class LimitMessage(NamedTuple):
    kind: str  # five_hour, seven_day, seven_day_<model>, spend
    reset: datetime | None
    agent: str  # whose wording this is


def parse_limit(text: str, now: datetime, zone: tzinfo | None = None) -> LimitMessage | None:
    """The limit that `text` reports, or None. A reset that has only just passed is `now`."""
    text = tidy(text[-4000:])
    if not _IS_LIMIT.search(text) or (_NOT_A_LIMIT.search(text) and not _LEAD.search(text)):
        return None
    if "not your usage limit" in text:
        return None
    reset = None
    if epoch := _EPOCH.search(text):
        reset = read_instant(epoch[1])
    for lead in _LEAD.finditer(text):
        reset = _read_reset(text, lead.end(), now, zone) or reset
    if reset and reset - now > MAX_AHEAD:
        reset = None
    agent = "codex" if "try again" in text.lower() and "usage limit" in text.lower() else "claude"
    return LimitMessage(_kind(text.lower(), reset - now if reset else None), reset and max(reset, now), agent)


def _kind(text: str, ahead: timedelta | None) -> str:
    if model := re.search(r"\b(opus|sonnet|haiku|fable)\b[\w. ]{0,12} limit", text):
        return f"seven_day_{model[1]}"
    if "weekly" in text:
        return "seven_day"
    if re.search("spend|monthly", text) and not (ahead is not None and re.search("5-hour|session", text)):
        return "spend"
    return "seven_day" if ahead and ahead > timedelta(hours=25) else "five_hour"


def _read_reset(text: str, at: int, now: datetime, zone: tzinfo | None) -> datetime | None:
    if relative := _RELATIVE.match(text, at):
        if not relative[0].endswith("("):
            duration = read_duration(relative[1])
            return None if duration is None else now.astimezone(UTC) + duration
        at = relative.end()  # "in 5h (Jan 6, 5:23am)": the date is the reset, the 5h only the next try
    when = _WHEN.match(text, at)
    assert when
    try:
        zone = UTC if when["utc"] else ZoneInfo(when["zone"]) if when["zone"] else zone
        return _instant(when, now - GRACE, zone)
    except (ValueError, KeyError, OSError, OverflowError):  # no such day, or no such zone
        return None


def _instant(when: re.Match[str], earliest: datetime, zone: tzinfo | None) -> datetime | None:
    dated = when["iso"] or when["month"]
    has_clock = when["minute"] or when["half"]
    clock = read_clock(when) if has_clock else time() if dated else None
    if clock is None:
        return None
    if not dated:
        days = days_from(earliest, zone, 9)[1 if when["tomorrow"] else 0 :]
        weekday = (when["weekday"] or "").lower()
        return first_after(earliest, (d for d in days if weekday in ("", _WEEKDAYS[d.weekday()])), clock, zone)
    days = [date.fromisoformat(when["iso"])] if when["iso"] else _dates(when, earliest.astimezone(zone).date())
    # A date that has gone by is a stale message, not a wait of a year.
    return first_after(earliest, days, clock, zone) or earliest


def _dates(when: re.Match[str], today: date) -> list[date]:
    month, day = _MONTHS.index(when["month"].lower()) + 1, int(when["day"])
    if when["year"]:
        return [date(int(when["year"]), month, day)]
    years = (year for year in range(today.year - 1, today.year + 2) if day <= monthrange(year, month)[1])
    return [found for year in years if (found := date(year, month, day)) > today - _STALE][:1]
