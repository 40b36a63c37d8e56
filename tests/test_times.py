from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from progressfile.parsers.errors import UserError
from progressfile.parsers.limit_messages import parse_limit
from progressfile.parsers.times import parse_time

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime.fromisoformat("2026-12-31T17:00+01:00")  # a Thursday


def at(text):
    return datetime.fromisoformat(text)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *((text, "2026-12-31T19:30+01:00") for text in ("19:30", "7:30pm", "7:30 PM", "19.30 Uhr", "19 Uhr 30")),
        *((text, "2026-12-31T19:15+01:00") for text in ("2h15m", "2h 15min", "in 2 hours 15 minutes", "2h15", "135m")),
        ("19\u00a0Uhr", "2026-12-31T19:00+01:00"),
        ("1,5 Std", "2026-12-31T18:30+01:00"),
        ("12am", "2027-01-01T00:00+01:00"),
        ("16:55", "2027-01-01T16:55+01:00"),
        ("2027-01-01T03:00:00Z", "2027-01-01T03:00+00:00"),
        ("2027-01-01 03:00", "2027-01-01T03:00+01:00"),
        ("1798772400", "2027-01-01T03:00+00:00"),
    ],
)
def test_spellings(typed, expected):
    assert parse_time(typed, NOW, BERLIN) == at(expected)


@pytest.mark.parametrize("typed", ["", "7", "25:00", "13pm", "19:60", "soon", "15m2h", "9999-01-01", "9" * 400 + "h"])
def test_what_is_no_time(typed):
    with pytest.raises(UserError):
        parse_time(typed, NOW, BERLIN)


@pytest.mark.parametrize(
    ("now", "typed", "expected"),
    [
        ("2026-10-24T23:00+02:00", "5h", "2026-10-25T03:00+01:00"),
        ("2026-10-24T23:00+02:00", "4:00", "2026-10-25T04:00+01:00"),
        ("2026-10-25T02:45+02:00", "2:30", "2026-10-25T02:30+01:00"),
        ("2026-03-28T23:00+01:00", "2:30", "2026-03-29T03:30+02:00"),
    ],
)
def test_clock_changes(now, typed, expected):
    assert parse_time(typed, at(now).astimezone(BERLIN), BERLIN) == at(expected)


HIT = "You've hit your "
MESSAGES = [
    (HIT + "5-hour limit · resets 7:47pm (Europe/Berlin)", "five_hour", "2026-12-31T19:47+01:00"),
    (HIT + "5-hour limit · resets 7:47pm (UTC)", "five_hour", "2026-12-31T19:47+00:00"),
    (HIT + "weekly limit · resets Jan 6, 5:08am (Europe/Berlin)", "seven_day", "2027-01-06T05:08+01:00"),
    (HIT + "weekly limit · resets Jan 2, 2028, 6:03pm (Europe/Berlin)", "seven_day", "2028-01-02T18:03+01:00"),
    (HIT + "Sonnet limit · resets 2:08am (Europe/Berlin)", "seven_day_sonnet", "2027-01-01T02:08+01:00"),
    (
        HIT + "org's monthly spend limit · ask your admin to raise it at x.example · your 5-hour limit resets 8:03pm",
        "five_hour",
        "2026-12-31T20:03+01:00",
    ),
    ("Usage limit reached · limit resets 5:50pm", "five_hour", "2026-12-31T17:50+01:00"),
    ("Weekly limit reached · retrying in 5h (Jan 6, 5:23am) · attempt 1/300", "seven_day", "2027-01-06T05:23+01:00"),
    (HIT + "session limit · resets 3pm (America/Bogota)", "five_hour", "2026-12-31T15:00-05:00"),
    (HIT + "session limit · resets 4:40am (Asia/Calcutta)", "five_hour", "2027-01-01T04:40+05:30"),
    (HIT + "weekly limit · resets Mon 12:00am", "seven_day", "2027-01-04T00:00+01:00"),
    (HIT + "weekly limit · resets Aug 3, 7am (Europe/Zurich)", "seven_day", "2027-08-03T07:00+02:00"),
    (HIT + "session limit - resets 11:20am", "five_hour", "2027-01-01T11:20+01:00"),
    (HIT + "limit · resets 10pm (America/New_York)", "five_hour", "2026-12-31T22:00-05:00"),
    (HIT + "brand-new marathon limit · resets 10pm", "five_hour", "2026-12-31T22:00+01:00"),
    ("You're out of extra usage · resets 11:30am (Asia/Colombo)", "five_hour", "2027-01-01T11:30+05:30"),
    (HIT + "monthly spend limit · raise it at claude.ai/settings/usage", "spend", None),
    ("5-hour limit reached - resets 3pm", "five_hour", "2027-01-01T15:00+01:00"),
    ("Opus weekly limit reached ∙ resets Jan 3, 9am", "seven_day_opus", "2027-01-03T09:00+01:00"),
    ("Opus weekly limit reached ∙ resets Oct 24", "seven_day_opus", "2027-10-24T00:00+02:00"),
    ("Claude usage limit reached. Your limit will\n reset at 1pm (Etc/GMT+5).", "five_hour", "2026-12-31T13:00-05:00"),
    ("Claude usage limit reached. Your limit will reset at 1 PM (Asia/Dubai)", "five_hour", "2027-01-01T13:00+04:00"),
    ("Claude usage limit reached. Your limit will reset at 12am.", "five_hour", "2027-01-01T00:00+01:00"),
    ("Claude AI usage limit reached|1798772400", "five_hour", "2027-01-01T03:00+00:00"),
    ("You’ve hit your limit for Claude messages. Limits will reset at 9:30 AM.", "five_hour", "2027-01-01T09:30+01:00"),
    ("Resets Jan 4 at 12pm (Asia/Singapore)", "seven_day", "2027-01-04T12:00+08:00"),
    ("Limit reached · resets Jan 1 at 6am (Europe/Oslo)", "five_hour", "2027-01-01T06:00+01:00"),
    ("spend limit reached (daily; resets 2027-01-01 00:00 UTC)", "spend", "2027-01-01T00:00+00:00"),
    ("Fable 5 limit reached · switch model", "seven_day_fable", None),
    ("You’ve hit your usage limit. Upgrade or try again at 8:01 PM.", "five_hour", "2026-12-31T20:01+01:00"),
    ("You’ve hit your usage limit. Or try again at Jan 6th, 2027 5:21 AM.", "seven_day", "2027-01-06T05:21+01:00"),
    ("You’ve hit your usage limit. Try again in 5 days 22 hours 11 minutes.", "seven_day", "2027-01-06T15:11+01:00"),
    ("You’ve hit your usage limit. Upgrade or try again later.", "five_hour", None),
    ("Your quota will reset after 15h57m40s.", "five_hour", "2027-01-01T08:57:40+01:00"),
    ("You have exhausted your daily quota on this model. (Status: 429)", "five_hour", None),
    ("Sorry, you've hit a rate limit. Please try again in 58 hours.", "seven_day", "2027-01-03T03:00+01:00"),
    ("5 hour usage limit reached. It will reset in 2 hours 5 minutes.", "five_hour", "2026-12-31T19:05+01:00"),
    (HIT + "limit · resets 4:50pm", "five_hour", "2026-12-31T17:00+01:00"),  # only just past: now
    (HIT + "weekly limit · resets Dec 30, 4pm", "seven_day", "2026-12-31T17:00+01:00"),  # stale: now
    (HIT + "limit · resets 4pm (Mars/Olympus)", "five_hour", None),
]


@pytest.mark.parametrize(("message", "kind", "reset"), MESSAGES)
def test_limit_messages(message, kind, reset):
    assert parse_limit(message, NOW, BERLIN)[:2] == (kind, reset and at(reset))


@pytest.mark.parametrize(
    "text",
    [
        "API Error: Server is temporarily limiting requests (not your usage limit) · try again in 5 minutes",
        "API Error: Request rejected (429)",
        "Limit reached (Not your usage limit), try again in 5 minutes",
        "Context limit reached",
        "exceeded retry limit, last status: 429 Too Many Requests",
    ],
)
def test_what_is_no_usage_limit(text):
    assert parse_limit(text, NOW, BERLIN) is None


def test_a_reset_in_tokyo_on_a_machine_in_utc():
    now = at("2026-05-18T18:43+09:00")
    assert (parse_limit(HIT + "limit · resets 8pm (Asia/Tokyo)", now, ZoneInfo("UTC")).reset - now).seconds == 77 * 60
