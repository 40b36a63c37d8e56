"""What can happen. A `phase` here is always an identity."""

from enum import Enum, auto

from msgspec import Struct, field

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.model import Plan
from progressfile.runner.core.checks import Verdict
from progressfile.runner.core.effects import Decision, RunChecks
from progressfile.runner.core.endings import AccountFacts, AgentResult
from progressfile.runner.core.record import Report, Review
from progressfile.runner.core.transitions import PauseReason


class Event(Struct):
    pass


# The plan


class Author(Enum):
    """Who has made the plan's text what it is."""

    AGENT = auto()  # with `add`, under a run
    UNKNOWN = auto()  # the owner or, while one works, an agent
    OWNER = auto()  # with `add` or `check --fix`
    US = auto()  # by writing the marks and notes of earlier steps


class PlanRead(Event):
    plan: Plan
    author: Author = Author.UNKNOWN


# Commands


class Done(Event):
    phase: str
    note: str = ""


class Fail(Event):
    phase: str
    note: str = ""


class Ask(Event):
    phase: str
    question: str


class Answered(Event):
    phase: str
    answer: str


class Note(Event):
    phase: str
    text: str


class Added(Event):
    phase: str
    by_owner: bool


class Retry(Event):
    phases: tuple[str, ...]


class Skip(Event):
    phases: tuple[str, ...]
    note: str = ""


class Pause(Event):
    reason: PauseReason
    particulars: str = ""


class Resume(Event):
    """The owner has typed `resume` or `run`."""

    accepts: str | None = None  # the reason of the pause, if the entry has been made anew since


class Registered(Event):
    """The entry has been made anew, or a run is about to start on it."""

    directory: str
    new_file: bool = False
    for_run: bool = False


class Released(Event):
    """These workers have left the plan."""

    workers: frozenset[str]


# Going on


class Woke(Event):
    """A chat or a run asks again, perhaps because its wait is over."""


class Settle(Event):
    """Deal with what is half finished, before anything new starts."""


class Next(Event):
    claim: bool
    inbox: str = ""  # under a run: where the next agent will report
    unread_accounts: tuple[str, ...] = ()  # the clients whose account has to be read before they may start


class StillWaiting(Event):
    """Something has changed during a run's wait. If the wait still holds, the plan is not read."""

    model: str = ""  # of the phase that waits


class Rearm(Event):
    """Bring a chat's wake-ups in line with a decision; by default, with the one that it would get now."""

    decision: Decision | None = None
    takes_up: bool = False  # the caller goes on with the plan


class Checked(Event):
    request: RunChecks
    verdicts: tuple[Verdict, ...]  # up to the first that did not pass


# A run


class RunStarted(Event):
    pid: int
    survivors: int  # processes of a killed run that had to be ended
    branch: str | None = None  # the one that git is on; None outside a repository


class RunEnded(Event):
    pass


class RunDied(Event):
    """The run that started the attempts is dead, and so are their agents."""


class CheckTried(Event):
    """A check has been run before any agent."""

    verdict: Verdict


class AccountRead(Event):
    agent: Agent
    facts: AccountFacts


class AgentHeard(Event):
    """News from a working agent, saved at once so that it outlives a crash."""

    phase: str
    reports: tuple[Report, ...]
    conversation: str = ""
    pid: int = 0
    started: float = 0


class AgentEnded(Event):
    phase: str
    result: AgentResult


class AttemptRead(Event):
    """The plan has been read since this phase's agent ended."""

    phase: str


# The tree


class TreeRead(Event):
    """An attempt's change has been saved."""

    phase: str
    git_problem: str  # what its agent has left wrong


class GitMoved(Event):
    """Git is on another branch than the run, or in the middle of something."""

    problem: str
    while_landing: bool = True


class Merged(Event):
    phase: str


class MergeRefused(Event):
    phase: str
    why: str  # for its agent
    is_conflict: bool = False


class Inspected(Event):
    phase: str
    concerns: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()  # the paths that it must not have changed


class Reviewed(Event):
    phase: str
    reviewer: Agent
    result: AgentResult
    review: Review | None  # None if its answer is missing or broken


class Committed(Event):
    phase: str
    commit: str = ""  # empty if there was nothing to commit
    subject: str = ""
    left: dict[str, str] = field(default_factory=dict)  # the paths that stay out, and why
    impossible: str = ""  # why no commit can be made at all


class CommitRefused(Event):
    phase: str
    output: str
    may_pass_now: bool = False  # the hook has rewritten files


class WasSetAside(Event):
    phase: str
    files: tuple[str, ...]
    left: dict[str, str]  # the paths that stay as they are, and why
    commit: str = ""  # the one that undoes the agent's
    subject: str = ""
    impossible: str = ""


class FilesAdopted(Event):
    """The files that a version 1 record lists as its run's own have become a phase's change."""
