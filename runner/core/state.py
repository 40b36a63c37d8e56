"""All that one step of the machine knows."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.edits import Change, join_notes
from progressfile.parsers.plan.model import CLOSED, WORK_STATES, Phase, Plan, Status, leaves
from progressfile.runner.core.checks import Approvals, is_command
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.quota import Account, Window
from progressfile.runner.core.record import Backoff, PhaseState, Record
from progressfile.runner.core.settings import Settings

_UNTOUCHED = PhaseState()


class Caller(Struct, frozen=True, kw_only=True):
    worker: str
    entry_id: str = ""  # empty under --file, where the entry is only a stand-in
    registered: bool = True  # false for a run whose entry has been removed or replaced
    is_run: bool = False
    chat: str = ""
    chat_pid: int = 0
    wake_prompt: str = ""
    woken: bool = False  # the call comes from a wake-up
    run_is_alive: bool = False
    shut_out: bool = False  # a run owns the plan, and the caller is not that run


class Identified(NamedTuple):
    """The plan as it was just read, with the identity of each phase."""

    plan: Plan
    identities: dict[Phase, str]
    phases: dict[str, Phase]


class State(Struct, kw_only=True):
    caller: Caller
    given: Settings  # by this call or run; see `settings`
    entry: Entry
    record: Record = field(default_factory=Record)
    window: Window = field(default_factory=dict)
    backoffs: dict[str, Backoff] = field(default_factory=dict)  # by agent
    approvals: Approvals = field(default_factory=Approvals)
    identified: Identified | None = None  # None until the plan has been read
    tree_is_astray: bool = False  # git is not where the run left it, so no file may be touched
    # What has yet to be written into the plan:
    unwritten: dict[str, Change] = field(default_factory=dict)
    wake_lines: tuple[str, ...] = ()

    def copy(self) -> "State":
        """A copy that can be changed. What it shares with the original is never changed in place."""
        record = replace(self.record, phases=dict(self.record.phases))
        return replace(self, entry=self.entry.copy(), record=record, unwritten=dict(self.unwritten))

    @property
    def settings(self) -> Settings:
        return self.given.over(self.entry)

    @property
    def account(self) -> Account:
        """That of the caller's first agent. A chat has no other."""
        return self.account_of(self.given.agents[0])

    def account_of(self, agent: Agent) -> Account:
        return self.given.for_agent(agent).account(is_run=self.caller.is_run)

    @property
    def has_jobs(self) -> bool:
        return self.caller.is_run and self.given.jobs > 1

    @property
    def plan(self) -> Plan:
        assert self.identified
        return self.identified.plan

    def identity(self, phase: Phase) -> str:
        assert self.identified
        return self.identified.identities[phase]

    def phase(self, identity: str) -> Phase | None:
        """The phase in the plan as it was just read, if it is there."""
        return self.identified.phases.get(identity) if self.identified else None

    def seen_as(self, identity: str) -> tuple[str, str]:
        """A phase's last known id and title, whether or not the plan has been read."""
        record = self.record
        own_reading = record.readings.get(self.settings.reading, {})
        for known in (own_reading, record.gone, record.unplaced, *record.readings.values()):
            if seen := known.get(identity):
                return seen.id, seen.title
        return "", ""

    def of(self, identity: str) -> PhaseState:
        return self.record.phases.get(identity, _UNTOUCHED)

    def of_phase(self, phase: Phase) -> PhaseState:
        return self.of(self.identity(phase))

    def status(self, phase: Phase) -> Status:
        """Unlike the phase's mark, this is not `done` for a tick that still has to be checked."""
        return self.of_phase(phase).status

    def statuses(self) -> list[Status]:
        """Those of all the phases, in the plan's order."""
        assert self.identified
        identities = self.identified.identities
        states = self.record.phases
        return [states.get(identities[phase], _UNTOUCHED).status for phase in self.plan.phases]

    def having(self, *wanted: Status) -> list[Phase]:
        pairs = zip(self.plan.phases, self.statuses(), strict=True)
        return [phase for phase, status in pairs if status in wanted]

    def unfinished(self) -> list[Phase]:
        return self.having(Status.PENDING, Status.IN_PROGRESS, Status.FAILED)

    def waiting(self) -> list[str]:
        """The identities of the phases that wait for an answer. It needs no plan."""
        present = self.record.readings.get(self.settings.reading, {})
        return [identity for identity, phase in self.record.phases.items() if phase.question and identity in present]

    def counts(self) -> dict[str, int]:
        counted = Counter(self.statuses())
        return {status.value: counted[status] for status in WORK_STATES}

    def all_done(self) -> bool:
        return set(self.statuses()) <= set(CLOSED)

    def notes(self, phase: Phase) -> str:
        identity = self.identity(phase)
        stored = join_notes(self.of(identity).notes, phase.notes)
        return join_notes(stored, self.unwritten.get(identity, Change()).note)

    def checks(self, phase: Phase) -> list[str]:
        """The commands that the phase must pass. Raises Unapproved."""
        is_last = False
        if self.approvals.at_end:
            unfinished = self.unfinished()
            is_last = unfinished in ([], [phase])
        commands = self.approvals.commands_for(self.identity(phase), phase, is_last=is_last)
        return list(dict.fromkeys(commands + self._checks_of_groups(phase)))

    def _checks_of_groups(self, phase: Phase) -> list[str]:
        """A phase that has been split into a group keeps its approved check, which its last member must pass."""
        commands = []
        group = phase.group
        while group and all(leaf is phase or self.status(leaf) in CLOSED for leaf in leaves(group)):
            commands.append(self.approvals.in_force.commands.get(self.identity(group), ""))
            group = group.group
        return list(filter(is_command, commands))

    def unapproved(self) -> dict[Phase, str]:
        """The unfinished phases that have a check which nobody has approved here, with its command."""
        found = {}
        for phase in self.unfinished():
            if command := self.approvals.unapproved_command(self.identity(phase), phase):
                found[phase] = command
        return found
