"""The interactive Claude Code in tmux, with a model that does what our answers say. These take minutes."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from support.clients import END, client_environment, sandbox_settings, scripted, shell
from support.desk import end_processes_of, eventually, lines_of
from support.mock_api import MockApi, usage_limit
from support.obedient import Obedient

pytestmark = pytest.mark.clients


@contextmanager
def chatting(live, model):
    with MockApi(model) as api:
        env = api.env = client_environment(live.root, live.project, api.server_port)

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


def test_in_the_sandbox_without_hooks_our_own_wake_up_carries_on(live):
    live.home.mkdir()
    own = {"statusLine": {"type": "command", "command": "grep -o five_hour | sed 's/^/mine:/' # a comment"}}
    (live.home / "settings.json").write_text(json.dumps(sandbox_settings() | own))
    live.ok("install")
    model = Obedient(["One", "Two"], limits_in="2", window_seconds=30, heeds_auto_continue=False)
    with chatting(live, model) as (_, type_in, screen):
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


TICK_LATER = """
import sys
from datetime import timedelta
from progressfile.runner.run.restart import tick
from progressfile.runner.system.clock import utc_now
print(tick(utc_now() + timedelta(minutes=int(sys.argv[1]))))
"""


@contextmanager
def watched_chat(live, *replies):
    """A chat that has taken up a plan with take-over on, and a `tick` that runs some minutes from now."""
    (live.project / "PROGRESS.md").write_text("- [ ] One\n- [ ] Two\n")
    live.ok("install", "--hooks")
    live.ok("window", "set", "10m")
    (live.home / "progress/config.toml").write_text("take-over = true\nnotify = 'cat >> ~/notices'\n")
    in_chat = scripted(shell("claude", "progress register job"), shell("claude", "progress next"), *replies)

    def model(request):
        blocks = list(request.blocks())
        if not any("=== Your phase ===" in text for _, text in blocks):
            return in_chat(request)
        return END if any(kind == "result" for kind, _ in blocks) else shell("claude", "progress done")

    model.prompts = model.results = ()
    with chatting(live, model) as (api, type_in, screen):

        def tick_in(minutes):
            command = [sys.executable, "-c", TICK_LATER, str(minutes)]
            return subprocess.run(command, env=api.env, cwd=live.root, capture_output=True, text=True).stdout

        type_in("/wakeup-setup job")
        eventually(lambda: len(api.requests) >= 3, 60)
        yield tick_in, screen


def test_a_busy_chat_is_left_alone_and_a_killed_one_is_carried_on(live):
    long_phase = shell("claude", "tail -f /dev/null")
    with watched_chat(live, long_phase) as (tick_in, _):
        assert (tick_in(30), live.entry().get("mode")) == ("{}\n", None)
        chat = psutil.Process(live.entry()["chat_pid"])
        assert chat.environ()["HOME"] == str(live.root)
        chat.kill()
        eventually(lambda: not psutil.pid_exists(chat.pid))
        assert "a run carries it on" in tick_in(30)
        eventually(lambda: live.entry()["status"] == "done", 90)


def test_a_chat_that_the_weekly_limit_holds_brings_one_notice(live):
    reset = time.time() + 3.5 * 86400
    weekly = usage_limit(time.time() + 600)
    claims = {"representative-claim": "seven_day", "reset": int(reset), "5h-status": "allowed", "5h-utilization": 0.5}
    claims |= {"7d-status": "rejected", "7d-utilization": 1.0, "7d-reset": int(reset)}
    weekly["headers"] |= {f"anthropic-ratelimit-unified-{name}": value for name, value in claims.items()}
    with watched_chat(live, weekly) as (tick_in, screen):
        eventually(lambda: "weekly limit" in screen())  # under load, the client does not always open its dialog
        eventually(lambda: "weekly limit" in live.ok("window"))
        notices = [tick_in(minutes) for minutes in (1, 90, 200)]
        assert "a dialog there holds its wake-ups" in notices[0] and notices[1:] == ["{}\n"] * 2
        assert len(lines_of(live.root / "notices")) == 1 and not live.entry().get("mode")
