"""What the phase commands answer. `--json` prints these as they are, and wording.py puts them into words."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from progressfile.parsers.plan import excerpt
from progressfile.parsers.plan.model import Phase, Status
from progressfile.runner.core.checks import Verdict
from progressfile.runner.core.effects import Decision, SetWakeUp, Stop, Wait, Work
from progressfile.runner.core.instants import iso
from progressfile.runner.core.record import Exchange
from progressfile.runner.core.state import State
from progressfile.runner.core.transitions import PAUSES
from progressfile.runner.registry.entry_file import plan_of

_SHOWN = 5  # of a list that could grow with the plan


class PhaseInfo(Struct, kw_only=True, omit_defaults=True):
    id: str
    title: str
    line: int
    status: Status
    notes: str
    needs: tuple[str, ...] = ()
    model: str = ""
    question: str = ""  # that it waits for the owner to answer
    answers: tuple[Exchange, ...] = ()


class PhaseToWorkOn(PhaseInfo, kw_only=True):
    resumed: bool
    body: str
    headings: list[str]
    checks: list[str]


class RefusedBy(Struct):
    command: str
    exit: int | None
    output: str
    attempt: int | None
    summary: str


class LeftOut(Struct):
    count: int
    lines: list[int]


class Question(Struct):
    id: str
    title: str
    question: str


class Skipped(Struct):
    count: int
    phases: list[PhaseInfo]


class WithWakeUps(Struct, kw_only=True, omit_defaults=True):
    """An answer that may tell a chat to set or cancel its wake-ups."""

    session: str | None | UnsetType = UNSET
    schedule: dict[str, Any] | None | UnsetType = UNSET
    cancel: bool = False
    cancel_tool: str = ""

    def set_wake_ups(self, entry_id: str, wake_up: SetWakeUp) -> None:
        self.session = entry_id or None
        self.schedule = wake_up.schedule
        self.cancel = bool(wake_up.cancel_tool)
        self.cancel_tool = wake_up.cancel_tool


class Answer(WithWakeUps, kw_only=True, tag_field="action"):
    task: str = ""
    file: str = ""
    counts: dict[str, int] = {}  # empty if the plan did not have to be read
    remark: str = ""
    ended: PhaseInfo | None = None
    check: RefusedBy | None = None


class WorkAnswer(Answer, kw_only=True, tag="work"):
    phase: PhaseToWorkOn
    claimed: bool
    failed: list[PhaseInfo]
    setback: str = ""
    check_seconds: float | None = None


class WaitAnswer(Answer, kw_only=True, tag="wait"):
    reason: str
    until: str | None
    workers: list[str]


class StopAnswer(Answer, kw_only=True, tag="stop"):
    reason: str
    hint: str = ""
    detail: str | None = None
    failed: list[PhaseInfo] = []
    questions: list[Question] = []
    section: str | None = None
    left_out: LeftOut | None = None
    skipped: Skipped | None = None


class NoteAnswer(WithWakeUps, kw_only=True):
    phase: PhaseInfo


def describe_phase(state: State, phase: Phase) -> PhaseInfo:
    known = state.of_phase(phase)
    return PhaseInfo(
        id=phase.id,
        title=phase.title,
        line=phase.line,
        status=known.status,
        notes=state.notes(phase),
        needs=tuple(need.id for need in phase.needs),
        model=phase.model,
        question=known.question,
        answers=known.exchanges,
    )


def open_questions(state: State) -> list[Question]:
    return [Question(*state.seen_as(identity), state.of(identity).question) for identity in state.waiting()]


def describe_refusal(state: State, identity: str, verdict: Verdict) -> RefusedBy:
    attempt = state.of(identity).failed_attempts or None
    return RefusedBy(verdict.command, verdict.code, verdict.output, attempt, str(verdict))


def describe_decision(state: State, decision: Decision, *, claimed: bool) -> Answer:
    if isinstance(decision, Work):
        return _with_plan(state, _describe_work(state, decision, claimed))
    if isinstance(decision, Wait):
        until = iso(decision.until) if decision.until else None
        return _with_plan(state, WaitAnswer(reason=decision.reason, until=until, workers=list(decision.holders)))
    return describe_stop(state, decision)


def _with_plan(state: State, answer: Answer) -> Answer:
    answer.task = state.entry["task_name"]
    answer.file = str(plan_of(state.entry))
    if state.identified:
        answer.counts = state.counts()
    return answer


def _describe_work(state: State, work: Work, claimed: bool) -> WorkAnswer:
    phase = state.phase(work.phase)
    assert phase
    checks = state.checks(phase)
    body = excerpt.body(state.plan, phase)
    headings = excerpt.headings(state.plan, phase)
    facts = asdict(describe_phase(state, phase))
    return WorkAnswer(
        phase=PhaseToWorkOn(**facts, resumed=work.resumed, body=body, headings=headings, checks=checks),
        claimed=claimed,
        failed=_failed(state),
        setback=state.of(work.phase).setback,
        check_seconds=state.record.check_seconds if checks else None,
    )


def describe_stop(state: State, stop: Stop) -> StopAnswer:
    answer = StopAnswer(reason=stop.reason)
    _with_plan(state, answer)
    if stop.problem:
        answer.detail = f"{answer.file}:{stop.problem.line}: {stop.problem.message}"
    elif stop.reason == "paused" and stop.pause:
        answer.detail = PAUSES[stop.pause].message.format(stop.particulars)
    elif stop.reason == "paused":
        answer.detail = state.entry.get("detail") or state.entry.get("reason") or ""
    elif stop.reason == "failed":
        answer.failed = _failed(state)
    elif stop.reason == "question":
        answer.questions = open_questions(state)
    elif stop.reason == "all_done":
        answer.section = state.plan.section
        if skipped := state.having(Status.SKIPPED):
            answer.skipped = Skipped(len(skipped), [describe_phase(state, phase) for phase in skipped[:_SHOWN]])
        if items := state.plan.left_out():
            answer.left_out = LeftOut(len(items), [item.line for item in items[:_SHOWN]])
    return answer


def _failed(state: State) -> list[PhaseInfo]:
    return [describe_phase(state, phase) for phase in state.having(Status.FAILED)[:_SHOWN]]
