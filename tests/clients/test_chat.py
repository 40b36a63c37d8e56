"""The interactive Claude Code in tmux, with a model that does what our answers say. These take minutes."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.clients import client_environment, sandbox_settings
from support.desk import end_processes_of, eventually
from support.mock_api import MockApi
from support.obedient import Obedient

pytestmark = pytest.mark.clients


@contextmanager
def chatting(live, model, **more_env):
    with MockApi(model) as api:
        env = client_environment(live.root, live.project, api.server_port) | more_env

        def tmux(*args):
            command = ["tmux", "-S", "tmux.socket", *args]
            return subprocess.run(command, env=env, cwd=live.root, capture_output=True, text=True).stdout

        def screen():
            return tmux("capture-pane", "-p", "-S", "-300")

        def type_in(text):
            tmux("send-keys", "-l", text)
            time.sleep(1)
            tmux("send-keys", "Enter")

        tmux(
            "new-session",
            "-d",
            "-x",
            "150",
            "-y",
            "50",
            "-c",
            str(live.project),
            "claude",
            "--permission-mode",
            "manual",
        )
        try:
            eventually(lambda: "❯" in screen(), 60)
            time.sleep(2)
            yield api, type_in, screen
        finally:
            print(screen(), model.prompts, *model.results, sep="\n--\n")
            tmux("kill-server")
            end_processes_of(live.root)


def finished(live, model):
    return live.registry.exists() and live.entry()["status"] == "done" and not model.todo and "text" in model.last


def wake_ups_left(model, type_in):
    model.todo, count = [{"tool": "CronList", "input": {}}], len(model.results)
    type_in("Which jobs are scheduled?")
    eventually(lambda: len(model.results) > count)
    return "progress next" in model.results[count]


def test_two_limits_with_hooks_and_auto_continue_then_remove(live):
    live.ok("install", "--hooks")
    model = Obedient(["One", "Two", "Three"], limits_in="23", window_seconds=30)
    with chatting(live, model) as (api, type_in, screen):
        type_in("/wakeup-setup job")
        eventually(lambda: model.exhausted, 60)
        eventually(lambda: live.json("window")["used"] == 100)
        assert live.json("window")["source"] == "observed" and any("Scheduled" in text for text in model.results)
        eventually(lambda: "job 1/3" in screen())
        eventually(lambda: finished(live, model), 900)
        assert model.worked == ["1", "2", "3"] and model.prompts.count("auto-continue") == 2
        assert not wake_ups_left(model, type_in)

        # A wake-up that outlives its entry is dropped before it costs a request.
        soon = time.localtime(time.time() + 70)
        job = {"cron": f"{soon.tm_min} {soon.tm_hour} * * *", "prompt": live.ok("prompt").strip(), "recurring": False}
        model.todo = [{"tool": "CronCreate", "input": job}]
        type_in("Set one more.")
        eventually(lambda: not model.todo and "text" in model.last)
        live.ok("remove")
        requests = len(api.requests)
        eventually(lambda: "no longer needed" in screen(), 150)
        assert len(api.requests) == requests
    assert not (live.home / "state/hooks.log").exists()


def test_in_the_sandbox_without_hooks_our_own_wake_up_carries_on(live, monkeypatch):
    """The set-up that docs/chat.md gives for the sandbox."""
    monkeypatch.setenv("PROGRESS_HOME", str(live.root / ".progress"))
    live.registry = live.root / ".progress/state/wakeup_sessions.json"
    live.home.mkdir()
    own = {"statusLine": {"type": "command", "command": "grep -o five_hour | sed 's/^/mine:/' # a comment"}}
    (live.home / "settings.json").write_text(
        json.dumps(sandbox_settings("~/.progress/state", "~/.progress/audit") | own)
    )
    live.ok("install")
    model = Obedient(["One", "Two"], limits_in="2", window_seconds=30, heeds_auto_continue=False)
    with chatting(live, model, PROGRESS_HOME=str(live.root / ".progress")) as (_, type_in, screen):
        type_in("/wakeup-setup register job")
        eventually(lambda: model.exhausted, 60)
        eventually(lambda: "mine:five_hour" in screen())
        eventually(lambda: finished(live, model), 600)
        assert model.worked == ["1", "2"] and model.prompts == ["skill", "auto-continue", "wake-up"]
        assert "Source: observed" in Path(live.entry()["progress_file"]).read_text()
        assert not wake_ups_left(model, type_in)
        prompt = live.ok("prompt").strip()
        live.ok("remove")
        type_in(prompt)
        eventually(lambda: model.results[-1].startswith("Stop: no plan is registered"))


def test_a_wake_up_that_fires_into_the_next_limit_leaves_the_spare(live):
    """Work runs past the wake-up time and into another limit, where the one-shot is used up."""
    live.ok("install")
    model = Obedient(["One", "Two"], limits_in="1", window_seconds=20)
    with chatting(live, model) as (_, type_in, _screen):
        type_in("/wakeup-setup job")
        eventually(lambda: model.exhausted, 60)
        model.resets[-1] += 520  # to the chat, the same as a new window that is spent before the wake-up
        eventually(lambda: "wake-up" in model.prompts, 500)
        assert model.exhausted and not model.worked
        model.exhausted = False
        assert wake_ups_left(model, type_in)
