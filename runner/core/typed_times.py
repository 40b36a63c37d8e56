"""A time that a person has typed for an option."""

from datetime import datetime

from progressfile.parsers.errors import UserError
from progressfile.runner.core.instants import iso


def future(typed: str | None, now: datetime, flag: str) -> str | None:
    if typed is None:
        return None
    from progressfile.parsers.times import parse_time  # it loads the time zones

    moment = parse_time(typed, now)
    if moment <= now:
        raise UserError(f"{flag} {iso(moment)} has passed; give a time that is still to come")
    return iso(moment)
