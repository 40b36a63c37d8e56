"""The night, simulated: the phases that `run` finishes in ten hours, beside those of a loop that retries."""

import os
import sys
import tempfile
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from statistics import mean

from bench.strategies import STRATEGIES
from bench.world import HOUR, PHASES, Scenario, Setting, World
from progressfile.parsers.agent_names import Agent
from progressfile.runner.core.checks import Approval
from progressfile.runner.core.settings import Settings
from progressfile.runner.operations import registration
from progressfile.runner.registry import run_lock
from progressfile.runner.registry.approval_file import save_approval
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look, transact
from support import FIXTURES, native

BOTH = ("claude", "codex")
SETTINGS = {
    "One subscription, short of quota": Setting(),
    "One subscription, ample quota": Setting(short_of_quota=False),
    "Three projects on one subscription": Setting(projects=3),
    "Two subscriptions": Setting(clients=BOTH),
    "Two subscriptions, two jobs": Setting(clients=BOTH, jobs=2),
    "Three jobs, short of quota": Setting(jobs=3),
    "Three jobs, ample quota": Setting(short_of_quota=False, jobs=3),
}


def _register(folder, world, with_check):
    setting = world.scenario.setting
    folder.mkdir()
    plan = folder / "PLAN.md"
    plan.write_text(native(*["work | Needs: none"] * PHASES), "utf-8")
    target = Target(folder, Settings(agent="claude", agent_list=tuple(map(Agent, setting.clients)), jobs=setting.jobs))

    def register(transaction):
        registration.bind(transaction, "job", plan)
        if with_check:
            save_approval(transaction.batch, plan, folder, Approval(every="check"))

    transact(target, register, world.now)
    return target._replace(entry_id=look(target).entry_id)


def one_night(name, scenario, scratch):
    """The world at dawn, and the number of phases that count as finished."""
    world, projects = World(scenario), range(scenario.setting.projects)
    if name == "rival":
        world.play([partial(STRATEGIES[name], world, project, None) for project in projects])
        return world, len(world.passed)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        os.environ["PROGRESS_HOME"] = f"{folder}/home"
        targets = [_register(Path(folder, str(project)), world, with_check=name == "run") for project in projects]
        actors = [partial(STRATEGIES[name], world, project, targets[project]) for project in projects]
        world.play(actors * (2 if scenario.faults and name == "run" else 1))  # a second run keeps trying to start
        plans = [look(target).read_document().phases for target in targets]
    done = {(project, number) for project in projects for number, phase in enumerate(plans[project]) if phase.done}
    if not done <= world.passed:
        world.violations.append("a phase was marked done without a check that passed")
    for plan, modelled in zip(plans, world.plans, strict=True):
        begun = [phase.status != "pending" for phase, model in zip(plan, modelled, strict=True) if model.fate != "asks"]
        if begun != sorted(begun, reverse=True):
            world.violations.append("a phase was passed over")
    return world, len(done)


def _measure(label, scratch, seed):
    tempfile.tempdir = scratch
    run_lock.PATIENCE_SECONDS = 0  # real seconds, in which nothing moves on the virtual clock
    setting = SETTINGS[label]
    scenario = Scenario(seed, setting)
    (ours, finished), (rival, rivals) = (one_night(name, scenario, scratch) for name in ("run", "rival"))
    violations = list(ours.violations)
    if seed % 4 == 0:
        violations += one_night("run", Scenario(seed, setting, faults=True), scratch)[0].violations
    if seed % 4 == 0 and setting._replace(projects=1) == Setting():
        violations += one_night("chat", Scenario(seed, setting, faults=True, mishaps=False), scratch)[0].violations
    return (finished, rivals, ours.refused, rival.refused), scenario.capacity, violations


def _plot(means):
    import matplotlib.pyplot as plt

    figure, axis = plt.subplots(figsize=(8, 4), layout="constrained")
    for column, (name, colour) in enumerate((("progress run", "#2a8a57"), ("A loop that retries", "#b3bbc6"))):
        places = [row + 0.4 * column - 0.2 for row in range(len(means))]
        bars = axis.barh(places, [values[column] for values in means.values()], 0.4, color=colour, label=name)
        axis.bar_label(bars, fmt=" %.1f")
    axis.set_yticks(range(len(means)), list(means))
    axis.spines[["top", "right"]].set_visible(False)
    axis.invert_yaxis()
    axis.legend(frameon=False)
    figure.suptitle("Simulation: phases finished in a ten-hour night (mean)")
    figure.savefig(FIXTURES.parent / "docs" / "night.png", dpi=110)


def main(nights=200):
    print(f"SIMULATION, {nights} nights each: our phases, the rival's, the ratio, and the refused requests of both")
    means, violations = {}, Counter()
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as scratch, Pool() as pool:
        for label in SETTINGS:
            results = pool.map(partial(_measure, label, scratch), range(nights), 4)
            means[label] = [mean(column) for column in zip(*(counts for counts, _, _ in results), strict=True)]
            ours, rivals, refused, rivals_refused = means[label]
            print(
                f"| {label} | {ours:.2f} | {rivals:.2f} | {ours / rivals:.2f} | {refused:.1f} | {rivals_refused:.0f} |"
            )
            violations.update(text for _, _, found in results for text in found)
            small = [counts for counts, capacity, _ in results if capacity < 2 * HOUR]
            if small and len(SETTINGS[label].clients) > 1:
                print(f"  with under two hours in a window: {sum(c[0] for c in small) / sum(c[1] for c in small):.2f}")
    print("violations, with and without injected faults:", dict(violations))
    _plot(means)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
