"""One run from start to finish, with its view and its last words."""

from progressfile.runner.core.text import printable
from progressfile.runner.job import Target, look
from progressfile.runner.operations.wording import stop_reason
from progressfile.runner.report.summary import build_report, report_text
from progressfile.runner.run.display import open_view
from progressfile.runner.run.loop import Driver
from progressfile.runner.run.options import Options
from progressfile.runner.system.awake import staying_awake
from progressfile.runner.system.clock import Clock, utc_now
from progressfile.runner.system.processes import Interrupted, interruptible


def run_to_end(target: Target, options: Options, again: str) -> int:
    """The exit status. `again` is the command that carries on."""
    began, entry = utc_now().replace(microsecond=0), look(target).entry
    with interruptible(), open_view() as view:
        try:
            with staying_awake() as awake:
                if not awake:
                    view.print(
                        "This system does not let us keep it awake; if it sleeps, the run goes on when it wakes."
                    )
                stop = Driver(target, options, view, Clock()).run()
        except Interrupted as signal:
            view.print(f"Interrupted; the phase is kept. Carry on with: {printable(again)}")
            return 128 + signal.number
        job = look(target._replace(keep=entry))
        view.print(f"\n{report_text(build_report(job, began), job.now, advice=False)}")
        if stop["reason"] == "all_done":
            view.print(f"Finished: {stop_reason(stop)}")
            return 0
        view.print(printable(f"Stopped: {_cause(stop)}"))
        if stop["reason"] != "not_registered":
            view.print(f"Carry on with: {'progress retry && ' * (stop['reason'] == 'failed')}{printable(again)}")
        return 3


def _cause(stop: dict[str, object]) -> str:
    if stop["reason"] == "not_registered":
        return "the entry was removed or replaced."
    return stop_reason(stop).partition(" The owner goes on")[0]
