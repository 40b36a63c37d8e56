"""The notice with which a run ends."""

from collections import Counter

from msgspec.structs import replace

from progressfile.parsers.plan.model import Status
from progressfile.runner.core.effects import Stop
from progressfile.runner.core.state import State
from progressfile.runner.core.text import count, without_quote
from progressfile.runner.operations.answers import describe_stop, open_questions
from progressfile.runner.operations.wording import question_line, stop_reason


def last_notice(state: State, stop: Stop) -> tuple[str, str]:
    """Its event and its message."""
    answer = describe_stop(state, stop)
    text = stop_reason(replace(answer, detail=without_quote(answer.detail or ""))) + _tally(state, stop)
    if stop.reason == "all_done":
        return "done", f"is finished: {text}"
    return "stopped", f"stopped and needs you: {text}"


def _tally(state: State, stop: Stop) -> str:
    """What a notice adds to the reason for the stop. It works from the record, since the plan may be unread."""
    seen = state.record.readings.get(state.settings.reading, {})
    phases = [state.of(identity) for identity, phase in seen.items() if not phase.follows]
    statuses = Counter(phase.status for phase in phases)
    questions = open_questions(state)
    concerns = sum(bool(phase.concerns) for phase in phases if phase.status is Status.DONE)
    sentences = []
    if stop.reason != "all_done" or concerns:
        total = len(phases) - statuses[Status.SKIPPED]
        counts = f"{statuses[Status.DONE]} of {total} done, {statuses[Status.FAILED]} failed"
        sentences.append(f"{counts}, {count(len(questions), 'question')}, {count(concerns, 'concern')}.")
    if stop.reason != "question":  # which has them already
        sentences += map(question_line, questions[:5])
    return "".join(f" {sentence}" for sentence in sentences)
