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
    data = read_state(window_path()) or {}
    try:
        window = {
            (agent, kind): _limit(reset, stored)
            for agent, kinds in data.get("limits", {}).items()
            for kind, stored in kinds.items()
            if (reset := instant(stored["reset_at"]))
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(window_path(), '"limits" is not as we wrote it') from None
    # The skill rewrites only the top-level keys, so they decide; our figures count only for the same reset.
    ours = window.pop(MAIN, None)
    if reset := instant(data.get("window_reset_at")):
        source = str(data.get("source") or USER).replace("marco_input", USER)
        window[MAIN] = (ours if ours and ours.reset == reset else Limit(reset))._replace(source=source)
    return window


def _limit(reset: datetime, stored: dict[str, Any]) -> Limit:
    used = None if stored.get("used") is None else float(stored["used"])
    source, found_with = str(stored.get("source", OBSERVED)), str(stored.get("found_with", ""))
    return Limit(reset, source, used, bool(stored.get("refused")), found_with, bool(stored.get("asked")))


def describe(window: Window) -> dict[str, Any]:
    """The window as the file and `--json` give it."""
    limits: dict[str, dict[str, Any]] = {}
    for (agent, kind), limit in window.items():
        stored = limit._asdict()
        limits.setdefault(agent, {})[kind] = {"reset_at": iso(stored.pop("reset")), **stored}
    main = window.get(MAIN)
    return {"window_reset_at": main and iso(main.reset), "source": main and main.source, "limits": limits}


def save_window(batch: Batch, window: Window, now: datetime) -> None:
    data = read_state(window_path()) or {}
    batch.put(window_path(), encode({**data, **describe(window), "last_updated": iso(now)}))
