import errno
import itertools
import json
import os

import pytest

from bench import crashes, night, tree_crashes
from bench.world import Scenario, Setting
from progressfile.runner.registry import atomic_write, run_lock
from support.desk import call


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EIO])
@pytest.mark.parametrize("step", ["open", "chmod", "fsync", "replace"])
def test_each_step_of_the_write_path_may_fail(desk, monkeypatch, step, number):
    desk.start("a", "b", "c")
    real = getattr(os, step)
    for nth in itertools.count():
        desk.ok("retry", 1)
        desk.ok("retry", 2)
        desk.ok("next")
        calls = itertools.count()

        def failing(*args, nth=nth, calls=calls, **options):
            if next(calls) == nth:
                raise OSError(number, os.strerror(number))
            return real(*args, **options)

        with monkeypatch.context() as patch:
            patch.setattr(os, step, failing)
            result = call("done", 1, "--next")
        if next(calls) <= nth:
            break
        assert result.code == 1 and os.strerror(number) in result.err
        assert desk.statuses() in (["in_progress", "pending", "pending"], ["done", "in_progress", "pending"])
        assert all(json.loads(path.read_text()) for path in desk.home.rglob("*.json"))
        assert not list(desk.root.rglob("*.tmp")) and desk.json("done", 1, "--next")["phase"]["id"] == "2"
    assert nth >= 3


def test_an_editors_save_between_our_read_and_our_write_is_kept(desk, monkeypatch):
    desk.start("a", "b")
    stage, saves = atomic_write._stage, [("Phase 2: b", "Phase 2: edited")]

    def stage_while_an_editor_saves(*args):
        stage(*args)
        if saves:
            desk.edit(*saves.pop())

    monkeypatch.setattr(atomic_write, "_stage", stage_while_an_editor_saves)
    assert desk.json("done", 1, "--next")["phase"]["title"] == "edited"
    assert desk.statuses() == ["done", "in_progress"] and len(desk.events("done")) == 1


def test_processes_killed_at_random_moments(live):
    crashes.kills(live, 25)
    assert live.json("next")["phase"]["id"] == "1"


def test_racing_updates_are_all_kept(live):
    assert crashes.racing_updates(live, 16, 5) == 80


@pytest.mark.parametrize(
    ("strategy", "setting"),
    [
        ("chat", Setting()),
        ("chat", Setting(projects=3)),
        ("run", Setting(projects=3)),
        ("run", Setting(clients=night.BOTH)),
        ("run", Setting(clients=night.BOTH, jobs=3)),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_simulated_night_with_faults(live, monkeypatch, strategy, setting, seed):
    monkeypatch.setenv("PROGRESS_HOME", "set by the simulation")
    monkeypatch.setattr(run_lock, "PATIENCE_SECONDS", 0)
    scenario = Scenario(seed, setting, faults=True, mishaps=strategy == "run")
    world, finished = night.one_night(strategy, scenario, live.root)
    assert world.violations == [] and finished > 0


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize(("seed", "jobs"), [(0, 1), (1, 1), (2, 1), (3, 3), (4, 3)])
def test_a_run_that_is_stopped_anywhere_loses_nothing_and_commits_nothing_twice(live, seed, jobs, fault):
    tree_crashes.night(live, seed, fault, jobs)
    assert live.statuses() == ["done", "failed", "done"]
