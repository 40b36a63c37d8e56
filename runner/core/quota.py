"""What we know of the usage limits, and how news is merged into it. Pure."""

from datetime import datetime, timedelta
from typing import NamedTuple

USER, OBSERVED = "user_input", "observed"
FIRST_GUESS, LATER_GUESS = "fallback_5h15min", "auto_extended"
WINDOW = timedelta(hours=5)
FIVE_HOUR = "five_hour"
_LAST_MOMENT = timedelta(seconds=30)  # a request this close to a reset may land in the next window
UNDATED = "undated"  # a limit that gave no reset; ours is the time of the next try


class Limit(NamedTuple):
    reset: datetime
    source: str = OBSERVED
    used: float | None = None  # per cent
    refused: bool = False  # a request was turned down, so paid overage does not cover it
    found_with: str = ""  # the models with which runs have found it, with spaces between them
    asked: bool = False  # of a guess: a chat has already asked its owner for the real time

    @property
    def guessed(self) -> bool:
        return self.source in (FIRST_GUESS, LATER_GUESS)


Window = dict[tuple[str, str], Limit]  # by agent and type


class Account(NamedTuple):
    """Whose quota a caller spends."""

    agent: str = "claude"
    model: str = ""
    overage: bool = False


def current(window: Window, agent: str, now: datetime, kind: str = FIVE_HOUR) -> Limit | None:
    limit = window.get((agent, kind))
    return limit if limit and limit.reset > now else None


def merge(window: Window, key: tuple[str, str], new: Limit, now: datetime) -> Window:
    if new.reset <= now:
        return window
    old = window.get(key)
    if old and old.reset > now:
        new = _better(old, new)
    return window | {key: new}


def _better(old: Limit, new: Limit) -> Limit:
    if new.guessed:
        return old
    if old.guessed or new.source == USER:
        return new
    # Messages cut the seconds off, so within a minute it is the same reset.
    if abs(new.reset - old.reset) < timedelta(minutes=1):
        return _combined(old, new)
    # An idle chat repeats old figures, so an earlier reset counts only if a request was just refused.
    is_stale = new.reset < old.reset and old.source == OBSERVED and not new.refused
    return old if is_stale else new


def _combined(old: Limit, new: Limit) -> Limit:
    figures = [limit.used for limit in (old, new) if limit.used is not None]
    return Limit(
        reset=max(old.reset, new.reset),
        source=new.source,
        used=max(figures, default=None),
        refused=old.refused or new.refused,
        found_with=" ".join(dict.fromkeys(f"{old.found_with} {new.found_with}".split())),
    )


def with_guess(window: Window, agent: str, now: datetime, source: str) -> Window:
    guess = Limit(now.replace(microsecond=0) + WINDOW, source)
    return merge(window, (agent, FIVE_HOUR), guess, now)


def spent(reset: datetime, source: str = OBSERVED) -> Limit:
    """A limit that has turned a request down."""
    return Limit(reset, source, used=100, refused=True)


def exhausted_until(window: Window, account: Account, reserve: float, since: datetime) -> datetime | None:
    """The last reset, after `since`, among the limits that hold this account back."""
    resets = [
        limit.reset
        for (agent, kind), limit in window.items()
        if agent == account.agent and limit.reset > since and _holds(kind, limit, account, reserve)
    ]
    return max(resets, default=None)


def is_over_by(free_at: datetime, five_hour: Limit | None, request_at: datetime) -> bool:
    """Whether the window that a request would use, or would open, has ended by then."""
    lands_at = request_at + _LAST_MOMENT
    if five_hour and not five_hour.guessed and five_hour.reset > lands_at:
        return five_hour.reset <= free_at
    return lands_at + WINDOW <= free_at


def model_family(kind: str) -> str:
    """Such as "opus", for a limit on one model."""
    return kind.partition("seven_day_")[2]


def _holds(kind: str, limit: Limit, account: Account, reserve: float) -> bool:
    family = model_family(kind)
    if family and not _uses(account.model, family, limit):
        return False
    is_paid_for = account.overage and not limit.refused
    if is_paid_for and not reserve:
        return False
    return limit.used is not None and limit.used >= 100 - reserve


def _uses(model: str, family: str, limit: Limit) -> bool:
    return model != "" and (family in model or model in limit.found_with.split())
