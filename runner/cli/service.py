"""The `service` and `tick` commands."""

import os
from typing import Annotated

import typer

from progressfile.runner.cli.common import Json, emit
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.run_file import save_service_variables
from progressfile.runner.run import service
from progressfile.runner.run.background import saveable_variables
from progressfile.runner.run.restart import tick
from progressfile.runner.system.clock import utc_now

service_ = typer.Typer(
    help="Have the system call `progress tick` every minute, so that detached runs outlive a reboot.",
    rich_markup_mode=None,
    no_args_is_help=True,
)


def _show(scheduler: service.Scheduler | None, as_json: bool, warning: str = "") -> None:
    name = None
    headline = "Not installed."
    notes = []
    if scheduler:
        name = scheduler.name
        headline = f"Installed ({name}): `progress tick` runs every minute."
        if caveat := scheduler.caveat():
            notes.append(caveat)
    if warning:
        notes.append(warning)
    result = {"installed": scheduler is not None, "scheduler": name, "notes": notes}
    emit(result, as_json, lambda: [headline, *notes])


@service_.command()
def install(as_json: Json = False) -> None:
    """Add a systemd user timer, a cron line, a launchd agent or a scheduled task."""
    scheduler = service.install()
    with locked() as batch:
        save_service_variables(batch, saveable_variables())
    _show(scheduler, as_json, service.login_warning())


@service_.command()
def uninstall(as_json: Json = False) -> None:
    """Take it out again. Runs that are alive go on."""
    service.uninstall()
    _show(None, as_json)


@service_.command()
def status(as_json: Json = False) -> None:
    """Say whether it is installed."""
    if schedulers := service.in_use():
        _show(schedulers[0], as_json)
    else:
        _show(None, as_json)


def tick_(
    home: Annotated[str | None, typer.Option(metavar="DIR", help="As PROGRESS_HOME.")] = None,
    as_json: Json = False,
) -> None:
    """Start again each detached run that should be alive and is not, and with take-over a dead chat's plan."""
    if home:
        os.environ["PROGRESS_HOME"] = home
    results = tick(utc_now())
    lines = [f"{session}: {result}" for session, result in results.items()]
    emit({"runs": results}, as_json, lambda: lines)
