"""A plan's record: what decisions need, and the plan's file has no place for."""

from enum import StrEnum

from msgspec import Struct, field

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.model import Status
from progressfile.runner.core.endings import Kind


class Seen(Struct, frozen=True, array_like=True, gc=False):
    """A phase as the file showed it."""

    id: str
    title: str
    verify: str = ""
    mark: Status | None = Status.PENDING  # None if we cannot tell, as with a word that is no status
    follows: bool = False  # it is a group, whose mark only follows those of its members


class Stage(StrEnum):
    """How far an attempt has come. It is on disk before the work of that stage begins."""

    WORKING = "working"
    ENDED = "ended"  # the agent is gone, but we have not yet read what it did
    MERGING = "merging"  # its agent has said done in a job, and its change is to come into the run's tree
    INSPECTING = "inspecting"  # its change is being searched for concerns
    CHECKING = "checking"
    REVIEWING = "reviewing"
    LANDING = "landing"  # its checks have passed, and its change is being committed


ASK = "ask"
LAST_REPORTS = (Status.DONE, Status.FAILED, ASK)  # each ends the agent's turn


class Report(Struct, frozen=True, omit_defaults=True):
    """One thing that a run's agent has told us with a phase command."""

    say: str = ""  # note, add, done, failed or ask
    text: str = ""
    phase: str = ""  # an id; empty for the agent's own phase
    title: str = ""  # of that phase, in case the agent renumbers the plan afterwards
    after: str = ""
    needs: str = ""
    body: str = ""
    subject: str = ""  # for the commit


class Review(Struct, frozen=True):
    """A reviewer's answer."""

    approved: bool
    findings: tuple[str, ...]


class Attempt(Struct, frozen=True, omit_defaults=True):
    """One agent's go at a phase. A tick made by hand gets one too, to hold it until it is checked."""

    id: str  # marks its processes
    stage: Stage
    client: str = field(default="", name="agent")  # empty for a tick made by hand
    model: str = ""
    is_command: bool = False  # it is an --agent-cmd, and `client` only says whose quota it spends
    job: int = 0  # from 1; 0 if it works in the run's own tree
    reading: str = ""  # empty in a worktree, whose agent has only a copy of the plan
    inbox: str = ""
    pid: int = 0
    started: float = 0  # with the pid, this tells its process from a later one
    reports: tuple[Report, ...] = ()
    marked: Status | None = None  # what the agent made its own phase's mark say
    ending: Kind | None = None
    said: str = ""  # its last words, or the client's
    fix: str = ""  # what the owner must do, if it was blocked
    denied: str = ""
    needs_permission: bool = False  # it could do nothing, for a denial that --allow lifts
    git_problem: str = ""
    subject: str = ""
    reason: str = ""  # the note that came with its "done"
    # These stay owed, whatever options a later run has.
    protect: tuple[str, ...] = ()
    reviewer: Agent | None = None
    review: Review | None = None
    broken_reviews: int = 0
    commit_tried: bool = False

    @property
    def agent(self) -> Agent:
        return Agent(self.client, self.model)

    @property
    def needs_run(self) -> bool:
        """Whether only a run can finish it."""
        return bool(self.job or self.protect or self.reviewer)

    @property
    def may_edit_plan(self) -> bool:
        """Whether an edit that we have not seen yet may be this agent's."""
        return self.stage in (Stage.WORKING, Stage.ENDED)


class Conversation(Struct, frozen=True):
    client: str = field(name="agent")
    id: str
    tokens: int = 0  # that have been counted for it
    job: int = 0  # it can go on only there, since it knows that job's paths


class Exchange(Struct, frozen=True):
    question: str
    answer: str


class Fate(StrEnum):
    OPEN = "open"  # the phase is not over, or its change has not been dealt with
    IN_JOB = "in_job"  # the same, but the change is not in the run's tree
    KEPT = "kept"
    SET_ASIDE = "set_aside"


ADOPTED = "0-adopted"  # the change that is made of the files which a version 1 record lists


class ChangeInfo(Struct, frozen=True):
    name: str  # of its file
    fate: Fate


class PhaseState(Struct, frozen=True, omit_defaults=True, gc=False):
    status: Status = Status.PENDING
    worker: str = ""  # who has claimed it
    given_as: str = ""  # its id when it was handed to that worker
    failed_attempts: int = 0
    cut_short: int = 0  # endings in a row that cost no attempt
    setback: str = ""  # why the last attempt did not finish it
    notes: str = ""  # for a shape of plan that has no place for them
    checked: bool = False  # it has passed its checks
    ticked_early: bool = False  # by the agent of another phase
    lost: bool = False  # it left the plan, still open, while an agent worked
    surplus: bool = False  # an agent added it past the bound, so it waits for the owner
    concerns: tuple[str, ...] = ()  # that its agents have been told of
    question: str = ""  # that it waits for the owner to answer
    owner_is_told: bool = False  # of that question
    exchanges: tuple[Exchange, ...] = ()  # never in the plan, since an answer may be a secret
    to_put_back: str = ""  # the change that it had when it asked
    conversation: Conversation | None = None  # to resume
    attempt: Attempt | None = None
    changes: tuple[ChangeInfo, ...] = ()  # a new one begins with each retry

    @property
    def open_change(self) -> str:
        """The name of the change that its next attempt would add to."""
        if self.changes and self.changes[-1].fate in (Fate.OPEN, Fate.IN_JOB):
            return self.changes[-1].name
        return ""

    @property
    def kept_change(self) -> str:
        """The name of its last change, if that has stayed in the tree."""
        if self.changes and self.changes[-1].fate is Fate.KEPT:
            return self.changes[-1].name
        return ""

    @property
    def change_is_in_job(self) -> bool:
        return bool(self.changes) and self.changes[-1].fate is Fate.IN_JOB


class Headway(Struct, frozen=True, omit_defaults=True):
    """Whether a run still gets anywhere."""

    most_ended: int = 0  # the most phases that have been ended or waiting for an answer at once
    fallen_back: int = 0  # how far below that the plan has been since
    fruitless: int = 0  # attempts since


class PassedOver(Struct, frozen=True):
    """An agent that cannot work until the owner has helped it."""

    fix: str
    owner_is_told: bool = False


class Record(Struct, omit_defaults=True):
    plan_number: int = 0  # rises when a new plan is written to the same path
    directory: str = ""  # the one that registered the plan last
    identities_made: int = 0
    attempts_made: int = 0
    failures: int = 0  # phases that failed in a row
    exhausted: int = 0  # how many of the last of those had used up their attempts
    ended_in_window: bool = False
    wake_reset: str = ""  # the reset that the next wake-up is for
    waiting: str = ""  # the wait that the journal already has
    check_seconds: float = 0

    # Kept by the Stop hook:
    idle_state: str = ""
    idle_stops: int = 0  # since that state last changed

    # Kept by a run:
    run_pid: int = 0
    may_add: int | None = None  # how many more phases its agents may add; None until the first attempt
    headway: Headway = Headway()
    branch: str | None = None  # the one that it works on; empty for a detached HEAD
    must_mend_git: str = ""  # the phase whose agent has left git in a wrong state
    logged_in: tuple[str, ...] = ()  # the clients that have got a request through
    passed_over: dict[str, PassedOver] = field(default_factory=dict)  # by client, or by `client:model`
    baseline: dict[str, bool] = field(default_factory=dict)  # whether a check passed before the present phase
    commits_stopped: bool = False
    own_changes: tuple[str, ...] = ()  # from version 1: the files that its agents have left uncommitted

    # By identity. A phase that nothing has happened to has no PhaseState.
    phases: dict[str, PhaseState] = field(default_factory=dict)
    readings: dict[str, dict[str, Seen]] = field(default_factory=dict)  # the plan as last seen, by reading
    gone: dict[str, Seen] = field(default_factory=dict)  # deleted phases, which may come back
    unplaced: dict[str, Seen] = field(default_factory=dict)  # known only by an id or a title

    def attempts(self) -> dict[str, Attempt]:
        return {identity: phase.attempt for identity, phase in self.phases.items() if phase.attempt}


class Backoff(Struct, frozen=True):
    """An account that no request gets through to."""

    retry_at: str
    # The sum of the waits, and not the wall clock: a laptop that slept has not been trying.
    waited_seconds: float
    kind: Kind | None = None  # of the ending that it is for
