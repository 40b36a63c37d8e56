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
# A date without a year that lies less than this far back has just passed. An older one means next year.
_STALE = timedelta(days=7)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_IS_LIMIT = re.compile(
    r"(?:hit|reached|exceeded) your [^.·∙]{0,40}limit"  # `hit your weekly limit`
    r"|hit a rate limit"
    r"|limit reached"
    r"|quota will reset|exhausted your [\w ]{0,20}(?:quota|capacity)"
    r"|out of [\w ]{0,20}usage"  # `out of extra usage`
    r"|limits? (?:will )?resets?\b"
    r"|^resets\b",
    re.I,
)
_OTHER_LIMIT = re.compile(
    r"not your usage limit|(?:context|token|rate|retry|size|turn|iteration|step|recursion|memory|output|length) limit",
    re.I,
)
# `Opus weekly limit`
_MODEL_LIMIT = re.compile(r"\b(?P<model>opus|sonnet|haiku|fable)\b[\w. ]{0,12} limit")
# `limit reached|1798772400`
_EPOCH = re.compile(r"limit reached ?\| ?(?P<seconds>\d{9,11})\b", re.I)
_BEFORE_RESET = re.compile(r"(?:resets?|try again|retrying)(?: (?:at|on))?:? ", re.I)
_RELATIVE = re.compile(
    r"(?:in|after) (?P<duration>(?:\d{1,4} ?[a-z]+,? ?(?:and )?){1,4})"  # `in 5 days 22 hours`
    r"(?P<date_follows>\((?=\w{3} \d))?",  # the bracket of `(Jan 6, 5:23am)`
    re.I,
)

# `Mon` or `Monday, `
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? ?"
_MONTH_AND_DAY = (
    rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.? "  # `Jan` or `January`
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b,? ?"
    r"(?:(?P<year>\d{4}),? ?)?"
)
_DAY = (
    r"(?P<iso>\d{4}-\d\d-\d\d)[ T]?"
    r"|(?P<tomorrow>tomorrow) ?"
    r"|today ?"
    rf"|(?:{_WEEKDAY})?(?:{_MONTH_AND_DAY})?"
)
_ZONE = r"\((?P<zone>[\w/+-]{1,40})\)|(?P<utc>UTC|Z)\b"
# `Jan 6, 5:08am (Europe/Berlin)`. Every part is optional, so this always matches.
_WHEN = re.compile(rf"(?:{_DAY})(?:at )?(?:{CLOCK})? ?(?:{_ZONE})?", re.I)


class LimitMessage(NamedTuple):
    kind: str  # five_hour, seven_day, seven_day_<model>, spend
    reset: datetime | None
    agent: str  # whose wording this is


def parse_limit(text: str, now: datetime, zone: tzinfo | None = None) -> LimitMessage | None:
    """The limit that `text` reports, or None. A reset that has only just passed is `now`."""
    text = tidy(text[-4000:])
    if not _is_usage_limit(text):
        return None
    reset = _last_reset(text, now, zone)
    wait = None
    if reset:
        wait = reset - now
        reset = max(reset, now)
    lowered = text.lower()
    return LimitMessage(_kind(lowered, wait), reset, _agent(lowered))


def _is_usage_limit(text: str) -> bool:
    if not _IS_LIMIT.search(text):
        return False
    if "not your usage limit" in text.lower():
        return False
    if _OTHER_LIMIT.search(text):
        # A rate limit, say, counts only if the message says when it ends.
        return bool(_BEFORE_RESET.search(text))
    return True


def _agent(text: str) -> str:
    if "try again" in text and "usage limit" in text:
        return "codex"
    if "exhausted your" in text or "quota will reset" in text:
        return "gemini"
    if "copilot" in text:
        return "copilot"
    return "claude"


def _kind(text: str, wait: timedelta | None) -> str:
    if match := _MODEL_LIMIT.search(text):
        return f"seven_day_{match['model']}"
    if "weekly" in text:
        return "seven_day"
    if "spend" in text or "monthly" in text:
        # If the message also says when the five-hour limit resets, work can go on then.
        names_five_hour = "5-hour" in text or "session" in text
        if wait is None or not names_five_hour:
            return "spend"
    if wait and wait > timedelta(hours=25):
        return "seven_day"
    return "five_hour"


def _last_reset(text: str, now: datetime, zone: tzinfo | None) -> datetime | None:
    reset = None
    if epoch := _EPOCH.search(text):
        reset = read_instant(epoch["seconds"])
    for words in _BEFORE_RESET.finditer(text):
        reset = _read_reset(text, words.end(), now, zone) or reset
    if reset and reset - now > MAX_AHEAD:
        return None
    return reset


def _read_reset(text: str, at: int, now: datetime, zone: tzinfo | None) -> datetime | None:
    relative = _RELATIVE.match(text, at)
    if relative and relative["date_follows"]:
        # In "in 5h (Jan 6, 5:23am)" the date is the reset. The 5h is only the next try.
        at = relative.end()
    elif relative:
        duration = read_duration(relative["duration"])
        if duration is None:
            return None
        return now.astimezone(UTC) + duration
    when = _WHEN.match(text, at)
    assert when
    try:
        if when["utc"]:
            zone = UTC
        elif when["zone"]:
            zone = ZoneInfo(when["zone"])
        if when["iso"] or when["month"]:
            return _reset_with_date(when, now - GRACE, zone)
        return _reset_without_date(when, now - GRACE, zone)
    except (ValueError, KeyError, OSError, OverflowError):  # no such day, or no such zone
        return None


def _has_clock(when: re.Match[str]) -> bool:
    return bool(when["minute"] or when["am_pm"])


def _reset_without_date(when: re.Match[str], earliest: datetime, zone: tzinfo | None) -> datetime | None:
    if not _has_clock(when):
        return None
    clock = read_clock(when)
    if clock is None:
        return None
    days = days_from(earliest, zone, 9)
    if when["tomorrow"]:
        days = days[1:]
    if when["weekday"]:
        weekday = when["weekday"].lower()
        days = [day for day in days if _WEEKDAYS[day.weekday()] == weekday]
    return first_after(earliest, days, clock, zone)


def _reset_with_date(when: re.Match[str], earliest: datetime, zone: tzinfo | None) -> datetime | None:
    clock: time | None = time(0, 0)
    if _has_clock(when):
        clock = read_clock(when)
    if clock is None:
        return None
    day = _read_date(when, today=earliest.astimezone(zone).date())
    # A date that has gone by is a stale message, not a wait of a year.
    if day is None:
        return earliest
    return first_after(earliest, [day], clock, zone) or earliest


def _read_date(when: re.Match[str], today: date) -> date | None:
    if when["iso"]:
        return date.fromisoformat(when["iso"])
    month = _MONTHS.index(when["month"].lower()) + 1
    day = int(when["day"])
    if when["year"]:
        return date(int(when["year"]), month, day)
    for year in (today.year - 1, today.year, today.year + 1):
        _, days_in_month = monthrange(year, month)
        if day > days_in_month:
            continue
        candidate = date(year, month, day)
        if candidate > today - _STALE:
            return candidate
    return None
