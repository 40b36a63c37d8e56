"""The night, simulated: phases finished in ten hours by each strategy."""

import os
import sys
import tempfile
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

from bench.strategies import STRATEGIES
from bench.world import Scenario, World
from progressfile.runner.core.settings import Settings
from progressfile.runner.operations import registration
from progressfile.runner.registry import run_lock
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look, transact
from support import FIXTURES, native

LABELS = {"ceiling": "The most that the quota allows", "run": "progress run", "chat": "progress in the chat"}
LABELS |= {"hourly": "Hourly retry", "skill": "wakeup-setup skill"}


def _register(folder, phases, world):
    folder.mkdir()
    (folder / "PLAN.md").write_text(native(*["work"] * phases), "utf-8")
    target = Target(folder, Settings(agent="claude"))
    transact(target, lambda transaction: registration.bind(transaction, "job", folder / "PLAN.md"), world.now)
    return target._replace(entry_id=look(target).entry_id)


def one_night(name, scenario, scratch):
    """The world at dawn, and the number of phases that count as finished."""
    world, real = World(scenario), name in ("run", "chat")
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        os.environ["PROGRESS_HOME"] = f"{folder}/home"
        targets = [real and _register(Path(folder, str(n)), len(plan), world) for n, plan in enumerate(scenario.plans)]
        actors = [partial(STRATEGIES[name], world, n, target) for n, target in enumerate(targets)]
        world.play(actors * (2 if scenario.faults and name == "run" else 1))  # a second run keeps trying to start
        if not real:
            return world, world.finished()
        marks = [[phase.done for phase in look(target).read_document().phases] for target in targets]
    for done, remaining in zip(marks, world.remaining, strict=True):
        if done != sorted(done, reverse=True) or any(left > 0 for left in remaining[: sum(done)]):
            world.violations.append("a phase was skipped, or marked done unfinished")
    return world, sum(map(sum, marks))


def _measure(seed, scratch):
    tempfile.tempdir = scratch
    run_lock.PATIENCE_SECONDS = 0  # real seconds, in which nothing moves on the virtual clock
    plain = {name: one_night(name, Scenario(seed), scratch) for name in STRATEGIES}
    faulty = {name: one_night(name, Scenario(seed, faults=True), scratch) for name in ("run", "chat")}
    violations = [
        (name, text) for nights in (plain, faulty) for name, (w, _) in nights.items() for text in w.violations
    ]
    return {name: (count, world.refused) for name, (world, count) in plain.items()}, violations


def _plot(means):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 2.8), sharey=True, sharex=True, layout="constrained")
    for axis, (title, values) in zip(axes, means.items(), strict=True):
        colours = ["#2a8a57" if name in ("run", "chat") else "#b3bbc6" for name in values]
        axis.bar_label(axis.barh([LABELS[name] for name in values], list(values.values()), color=colours), fmt=" %.1f")
        axis.set_title(title, fontsize=10)
        axis.spines[["top", "right"]].set_visible(False)
        axis.margins(x=0.12)
    axes[0].invert_yaxis()
    figure.suptitle("Simulation: phases finished in a ten-hour night (mean)")
    figure.savefig(FIXTURES.parent / "docs" / "night.png", dpi=110)


def main(nights=1000):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as scratch, Pool() as pool:
        results = pool.map(partial(_measure, scratch=scratch), range(nights), 5)
    means = {}
    for title, part in (("One project", results[::2]), ("Three projects", results[1::2]), ("All", results)):
        means[title] = {name: sum(counts[name][0] for counts, _ in part) / len(part) for name in STRATEGIES}
    print(f"SIMULATION, {nights} nights: phases with one project, with three, share of the ceiling, refused requests")
    for name, label in LABELS.items():
        one, three, both = (values[name] for values in means.values())
        refused = sum(counts[name][1] for counts, _ in results) / nights
        share, times = (both / means["All"][other] for other in ("ceiling", "skill"))
        print(f"| {label} | {one:.1f} | {three:.1f} | {share:.1%} | {times:.1f} x | {refused:.1f} |")
    print("violations, with and without injected faults:", dict(Counter(v for _, found in results for v in found)))
    del means["All"]
    _plot(means)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
