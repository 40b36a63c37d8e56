"""Whatever an agent does to the plan on every turn, the run ends, and nothing is done that has not passed its check."""

import random
import re

import pytest

from progressfile.parsers.errors import UserError
from progressfile.runner.core.endings import Kind, Outcome
from progressfile.runner.job import Target, look
from progressfile.runner.registry import inbox as reports
from progressfile.runner.run.loop import Driver
from progressfile.runner.run.options import Options
from progressfile.runner.system.check_runner import Verdict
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

    def check(_driver, command, _directory, env):
        name = env["PROGRESS_TITLE"].split()[0]
        passed.update({name} & {*sound})
        return Verdict(command, int(name not in sound), "")

    def agent(attempt, *_):
        turns.append(own := attempt.env["PROGRESS_TITLE"].split()[0])
        assert len(turns) < 40, habit
        lines = desk.text().splitlines(True)
        for deed, whose in habit:
            chosen = {"own": [own], "others": set(NAMES) - {own}, "all": NAMES}[whose]
            lines = [DEEDS[deed](line) if any(name in line for name in chosen) else line for line in lines]
        desk.write("".join(lines))
        if say:
            reports.send(attempt.adapter.request.reports, {"say": say})
        return Outcome(Kind.ENDED)

    monkeypatch.setattr(Driver, "_check", check)
    desk.write(PLANS[seed % 2])
    session = desk.json("register")["session"]
    desk.ok("trust", "--verify", "check")
    try:
        stop = Driver(Target(desk.project, session), Options(), Silent(), desk.clock, agent).run()
    except UserError as error:
        assert "no phases" in str(error)
    else:
        assert {p.title.split()[0] for p in look(Target(desk.project)).plan.phases if p.done} <= passed, habit
        assert stop["reason"] != "all_done" or passed == set(NAMES), habit
