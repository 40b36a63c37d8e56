"""`step` and `reconcile` under any mix of edits, limits and restarts. No disk and no process is involved.

Each line of the plan ends in a comment with a number of its own. The parser passes over it, so the test knows which
phase is which while the machine has to work that out.
"""

import json
import re
from datetime import UTC, datetime, timedelta

import msgspec
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from progressfile.parsers.plan.edits import rewrite
from progressfile.parsers.plan.model import Status
from progressfile.parsers.plan.parse import parse_plan
from progressfile.runner.core import events
from progressfile.runner.core.checks import Approval, Approvals, Verdict
from progressfile.runner.core.effects import Commit, Inspect, Log, RunChecks, SetAside, Stop, Wait, Work
from progressfile.runner.core.endings import AgentResult, Kind, Outcome
from progressfile.runner.core.machine import step
from progressfile.runner.core.quota import FIVE_HOUR, spent
from progressfile.runner.core.record import Record, Report, Stage
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.state import Caller, State

MOST_PHASES = 400
EDITS = ("insert", "renumber", "reword", "swap", "tick", "untick", "untick all", "delete")
edits = st.tuples(st.sampled_from(EDITS), st.integers(0, 7))
habits = st.lists(edits, max_size=2)
claims = st.sampled_from(["done", "done", "done", "failed", ""])


def token_of(line):
    return int(re.search(r"<!-- (\d+) -->", line)[1])


def unticked(line):
    return re.sub(r" \| Status: \*\*\w+\*\*", "", line.replace("[x]", "[ ]"))


class Night(RuleBasedStateMachine):
    @initialize(
        size=st.integers(1, 4), numbered=st.booleans(), own_checks=st.booleans(), commit=st.booleans(), habit=habits
    )
    def begin(self, size, numbered, own_checks, commit, habit):
        self.last_habit = habit
        self.numbered = numbered
        self.own_checks = own_checks
        self.made = 0
        self.lines = [self.new_line() for _ in range(size)]
        self.now = datetime(2026, 5, 18, tzinfo=UTC)
        self.state = State(
            caller=Caller(worker="run", entry_id="entry", is_run=True, run_is_alive=True),
            given=Settings(agent="agent", attempts=2, commit=commit),
            entry={"cwd": "", "task_name": "job", "progress_file": "plan", "status": "active"},
        )
        self.task = None  # the effect that is being performed
        self.working_on = None  # the phase of the latest agent
        self.claimed = set()  # its own agent has said that it is done
        self.earned = set()  # and then it has passed its checks
        self.by_owner = set()  # ticked while no agent worked
        self.owed = set()  # open when an agent deleted it
        self.seen = set()
        self.deleted_unseen = False
        self.advance()

    def new_line(self):
        self.made += 1
        number = self.made
        topic = "".join(chr(0x4E00 + 3 * number + offset) for offset in range(3))  # like no other title
        label = f"Phase {number}: " if self.numbered else ""
        check = f" | Verify: `check {number}`" if self.own_checks else ""
        return f"- [ ] {label}{topic} <!-- {number} -->{check}"

    # What a transaction does, in memory

    def apply(self, event):
        before = self.fingerprint()
        state, effects = step(self.state, event, self.now)
        assert self.fingerprint() == before, "step has changed the state that it was given"
        self.state = state
        return [effect for effect in effects if not isinstance(effect, Log)]

    def fingerprint(self):
        state = self.state
        return repr([state.entry, state.record, state.window, state.backoffs, state.unwritten])

    def read_plan(self):
        # The owner has approved every check that a phase may bring, for whichever plan this is.
        commands = {f"any {number}": f"check {number}" for number in range(MOST_PHASES)}
        self.apply(events.PlanRead(parse_plan("\n".join(self.lines))))
        self.state.approvals = Approvals(Approval(commands, every="shared"))
        self.seen = set(map(token_of, self.lines))
        self.deleted_unseen = False
        for identity, attempt in self.state.record.attempts().items():
            if attempt.stage is Stage.ENDED:
                self.apply(events.AttemptRead(identity))

    def write_plan(self):
        changes = {self.state.phase(identity): change for identity, change in self.state.unwritten.items()}
        plan = rewrite(self.state.plan, changes)
        self.apply(events.PlanRead(plan, events.Author.US))
        self.lines = plan.source.text.split("\n")

    def advance(self, event=None):
        self.read_plan()
        effects = self.apply(event) if event else []
        (self.task,) = effects or self.apply(events.Settle()) or self.apply(events.Next(claim=True))
        if isinstance(self.task, Inspect):
            self.write_plan()
            self.advance(events.Inspected(self.task.phase))
            return
        if isinstance(self.task, Work | RunChecks):
            self.working_on = token_of(self.lines[self.state.phase(self.task.phase).row])
        if isinstance(self.task, Work):  # no agent starts on the wreckage of a failed phase
            assert not [phase for phase in self.state.having(Status.FAILED) if self.state.of_phase(phase).open_change]
        self.write_plan()
        self.hold_the_plan_to_account()

    def agent_may_have_edited(self):
        return isinstance(self.task, Work)

    # What can happen

    @rule(edit=edits)
    def edit(self, edit):
        kind, number = edit
        at = number % len(self.lines)
        line = self.lines[at]
        token = token_of(line)
        if kind == "insert" and (self.own_checks or not self.deleted_unseen):
            # Without a check to tell them apart, a phase in a deleted one's place is by definition its rewording.
            self.lines.insert(number % (len(self.lines) + 1), self.new_line())
        elif kind == "renumber":
            self.lines = [re.sub(r"Phase \d+", f"Phase {n}", text) for n, text in enumerate(self.lines, 1)]
        elif kind == "reword":
            self.lines[at] = line.replace(" <!--", f" more{number} <!--")
        elif kind == "swap":
            self.lines[at], self.lines[at - 1] = self.lines[at - 1], line
        elif kind == "tick" and "[ ]" in line:
            self.lines[at] = line.replace("[ ]", "[x]")
            self.note_tick(token)
        elif kind == "untick":
            self.lines[at] = unticked(line)
        elif kind == "untick all":
            self.lines = list(map(unticked, self.lines))
        elif kind == "delete" and len(self.lines) > 1 and (self.own_checks or not self.inserted_unseen()):
            self.note_deletion(token)
            del self.lines[at]

    def inserted_unseen(self):
        return not self.seen >= set(map(token_of, self.lines))

    def note_tick(self, token):
        holds_claim = self.status_of(token) is Status.IN_PROGRESS
        if holds_claim:
            self.claimed.add(token)
        elif not self.agent_may_have_edited():
            self.by_owner.add(token)

    def note_deletion(self, token):
        self.deleted_unseen = True
        if self.agent_may_have_edited() and self.status_of(token) not in (Status.DONE, None):
            self.owed.add(token)

    def status_of(self, token):
        """As the machine last saw it."""
        rows = self.state.plan.source.rows
        phases = [phase for phase in self.state.plan.phases if token_of(rows[phase.row]) == token]
        return self.state.status(phases[0]) if phases else None

    @precondition(lambda self: isinstance(self.task, Work))
    @rule(says=claims, kind=st.sampled_from([Kind.ENDED, Kind.ENDED, Kind.TIMEOUT, Kind.LIMIT, Kind.OUTAGE]))
    def agent_ends(self, says, kind):
        if says == "done":
            self.claimed.add(self.working_on)
        limits = {FIVE_HOUR: spent(self.now + timedelta(hours=1))} if kind is Kind.LIMIT else {}
        self.apply(events.AgentHeard(self.task.phase, (Report(says),)))
        self.apply(events.AgentEnded(self.task.phase, AgentResult(Outcome(kind), limits=limits)))
        self.advance()

    @precondition(lambda self: isinstance(self.task, RunChecks))
    @rule(passes=st.booleans())
    def checks_end(self, passes):
        own = [f"check {self.working_on}"] if self.own_checks else []
        assert list(self.task.commands) == [*own, "shared"]
        assert self.working_on in self.claimed
        if passes:
            self.earned.add(self.working_on)
        verdicts = tuple(Verdict(command, 0 if passes else 1) for command in self.task.commands)
        self.advance(events.Checked(self.task, verdicts))

    @precondition(lambda self: isinstance(self.task, Commit | SetAside))
    @rule(hook=st.sampled_from(["passes", "rewrites", "refuses"]))
    def git_ends(self, hook):
        phase = self.task.phase
        if isinstance(self.task, SetAside):
            assert self.state.of(phase).status is not Status.DONE
            self.advance(events.WasSetAside(phase, ("file",), {}))
        elif hook == "passes":
            self.advance(events.Committed(phase, "commit"))
        else:
            self.advance(events.CommitRefused(phase, "no", may_pass_now=hook == "rewrites"))

    @precondition(lambda self: isinstance(self.task, Wait))
    @rule()
    def wait_ends(self):
        self.now = self.task.until
        self.advance()

    @precondition(lambda self: not isinstance(self.task, Stop))
    @rule()
    def killed_and_restarted(self):
        stored = json.dumps(msgspec.to_builtins(self.state.record))
        self.state.record = msgspec.convert(json.loads(stored), Record)
        self.state.identified = None
        self.apply(events.RunStarted(pid=1, survivors=0))
        self.advance()

    @precondition(lambda self: isinstance(self.task, Stop))
    @rule()
    def owner_resumes(self):
        if self.state.entry.get("reason") == "lost":
            self.owed.clear()
        self.apply(events.Resume())
        self.advance()

    # What must hold

    def hold_the_plan_to_account(self):
        """After each of our writes, a tick in the file is earned, the owner's, or about to be checked."""
        ticked = {token_of(line) for line in self.lines if "[x]" in line}
        being_checked = {self.working_on} if isinstance(self.task, RunChecks) else set()
        awaiting_check = {
            token_of(self.lines[self.state.phase(identity).row])
            for identity, attempt in self.state.record.attempts().items()
            if attempt.stage in (Stage.CHECKING, Stage.LANDING) and self.state.phase(identity)
        }
        assert ticked <= self.earned | self.by_owner | being_checked | awaiting_check
        if isinstance(self.task, Stop) and self.task.reason == "all_done":
            assert set(map(token_of, self.lines)) == ticked - awaiting_check
            assert not self.owed

    @invariant()
    def no_phase_is_done_without_its_own_attempt_and_checks(self):
        rows = self.state.plan.source.rows
        done = {token_of(rows[phase.row]) for phase in self.state.having(Status.DONE)}
        assert done <= self.earned | self.by_owner

    @rule(habit=habits, says=claims, passes=st.booleans())
    def every_run_ends(self, habit, says, passes):
        """From here on, every agent does the same things."""
        for _ in range(MOST_PHASES):
            if isinstance(self.task, Stop):
                return
            if isinstance(self.task, Work):
                for edit in habit if self.made < MOST_PHASES - 2 else ():
                    self.edit(edit)
                self.agent_ends(says, Kind.ENDED)
            elif isinstance(self.task, RunChecks):
                self.checks_end(passes)
            elif isinstance(self.task, Commit | SetAside):
                self.git_ends("passes" if passes else "rewrites")
            else:
                self.wait_ends()
            self.no_phase_is_done_without_its_own_attempt_and_checks()
        raise AssertionError("the run does not end")

    def teardown(self):
        if hasattr(self, "state"):
            if isinstance(self.task, Stop):
                self.owner_resumes()
            self.every_run_ends(self.last_habit, "done", True)


TestNight = Night.TestCase
TestNight.settings = settings(max_examples=200, stateful_step_count=30)
