"""Runs that outlive their terminal: saving, starting and, as `python -m`, being one."""

import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.text import brief
from progressfile.runner.job import Job, Target
from progressfile.runner.registry.atomic_write import explain, make_folder
from progressfile.runner.registry.entry_file import directory_of, plan_of, token_of
from progressfile.runner.registry.paths import home, plan_folder
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_file import load_run, save_run
from progressfile.runner.run.options import Options
from progressfile.runner.system.platform import own_session, print_utf8

# What a restart needs to find the same tools and the same login. None of these is a secret.
_SAVED_VARIABLES = (
    *("PATH", "HOME", "USER", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "VIRTUAL_ENV"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"),
)
_START_SECONDS = 30
_GONE = "this run's options are gone; start it again with `progress run --detach`"


def save(job: Job, options: Options) -> None:
    env = {name: os.environ[name] for name in _SAVED_VARIABLES if name in os.environ}
    saved = {"token": token_of(job.entry), "cwd": str(job.directory), "env": env, "options": asdict(options)}
    save_run(job.batch, job.session or "", saved)
    job.entry["mode"] = "detached"


def saved_for(session: str, entry: Entry) -> dict[str, Any] | None:
    """The registry is within an agent's reach, so it must agree with what a person started."""
    saved = load_run(session) if entry.get("mode") == "detached" else None
    agrees = saved and (saved.get("token"), saved.get("cwd")) == (token_of(entry), str(directory_of(entry)))
    return saved if agrees else None


def output_path(plan: Path) -> Path:
    return plan_folder(plan) / "run.log"


def start(session: str, entry: Entry) -> None:
    """Returns once the run holds its lock, or has already finished."""
    plan, saved = plan_of(entry), saved_for(session, entry)
    if not saved:
        raise UserError(_GONE)
    log, before = output_path(plan), load_record(plan).run_pid
    make_folder(log.parent)
    env = {**os.environ, **saved["env"], "PROGRESS_HOME": str(home())}
    try:
        with open(log, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.background", session],
                cwd=saved["cwd"],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **own_session(),
            )
    except OSError as error:
        raise explain(error, doing="the run did not start: ") from None
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if load_record(plan).run_pid not in (0, before):
            return
        time.sleep(0.02)
    if process.returncode not in (0, 3):
        process.kill()
        raise UserError(f"the run did not start: {brief(log.read_text('utf-8', 'replace')[-400:], 400)}", file=log)


def _main(session: str) -> int:
    from progressfile.runner.run.start import run_to_end

    print_utf8()
    try:
        saved = load_run(session)
        if not saved:
            raise UserError(_GONE)
        target = Target(Path(saved["cwd"]), session, saved["token"])
        return run_to_end(target, Options(**saved["options"]), "progress resume")
    except UserError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
