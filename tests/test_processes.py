"""Runs in processes of their own: signals, kills, detaching and `tick`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support import FIXTURES, PROGRESS, native
from support.desk import eventually, is_running, lines_of
from support.night import AGENT, QUICK_DONE, limit

# One child leaves the group and is orphaned; one ignores being asked to end.
SLEEPERS = ["sh", "(setsid sleep 300 & echo $! >> ../pids); (trap '' TERM; exec sleep 300) & echo $! >> ../pids"]


def record(desk):
    return json.loads(next(desk.home.glob("state/plans/*/record.json")).read_text())


def kill_run(desk):
    pid = record(desk)["run_pid"]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_running(pid))


def bare_tick(desk):
    command = [*PROGRESS, "tick", "--home", desk.home]
    return subprocess.Popen(command, env={}, cwd="/", stdout=subprocess.PIPE, text=True)


@pytest.fixture
def waiting(live, live_night):
    """A detached run that is waiting out a limit."""
    live.write(native("a"))
    live_night.script(limit(time.time() + 3600), [QUICK_DONE])
    assert "has started" in live.ok("run", live.plan, "--detach", "--agent-cmd", AGENT, "--notify", "cat >> ../notices")
    assert live.json("status")["run_alive"]
    eventually(lambda: live.events("waiting"))
    return live


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_whole_tree_and_leaves_the_phase_resumable(live, live_night, number):
    live.start("a")
    live_night.script([["sh", "progress note half"], SLEEPERS, ["sleep", 300]], [QUICK_DONE])
    run = live.spawn("run", "--agent-cmd", AGENT)
    eventually(lambda: len(lines_of(live.root / "pids")) == 2)
    assert "already working" in live_night.run().err
    run.send_signal(number)
    assert "Carry on with: progress run" in run.communicate(timeout=20)[0] and run.returncode == 128 + number
    assert not any(map(is_running, [live_night.calls[0]["pid"], *map(int, lines_of(live.root / "pids"))]))
    assert live_night.run().code == 0 and "half" in live_night.calls[1]["brief"]
    assert [event["number"] for event in live.events("attempt")] == [1, 1]


def test_ctrl_c_in_a_wait_and_the_same_wake_up_time_afterwards(live, live_night):
    live.start("a")
    live_night.script(limit(time.time() + 3600))
    wakes = []
    for starts, number, code in ((1, signal.SIGKILL, -9), (2, signal.SIGINT, 130)):
        run = live.spawn("run", "--agent-cmd", AGENT)
        eventually(lambda: live.events("waiting") and len(live.events("run_started")) == starts)  # noqa: B023
        wakes.append(live.entry()["next_wake_at"])
        run.send_signal(number)
        run.communicate(timeout=20)
        assert run.returncode == code
    assert wakes[0] == wakes[1] and len(live_night.calls) == 1


def test_after_a_sigkill_the_survivor_is_ended_and_its_tick_is_checked(live, live_night):
    live.start("a")
    tick = ["sh", r"sed -i 's/\[ \]/[x]/' PROGRESS.md; touch ../ticked"]
    live_night.script([], [tick, ["sleep", 300]], [["sh", "touch made"], QUICK_DONE])
    run = live.spawn("run", "--agent-cmd", AGENT, "--verify", "test -e made")
    eventually((live.root / "ticked").exists)
    run.kill()
    run.communicate()
    survivor = live_night.calls[1]["pid"]
    assert is_running(survivor) and live.json("next")["reason"] == "busy"
    assert live_night.run().code == 0 and not is_running(survivor)
    assert [event["number"] for event in live.events("attempt")] == [1, 2, 3]


def test_a_pid_that_now_belongs_to_someone_else_is_left_alone(live, live_night):
    live.start("a")
    live_night.script([QUICK_DONE])
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as stranger:
        started = psutil.Process(stranger.pid).create_time() - 60
        attempt = {"id": "1", "stage": "working", "pid": stranger.pid, "started": started}
        path = next(live.home.glob("state/plans/*/record.json"))
        path.write_text(json.dumps(record(live) | {"run_pid": 1, "phases": {"#1": {"attempt": attempt}}}))
        code, alive = live_night.run().code, is_running(stranger.pid)
        stranger.kill()
    assert code == 0 and alive


def test_pause_ends_a_working_agent_and_resume_starts_the_run_again(live, live_night):
    live.start("a")
    live_night.script([["sleep", 300]], [QUICK_DONE])
    live.ok("run", "--detach", "--agent-cmd", AGENT)
    eventually(lambda: live_night.calls)
    live.ok("pause")
    eventually(lambda: not live.json("status")["run_alive"])
    assert not is_running(live_night.calls[0]["pid"]) and bare_tick(live).communicate()[0] == ""
    live.ok("resume")
    eventually(lambda: live.entry()["status"] == "done")


def test_ticks_at_the_same_moment_restart_one_run(waiting, live_night):
    assert bare_tick(waiting).communicate()[0] == ""
    kill_run(waiting)
    assert "run not alive" in " ".join(waiting.ok("status").split())
    assert "".join(tick.communicate()[0] for tick in [bare_tick(waiting) for _ in range(4)]).count("restarted") == 1
    waiting.ok("window", "clear")
    eventually(lambda: lines_of(waiting.root / "notices"))
    assert lines_of(waiting.root / "notices") == ["project-task is finished: all 1 phase done."]
    assert live_night.calls[1]["env"]["PATH"] == live_night.calls[0]["env"]["PATH"]


@pytest.mark.parametrize(("number", "restarted"), [(signal.SIGTERM, True), (signal.SIGINT, False)])
def test_tick_restarts_after_a_shutdown_but_not_after_a_person(waiting, number, restarted):
    os.kill(record(waiting)["run_pid"], number)
    eventually(lambda: not waiting.json("status")["run_alive"])
    assert bool(waiting.json("tick")["runs"]) == restarted


def test_tick_leaves_a_plan_that_a_chat_has_taken_over(waiting):
    assert "a run is working" in waiting.error("register")
    kill_run(waiting)
    waiting.ok("window", "clear")
    waiting.ok("next")
    assert waiting.json("tick")["runs"] == {}


def test_a_run_that_keeps_dying_is_paused(waiting):
    for _ in range(6):
        kill_run(waiting)
        waiting.ok("tick")
    assert waiting.entry()["reason"] == "dying" and "died 6 times" in lines_of(waiting.root / "notices")[0]


def test_the_demo_runs_to_its_end(live):
    done = subprocess.run([sys.executable, FIXTURES / "demo/demo.py"], capture_output=True, text=True)
    assert done.returncode == 0 and "met a usage limit" in done.stdout and "refused by its check" in done.stdout


def test_notes_are_saved_at_once_and_pause_ends_a_killed_runs_agent(live, live_night):
    live.start("a")
    live_night.script([["sh", "progress note half"], ["sleep", 300]])
    live.ok("run", "--detach", "--agent-cmd", AGENT)
    eventually(lambda: live.events("note"))
    kill_run(live)
    live.ok("pause")
    eventually(lambda: not is_running(live_night.calls[0]["pid"]))
    shutil.rmtree(live_night.calls[0]["env"]["PROGRESS_REPORTS"])  # as a reboot would
    assert live.json("show")["phases"][0]["notes"] == "half"


def test_pause_gives_a_check_up_and_the_next_run_does_it_again(live, live_night):
    live.start("a")
    live_night.script([["sh", "touch slow"], QUICK_DONE])
    run = live.spawn("run", "--agent-cmd", AGENT, "--verify", "if rm slow; then touch checking; sleep 300; fi")
    eventually((live.project / "checking").exists)
    live.ok("pause")
    run.communicate(timeout=20)
    assert run.returncode == 3 and live.statuses() == ["in_progress"]
    assert live_night.run().code == 0 and len(live_night.calls) == 1
