"""One run from start to finish, with its display and its last words."""

from progressfile.runner.core.text import printable
from progressfile.runner.operations.answers import StopAnswer
from progressfile.runner.operations.wording import stop_cause
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import look
from progressfile.runner.report.summary import build_summary
from progressfile.runner.report.summary_text import summary_text
from progressfile.runner.run.display import open_display
from progressfile.runner.run.loop import Run
from progressfile.runner.system.awake import staying_awake
from progressfile.runner.system.clock import Clock, utc_now
from progressfile.runner.system.processes import Interrupted, interruptible

_MAY_SLEEP = "This system does not let us keep it awake; if it sleeps, the run goes on when it wakes."


def run_to_end(target: Target, again: str) -> int:
    """The exit status. `again` is the command that carries on."""
    began = utc_now().replace(microsecond=0)
    with interruptible(), open_display() as display:
        run = Run(target, display, Clock())
        try:
            with staying_awake() as awake:
                if not awake:
                    display.print(_MAY_SLEEP)
                stop = run.to_the_end()
        except Interrupted as signal:
            display.print(f"Interrupted; the phase is kept. Carry on with: {printable(again)}")
            return 128 + signal.number
        transaction = look(run.access.target._replace(holds_run_lock=False))
        summary = build_summary(transaction, began)
        display.print(f"\n{summary_text(summary, transaction.now, advice=False)}")
        display.print(printable(_last_words(stop, again, detached=target.settings.detached)))
        if summary.merge:
            display.print(f"Merge it with: {summary.merge}")
        return 0 if stop.reason == "all_done" else 3


def _last_words(stop: StopAnswer, again: str, *, detached: bool) -> str:
    if stop.reason == "all_done":
        return f"Finished: {stop_cause(stop)}"
    if stop.reason == "not_registered":
        return "Stopped: the entry was removed or replaced."
    if stop.reason == "failed":
        again = f"progress retry && {again}"
    if stop.reason == "question":
        answer = "progress answer ID 'TEXT'"
        again = answer if detached else f"{answer} && {again}"
    cause = f"Stopped: {stop_cause(stop)}"
    if stop.detail:
        cause += " It needs you."
    return f"{cause}\nCarry on with: {again}"
