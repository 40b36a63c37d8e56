"""Instants: stored as ISO 8601 with the local offset, and shown as people say them."""

from datetime import UTC, datetime


def iso(moment: datetime) -> str:
    return moment.astimezone().isoformat(timespec="seconds")


def instant(stored: object) -> datetime | None:
    """A stored time, or None for anything else: the skill leaves a dash or nothing where it has none."""
    try:
        return datetime.fromisoformat(stored).astimezone(UTC) if isinstance(stored, str) else None
    except (ValueError, OverflowError):
        return None


def span(seconds: float) -> str:
    """`2 h 15 min`"""
    if seconds < 59.5:
        return f"{round(max(seconds, 0))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = ((days, "d"), (hours, "h"), (0 if days else minutes, "min"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


def clock_time(moment: datetime, now: datetime) -> str:
    near = abs((moment - now).total_seconds()) < 20 * 3600
    return moment.astimezone().strftime("%H:%M" if near else "%b %d %H:%M")


def when(moment: datetime, now: datetime) -> str:
    """`19:35, in 2 h 15 min`"""
    ahead = (moment - now).total_seconds()
    return f"{clock_time(moment, now)}, " + (f"in {span(ahead)}" if ahead >= 0 else f"{span(-ahead)} ago")
