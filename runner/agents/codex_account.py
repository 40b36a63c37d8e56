"""Asking `codex app-server` whose account it uses and how much quota is left. That costs no model request."""

import json
import subprocess
import threading
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from shutil import which
from typing import IO, Any
from urllib.parse import urlsplit

from progressfile.runner.agents.base import ODD_SHAPE, Request
from progressfile.runner.core.arguments import has_option, values_of
from progressfile.runner.core.endings import AccountFacts
from progressfile.runner.core.quota import FIVE_HOUR, WINDOW, Limit
from progressfile.runner.system.processes import child

PATIENCE_SECONDS = 15
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_LOCAL_PROVIDERS = ("ollama", "lmstudio")
Json = dict[str, Any]


def read_account(request: Request, codex_home: Path) -> AccountFacts:
    """What cannot be learnt stays empty, and the attempt itself will show it."""
    questions = {"account/read": {}, "account/rateLimits/read": None, "config/read": {"cwd": str(request.root)}}
    answers = _ask(request, _overrides(request.settings.extra, codex_home), questions)
    facts = AccountFacts()
    with suppress(*ODD_SHAPE):
        facts = facts._replace(billed=_billed(request.settings.extra, answers))
    with suppress(*ODD_SHAPE):
        quota = answers["account/rateLimits/read"]["rateLimits"]
        facts = facts._replace(limits=limits_in(quota, "usedPercent", "windowDurationMins", "resetsAt"))
    return facts


def limits_in(quota: Json, used: str, minutes: str, reset: str) -> dict[str, Limit]:
    """The app server and the rollout file spell these three keys differently."""
    limits = {}
    for window in (quota.get("primary"), quota.get("secondary")):
        if window and window.get(reset):
            is_short = 60 * (window.get(minutes) or 0) <= WINDOW.total_seconds()
            limit = Limit(datetime.fromtimestamp(window[reset], UTC), used=float(window[used]))
            limits[FIVE_HOUR if is_short else "seven_day"] = limit
    return limits


def _billed(extra: Sequence[str], answers: dict[str, Json]) -> str:
    if has_option(extra, "--oss"):
        return ""
    account = answers["account/read"]
    if account["requiresOpenaiAuth"]:
        is_subscription = not account["account"] or account["account"]["type"] == "chatgpt"
        return "" if is_subscription else "the API key with which Codex is logged in"
    config = answers["config/read"]["config"]
    name = config["model_provider"]
    provider = (config.get("model_providers") or {}).get(name, {})
    # A model that is served from this machine costs nothing that we could know of.
    if name in _LOCAL_PROVIDERS or urlsplit(provider.get("base_url") or "").hostname in _THIS_MACHINE:
        return ""
    return f"Codex's model provider {name}"


def _overrides(extra: Sequence[str], codex_home: Path) -> list[str]:
    """The user's `-c` options. The app server takes no profile, so a profile's provider becomes one too."""
    overrides = []
    for name in values_of(extra, "-p", "--profile"):
        with suppress(*ODD_SHAPE):
            profile = tomllib.loads((codex_home / f"{name}.config.toml").read_text("utf-8"))
            for provider, facts in profile.get("model_providers", {}).items():
                values = {key: value for key, value in facts.items() if isinstance(value, str | bool)}
                overrides += [f"model_providers.{provider}.{key}={json.dumps(value)}" for key, value in values.items()]
            overrides.append(f"model_provider={json.dumps(profile['model_provider'])}")
    return overrides + values_of(extra, "-c", "--config")


def _ask(request: Request, overrides: list[str], questions: dict[str, Any]) -> dict[str, Json]:
    """The answers by method, without those that failed or came too late."""
    command = [which("codex") or "codex", "app-server"]
    for override in overrides:
        command += ["-c", override]
    messages = [
        {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "progress", "version": "0"}}},
        {"method": "initialized"},
        *({"id": method, "method": method, "params": params} for method, params in questions.items()),
    ]
    answers: dict[str, Json] = {}
    with suppress(OSError), child(command, request.root, request.env, subprocess.PIPE, subprocess.PIPE) as process:
        assert process.stdin
        reader = threading.Thread(target=_collect, args=(process.stdout, list(questions), answers), daemon=True)
        reader.start()
        with process.stdin:  # it exits when this closes
            process.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
            process.stdin.flush()
            reader.join(PATIENCE_SECONDS)
    return dict(answers)


def _collect(output: IO[bytes], methods: list[str], answers: dict[str, Json]) -> None:
    with output:
        for line in output:
            with suppress(*ODD_SHAPE):
                message = json.loads(line)
                methods.remove(message["id"])
                answers[message["id"]] = message["result"]
            if not methods:
                return
