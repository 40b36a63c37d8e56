"""A directory's entry in the registry."""

from typing import NotRequired, TypedDict


class Armed(TypedDict):
    """The wake-ups that one chat has been told to set."""

    tool: str
    at: str
    last: str  # when the last of them fires
    prompt: str


class Entry(TypedDict):
    """A plain dict, so that keys we don't know survive."""

    session_label: str
    cwd: str
    task_name: str
    progress_file: str
    registered_at: str
    next_wake_at: str | None
    status: str
    reason: NotRequired[str]  # why it paused itself; a person's pause has none
    detail: NotRequired[str]
    pace: NotRequired[str]
    scheduler: NotRequired[str]
    until: NotRequired[str]
    reserve: NotRequired[float]
    on_failure: NotRequired[str]
    section: NotRequired[str]
    by: NotRequired[str]
    mode: NotRequired[str]  # "run" or "detached"; a chat's entry has none
    chat: NotRequired[str]  # the chat that has taken up the plan
    armed: NotRequired[dict[str, Armed]]


def set_status(entry: Entry, status: str, reason: str = "", detail: str = "") -> None:
    entry["status"] = status
    entry.pop("reason", None)
    entry.pop("detail", None)
    if reason:
        entry["reason"] = reason
    if detail:
        entry["detail"] = detail
    if status != "active":
        entry["next_wake_at"] = None


def stopped_by_itself(entry: Entry) -> bool:
    return entry["status"] == "done" or (entry["status"] == "paused" and bool(entry.get("reason")))
