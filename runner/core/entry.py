"""An entry: what binds a directory to a plan."""

from typing import Literal, NotRequired, TypedDict


class Armed(TypedDict):
    """The wake-ups that one chat has been told to set."""

    tool: str
    at: str
    last: str  # when the last of them fires
    prompt: str


class Entry(TypedDict):
    """A plain dict, because the `wakeup-setup` skill shares the file and its keys must survive."""

    cwd: str
    task_name: str
    progress_file: str
    status: Literal["active", "paused", "done"]
    session_label: NotRequired[str | None]
    registered_at: NotRequired[object]
    next_wake_at: NotRequired[object]  # the skill writes a dash where it has no time
    reason: NotRequired[str | None]  # a PauseReason; the owner's pause has none
    detail: NotRequired[str | None]
    mode: NotRequired[str | None]  # "run" or "detached"; a chat's entry has none
    chat: NotRequired[str | None]  # the chat that has taken up the plan
    armed: NotRequired[dict[str, Armed] | None]  # by chat
    chat_pid: NotRequired[int | None]  # that chat's process
    chat_since: NotRequired[str | None]  # when we first heard from it; a later process with its pid is another
    alerted: NotRequired[str | None]  # the wake-up about which `tick` has acted
    unseen: NotRequired[bool | None]  # it has finished while the owner was away, and they have not read the report
    worktree: NotRequired[str | None]  # the project's folder in the worktree of its runs
    branch: NotRequired[str | None]  # of that worktree
    # The settings that stay with the entry:
    section: NotRequired[str | None]
    by: NotRequired[str | None]
    pace: NotRequired[str | None]
    scheduler: NotRequired[str | None]
    until: NotRequired[str | None]
    free_at: NotRequired[str | None]
    reserve: NotRequired[float | None]
    on_failure: NotRequired[str | None]
