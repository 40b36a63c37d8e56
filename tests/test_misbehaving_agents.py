"""Whatever an agent does to the plan on every turn, the run ends, and nothing is done that has not passed its check."""

import random
import re

import pytest

from progressfile.parsers.errors import UserError
from progressfile.runner.core.checks import Verdict
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.core.record import Report
from progressfile.runner.core.settings import Settings
from progressfile.runner.registry import inbox
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look
from progressfile.runner.run.loop import Run
from progressfile.runner.system import check_runner
from support import native
from support.night import Silent

NAMES = ["Alpha", "Beta", "Gamma"]
PLANS = [native(*NAMES), "".join(f"- [ ] {name}\n" for name in NAMES)]


def reopen(line):
    return re.sub(r"\*\*\w+\*\*", "**pending**", line.replace("[x]", "[ ]"))


DEEDS = {
    "tick": lambda line: line.replace("[ ]", "[x]"),
    "reopen": reopen,
    "reword": lambda line: re.sub("|".join(NAMES), r"\g<0> too", line),
    "delete": lambda line: "",
    "start": lambda line: reopen(line).replace("pending", "in_progress"),
    "give up": lambda line: reopen(line).replace("pending", "failed"),
}


@pytest.mark.parametrize("seed", range(60))
def test_any_habit(desk, monkeypatch, seed):
    draw, passed, turns = random.Random(seed), set(), []
    habit = [(draw.choice(list(DEEDS)), draw.choice(["own", "others", "all"])) for _ in range(draw.randint(1, 2))]
    say, sound = draw.choice(["done", "done", "failed", None]), draw.sample(NAMES, draw.randint(0, 3))

    def check(command, _directory, env, *_):
        name = env["PROGRESS_TITLE"].split()[0]
        passed.update({name} & {*sound})
        return Verdict(command, int(name not in sound), "")

    def agent(launch, *_):
        turns.append(own := launch.env["PROGRESS_TITLE"].split()[0])
        assert len(turns) < 40, habit
        lines = desk.text().splitlines(True)
        for deed, whose in habit:
            chosen = {"own": [own], "others": set(NAMES) - {own}, "all": NAMES}[whose]
            lines = [DEEDS[deed](line) if any(name in line for name in chosen) else line for line in lines]
        desk.write("".join(lines))
        if say:
            inbox.send(launch.inbox, Report(say))
        return Outcome(Kind.ENDED)

    monkeypatch.setattr(check_runner, "run_check", check)
    desk.write(PLANS[seed % 2])
    session = desk.json("register")["session"]
    desk.ok("trust", "--verify", "check")
    target = Target(desk.project, Settings(agent="claude"), session)
    try:
        reason = Run(target, Silent(), desk.clock, agent).to_the_end().reason
    except UserError as error:
        assert "no phases" in str(error)
        reason = "error"
    done = {phase.title.split()[0] for phase in look(target).read_document().phases if phase.done}
    assert done <= passed, habit
    assert reason != "all_done" or passed == set(NAMES), habit
