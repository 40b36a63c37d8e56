"""The window cache. Its three top-level keys are shared with the `wakeup-setup` skill."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from progressfile.runner.core.instants import instant, iso
from progressfile.runner.core.quota import FIVE_HOUR, OBSERVED, USER, Limit, Window
from progressfile.runner.registry.json_files import damaged, encode, read_state
from progressfile.runner.registry.paths import state

if TYPE_CHECKING:
    from progressfile.runner.registry.atomic_write import Batch

MAIN = ("claude", FIVE_HOUR)


def window_path() -> Path:
    return state() / "wakeup_window_state.json"


def load_window() -> Window:
    # The status line reads this on every turn, so it does without the codec, which is slow to load.
    data = read_state(window_path()) or {}
    try:
        window = _limits(data.get("limits", {}))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(window_path(), '"limits" is not as we wrote it') from None

    # The skill rewrites only the top-level keys, so they decide. Our figures count only for the same reset.
    ours = window.pop(MAIN, None)
    if reset := instant(data.get("window_reset_at")):
        if not ours or ours.reset != reset:
            ours = Limit(reset)
        source = str(data.get("source") or USER).replace("marco_input", USER)  # the skill's word for it
        window[MAIN] = ours._replace(source=source)
    return window


def _limits(stored: dict[str, dict[str, Any]]) -> Window:
    window = {}
    for agent, kinds in stored.items():
        for kind, limit in kinds.items():
            if reset := instant(limit["reset_at"]):
                window[agent, kind] = _limit(reset, limit)
    return window


def _limit(reset: datetime, stored: dict[str, Any]) -> Limit:
    used = stored.get("used")
    return Limit(
        reset,
        source=str(stored.get("source", OBSERVED)),
        used=None if used is None else float(used),
        refused=bool(stored.get("refused")),
        found_with=str(stored.get("found_with", "")),
        asked=bool(stored.get("asked")),
    )


def describe(window: Window) -> dict[str, Any]:
    """The window as the file and `--json` give it."""
    limits: dict[str, dict[str, Any]] = {}
    for (agent, kind), limit in window.items():
        stored = limit._asdict()
        del stored["reset"]
        limits.setdefault(agent, {})[kind] = {"reset_at": iso(limit.reset), **stored}
    if main := window.get(MAIN):
        return {"window_reset_at": iso(main.reset), "source": main.source, "limits": limits}
    return {"window_reset_at": None, "source": None, "limits": limits}


def save_window(batch: Batch, window: Window, now: datetime) -> None:
    data = read_state(window_path()) or {}
    batch.put(window_path(), encode({**data, **describe(window), "last_updated": iso(now)}))
