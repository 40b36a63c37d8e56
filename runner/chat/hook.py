"""The entry point of the status line and the hooks.

They run on every turn, so nothing is imported before it is needed, and no fault of ours may break a chat.
"""

import os
import sys

TYPE_CHECKING = False  # importing it from `typing` would take longer than a whole hook may
if TYPE_CHECKING:
    from typing import Any

_LOG_BYTES = 256 * 1024


def _answer(event: str, data: bytes) -> str:
    import json

    payload = json.loads(data)
    if event.startswith("statusline"):
        return _status_line(event, payload)
    from progressfile.runner.agents.access import INBOX_VARIABLE

    if INBOX_VARIABLE in os.environ:  # this is a run's agent, and the run decides
        return ""
    if event == "UserPromptSubmit":
        return _prompt_answer(payload)
    return _answer_if_chat_has_plan(event, payload)


def _status_line(event: str, payload: "dict[str, Any]") -> str:
    from progressfile.runner.chat.statusline import progress_line, record_limits

    try:
        record_limits(payload)
    except Exception:
        _log(event)
    return progress_line(payload) if event == "statusline" else ""


def _prompt_answer(payload: "dict[str, Any]") -> str:
    if "`progress next --session " not in payload["prompt"]:
        return ""
    from progressfile.runner.chat.handlers import on_prompt

    return on_prompt(payload)


def _answer_if_chat_has_plan(event: str, payload: "dict[str, Any]") -> str:
    from progressfile.runner.registry.entry_file import Registry

    for entry_id, entry in Registry(validate=False).entries.items():
        if entry["status"] == "active" and entry.get("chat") == payload["session_id"]:
            from progressfile.runner.chat.handlers import HANDLERS

            return HANDLERS[event](entry_id, payload)
    return ""


def _log(event: str) -> None:
    import time
    import traceback
    from contextlib import suppress

    from progressfile.runner.registry.paths import state

    with suppress(OSError):
        path = state() / "hooks.log"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        is_full = path.exists() and path.stat().st_size > _LOG_BYTES
        mode = "w" if is_full else "a"
        with open(path, mode, encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {event}\n{traceback.format_exc()}\n")


def main() -> None:
    event = "".join(sys.argv[1:2])
    try:
        data = sys.stdin.buffer.read()
        if event == "statusline-tee":
            _pass_on(data)
        if answer := _answer(event, data):
            os.write(1, f"{answer}\n".encode(errors="replace"))
    except Exception:
        _log(event)


def _pass_on(data: bytes) -> None:
    """The user's own status line is next in the pipe, and need not wait for us."""
    try:
        with open(1, "wb") as pipe:
            pipe.write(data)
    except OSError:  # it does not read its input
        pass


if __name__ == "__main__":
    main()
