"""Runs that outlive their terminal: saving one, starting it and, as `python -m`, being it."""

import os
import subprocess
import sys
import time
from pathlib import Path

from msgspec.structs import replace

from progressfile.parsers.errors import UserError
from progressfile.runner.agents.access import API_KEYS
from progressfile.runner.core.entry import Entry
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import brief
from progressfile.runner.registry.atomic_write import explain, make_folder
from progressfile.runner.registry.entry_file import directory_of, plan_of, token_of
from progressfile.runner.registry.paths import home, plan_folder
from progressfile.runner.registry.record_file import load_record
from progressfile.runner.registry.run_file import SavedRun, run_file
from progressfile.runner.registry.target import Target
from progressfile.runner.registry.transaction import Transaction
from progressfile.runner.run.notify import holds_secret
from progressfile.runner.system.platform import own_session, print_utf8

# What a restart needs to find the same tools and the same login. None of these is a secret.
_SAVED_VARIABLES = (
    *("PATH", "HOME", "USER", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "VIRTUAL_ENV"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"),
    *("NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"),
    "ANTHROPIC_MODEL",
)
# These are saved too, unless the address has a password or a query.
_ADDRESS_VARIABLES = (
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy"),
    *("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"),
)
_CREDENTIAL_VARIABLES = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", *API_KEYS)
_START_SECONDS = 30
_GONE = "this run's options are gone; start it again with `progress run --detach`"


def secret_variables() -> list[str]:
    """Those that are set and that the agent may need, but that are not saved for a restart."""
    addresses = [name for name in _ADDRESS_VARIABLES if {"@", "?"} & set(os.environ.get(name, ""))]
    return addresses + [name for name in _CREDENTIAL_VARIABLES if os.environ.get(name)]


def saveable_variables() -> dict[str, str]:
    names = {*_SAVED_VARIABLES, *_ADDRESS_VARIABLES} - set(secret_variables())
    return {name: value for name, value in os.environ.items() if name in names}


def save(transaction: Transaction, settings: Settings) -> None:
    """So that `resume` and `tick` can start the run again."""
    settings = replace(settings, notify_urls=tuple(url for url in settings.notify_urls if not holds_secret(url)))
    saved = SavedRun(token_of(transaction.entry), str(transaction.directory), saveable_variables(), settings)
    run_file(transaction.entry_id).save(transaction.batch, saved)
    if settings.detached:
        transaction.entry["mode"] = "detached"


def saved_for(entry_id: str, entry: Entry) -> SavedRun | None:
    """The registry is within an agent's reach, so it must agree with what a person started."""
    saved = run_file(entry_id).value
    agrees = saved.token == token_of(entry) and saved.cwd == str(directory_of(entry))
    return saved if agrees and entry.get("mode") == "detached" and saved.settings.detached else None


def detach(transaction: Transaction) -> bool:
    """Make a run that has stopped in a terminal one that goes on in the background. False if its options are gone."""
    file = run_file(transaction.entry_id)
    if file.value.token != token_of(transaction.entry):
        return False
    file.save(transaction.batch, replace(file.value, settings=replace(file.value.settings, detached=True)))
    transaction.state.entry["mode"] = "detached"
    return True


def target_of(entry_id: str, saved: SavedRun) -> Target:
    return Target(Path(saved.cwd), saved.settings, entry_id, saved.token)


def output_path(plan: Path) -> Path:
    return plan_folder(plan) / "run.log"


def start(entry_id: str, entry: Entry) -> None:
    """Returns once the run holds its lock, or has already finished."""
    saved = saved_for(entry_id, entry)
    if not saved:
        raise UserError(_GONE)
    plan = plan_of(entry)
    log = output_path(plan)
    pid_before = load_record(plan).run_pid
    process = _spawn(entry_id, saved, log)
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if load_record(plan).run_pid not in (0, pid_before):
            return
        time.sleep(0.02)
    if process.returncode not in (0, 3):
        process.kill()
        last_words = brief(log.read_text("utf-8", "replace")[-400:], 400)
        raise UserError(f"the run did not start: {last_words}", file=log)


def _spawn(entry_id: str, saved: SavedRun, log: Path) -> subprocess.Popen[bytes]:
    make_folder(log.parent)
    try:
        with open(log, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as output:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.background", entry_id],
                cwd=saved.cwd,
                env={**os.environ, **saved.env, "PROGRESS_HOME": str(home())},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **own_session(),
            )
    except OSError as error:
        raise explain(error, doing="the run did not start: ") from None


def _main(entry_id: str) -> int:
    from progressfile.runner.run.start import run_to_end  # `tick` and `resume` do without the loop

    print_utf8()
    try:
        file = run_file(entry_id)
        if not file.exists:
            raise UserError(_GONE)
        return run_to_end(target_of(entry_id, file.value), "progress resume")
    except UserError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
