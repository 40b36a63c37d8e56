"""Instants: stored as ISO 8601 with the local offset, and shown as people say them."""

from datetime import UTC, datetime, timedelta


def iso(moment: datetime) -> str:
    return moment.astimezone().isoformat(timespec="seconds")


def instant(stored: object) -> datetime | None:
    """A stored time, or None for anything else: the skill leaves a dash or nothing where it has none."""
    if not isinstance(stored, str):
        return None
    try:
        return datetime.fromisoformat(stored).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def span(seconds: float) -> str:
    """`2 h 15 min`"""
    if seconds < 59.5:
        return f"{round(max(seconds, 0))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = []
    if days:
        parts.append(f"{days} d")
    if hours:
        parts.append(f"{hours} h")
    if minutes and not days:
        parts.append(f"{minutes} min")
    return " ".join(parts)


def clock_time(moment: datetime, now: datetime) -> str:
    """`19:35`, or `Mar 04 19:35` if the day would be in doubt."""
    local = moment.astimezone()
    if abs(moment - now) < timedelta(hours=20):
        return local.strftime("%H:%M")
    return local.strftime("%b %d %H:%M")


def when(moment: datetime, now: datetime) -> str:
    """`19:35, in 2 h 15 min`"""
    time = clock_time(moment, now)
    seconds_ahead = (moment - now).total_seconds()
    if seconds_ahead >= 0:
        return f"{time}, in {span(seconds_ahead)}"
    return f"{time}, {span(-seconds_ahead)} ago"
