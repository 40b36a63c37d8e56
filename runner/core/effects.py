"""What the machine can ask for. A `phase` here is always an identity."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.model import Problem
from progressfile.runner.core.transitions import PauseReason


class Log(Struct, frozen=True):
    """Add a line to the journal."""

    line: dict[str, Any]


class RunChecks(Struct, frozen=True):
    """Run these commands in turn, and answer with `Checked`."""

    phase: str
    commands: tuple[str, ...]
    phase_id: str
    title: str
    attempt: str | None  # its id; None for a `progress done` that was typed


class Merge(Struct, frozen=True):
    """Bring a job's change into the run's tree, and answer with `Merged`, `MergeRefused` or `GitMoved`."""

    phase: str
    change: str
    branch: str | None


class Inspect(Struct, frozen=True):
    """Search a phase's change for concerns, and answer with `Inspected`."""

    phase: str
    phase_id: str
    change: str
    checks: tuple[str, ...]
    protect: tuple[str, ...]
    earlier: tuple[tuple[str, str], ...]  # the id and the change of each phase that is done


class AskReviewer(Struct, frozen=True):
    """Have a read-only agent judge a phase's change, and answer with `Reviewed`."""

    phase: str
    reviewer: Agent


class Commit(Struct, frozen=True):
    """Commit a phase's change, and answer with `Committed`, `CommitRefused` or `GitMoved`."""

    phase: str
    change: str
    message: str
    branch: str | None


class SetAside(Struct, frozen=True):
    """Take a phase's change out of the tree, and answer with `WasSetAside` or `GitMoved`."""

    phase: str
    change: str
    message: str  # of the commit that undoes its agents' commits; empty if the run makes none
    branch: str | None
    is_in_tree: bool = True  # a job's change may never have come there


class SetWakeUp(Struct, frozen=True):
    """Tell the chat which wake-ups to set and to cancel."""

    schedule: dict[str, Any] | None = None
    cancel_tool: str = ""


class ReadAccount(Struct, frozen=True):
    """An agent is about to start. Look at its account, and answer with `AccountRead`."""

    agent: Agent


class TellQuestion(Struct, frozen=True):
    """Send the owner a notice."""

    phase_id: str
    title: str
    question: str


class TellPassedOver(Struct, frozen=True):
    """Send the owner a notice."""

    agent: str
    fix: str


class Work(Struct, frozen=True):
    """A chat is told to work on the phase. A run starts an agent, and answers with `AgentEnded`."""

    phase: str
    resumed: bool
    agent: Agent
    job: int = 0


class Wait(Struct, frozen=True):
    reason: str  # busy, limit or pace; for a run also start, backoff and review
    until: datetime | None = None
    holders: tuple[str, ...] = ()  # the workers that have all that is ready
    notify: bool = False
    model: str = ""  # of the phase that waits


class Stop(Struct, frozen=True):
    reason: str  # not_registered, paused, all_done, closed, failed, question, deadline or problem
    problem: Problem | None = None
    pause: PauseReason | None = None  # why the entry pauses now
    particulars: str = ""
    notify: bool = False


Decision = Work | Wait | Stop
Effect = (
    Log
    | RunChecks
    | Merge
    | Inspect
    | AskReviewer
    | Commit
    | SetAside
    | SetWakeUp
    | ReadAccount
    | TellQuestion
    | TellPassedOver
    | Decision
)
