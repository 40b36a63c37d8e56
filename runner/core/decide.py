"""Work, wait or stop, and on which phase. Chats and runs get their answers from the same rules."""

from datetime import datetime

from msgspec.structs import replace

from progressfile.parsers.agent_names import Agent
from progressfile.parsers.plan.independence import earlier_phases_awaited
from progressfile.parsers.plan.model import CLOSED, Phase, Problem, Status, Weight
from progressfile.runner.core.availability import best_offer
from progressfile.runner.core.checks import Unapproved
from progressfile.runner.core.effects import Decision, Stop, Wait, Work
from progressfile.runner.core.jobs import free_job, taken_jobs
from progressfile.runner.core.state import State
from progressfile.runner.core.text import brief
from progressfile.runner.core.transitions import PauseReason

_NAMED = 5  # phases in one message
RUN_IS_WORKING = Wait("busy")


def gate(state: State) -> Wait | Stop | None:
    """The answers that need no plan. They come first, so that a stray wake-up costs no parse."""
    if not state.caller.registered:
        return Stop("not_registered")
    if state.entry["status"] == "paused":
        is_for_an_answer = state.entry.get("reason") == PauseReason.QUESTION
        return Stop("question" if is_for_an_answer else "paused")
    if state.caller.shut_out:
        return RUN_IS_WORKING
    return None


def decide(state: State, now: datetime) -> Decision:
    """The answer for a caller that has passed the gate. docs/answers.md lists these rules in their order."""
    decision = _decide(state, now)
    if not state.has_jobs:
        return decision
    if isinstance(decision, Work):
        job = free_job(state, decision.phase)
        return replace(decision, job=job) if job else Wait("busy")
    # What is under way is finished first, and its outcome may change the answer.
    if taken_jobs(state):
        return Wait("busy", decision.until if isinstance(decision, Wait) else None)
    return decision


def _decide(state: State, now: datetime) -> Decision:
    pick = own_phase(state) or _first_ready(state)
    holders = () if pick else _holders(state)
    if not holders and (problem := _obstacle(state, pick)):
        return Stop("problem", problem)
    if not pick and not holders:
        return _nothing_left(state)
    if state.entry["status"] == "done":
        return Stop("closed")
    if _too_many_failures(state):
        return Stop("failed", pause=PauseReason.FAILED)

    offer = best_offer(state, pick.model if pick else "", now)
    if not offer:
        return Stop("deadline", pause=PauseReason.DEADLINE)
    if not pick:
        return Wait("busy", holders=holders)
    return offer.wait or _work_on(state, pick, offer.agent)


def own_phase(state: State) -> Phase | None:
    """The phase that the caller has in progress, or else one in progress that nobody holds."""
    started = state.having(Status.IN_PROGRESS)
    if state.has_jobs:
        free = set(_free_to_start(state))
        started = [phase for phase in started if phase in free]
    for worker in (state.caller.worker, ""):
        for phase in started:
            if state.of_phase(phase).worker == worker:
                return phase
    return None


def _first_ready(state: State) -> Phase | None:
    for phase in _free_to_start(state):
        phase_state = state.of_phase(phase)
        if phase_state.status is not Status.PENDING or phase_state.surplus or phase_state.question:
            continue
        if all(state.status(need) in CLOSED for need in phase.needs):
            return phase
    return None


def _free_to_start(state: State) -> list[Phase]:
    """Beside a job's phase, only those may start that the plan declares independent of it."""
    phases = state.plan.phases
    if not state.has_jobs:
        return phases
    under_way = {phase for phase in phases if state.of_phase(phase).attempt}
    held_up = under_way | {phase for phase in state.unfinished() if under_way.intersection(phase.needs)}
    first = next((position for position, phase in enumerate(phases) if phase in held_up), len(phases))
    pairs = zip(phases, earlier_phases_awaited(phases), strict=True)
    return [phase for phase, awaited in pairs if awaited <= first and phase not in held_up]


def _holders(state: State) -> tuple[str, ...]:
    workers = {state.of_phase(phase).worker for phase in state.having(Status.IN_PROGRESS)}
    return tuple(sorted(workers))


def _obstacle(state: State, pick: Phase | None) -> Problem | None:
    """The first problem that makes this pick a guess. With no pick, any problem may be hiding a phase."""
    for problem in state.plan.problems:
        if problem.weight is Weight.NEVER:
            continue
        if problem.weight is Weight.ALWAYS or pick is None:
            return problem
        if problem.phase is pick:
            # A tick that waits for its check may have left steps open. The check will settle that.
            if not state.of_phase(pick).attempt:
                return problem
            continue
        line = problem.phase.line if problem.phase else problem.line
        is_under_way = state.status(pick) is Status.IN_PROGRESS
        if line < pick.line and (problem.weight is Weight.UNKNOWN or not is_under_way):
            return problem
    return None


def _nothing_left(state: State) -> Stop:
    if lost := lost_phases(state):
        return Stop("paused", pause=PauseReason.LOST, particulars=_named(state, lost))
    if state.all_done():
        return Stop("all_done")
    if state.entry["status"] == "done":
        return Stop("closed")
    surplus = [state.identity(phase) for phase in state.having(Status.PENDING) if state.of_phase(phase).surplus]
    if surplus:
        return Stop("paused", pause=PauseReason.ADDED, particulars=_named(state, surplus))
    if state.waiting():
        return Stop("question", pause=PauseReason.QUESTION)
    return Stop("failed", pause=PauseReason.FAILED)


def lost_phases(state: State) -> list[str]:
    return [identity for identity in state.record.gone if state.of(identity).lost]


def _named(state: State, identities: list[str]) -> str:
    names = []
    for identity in identities[:_NAMED]:
        phase_id, title = state.seen_as(identity)
        names.append(f"phase {phase_id} ({brief(title, 60)})" if title else f"phase {phase_id}")
    if len(identities) > _NAMED:
        names.append(f"and {len(identities) - _NAMED} more")
    return ", ".join(names)


def _too_many_failures(state: State) -> bool:
    if not state.record.failures:
        return False
    # A person who reopens a failed phase by hand ends the run of failures too.
    in_a_row = min(state.record.failures, len(state.having(Status.FAILED)))
    if state.settings.on_failure == "stop":
        return in_a_row >= 1
    if not state.caller.is_run:
        return in_a_row >= 2
    # A run sets failed work aside, so it takes more to show that something is wrong with the whole night.
    return in_a_row >= 3 or min(in_a_row, state.record.exhausted) >= 2


def _work_on(state: State, phase: Phase, agent: Agent) -> Work | Stop:
    try:
        state.checks(phase)
    except Unapproved as error:
        return Stop("problem", Problem(error.line, error.message, Weight.ALWAYS))
    return Work(state.identity(phase), resumed=state.status(phase) is Status.IN_PROGRESS, agent=agent)
