"""Telling the owner. Each notifier is a child process, so one that fails or hangs harms nothing."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from progressfile.parsers.errors import UserError
from progressfile.runner.core.settings import Settings
from progressfile.runner.core.text import printable
from progressfile.runner.system.processes import child

TIMEOUT = 20.0
_URLS = "PROGRESS_NOTIFY_URLS"


def notify(
    settings: Settings, directory: Path, event: str, task: str, message: str, saved_env: dict[str, str] | None = None
) -> list[str]:
    """`event` is one of those in docs/run.md. Returns what went wrong."""
    message = printable(message)
    env = {
        **os.environ,
        **(saved_env or {}),
        "PROGRESS_EVENT": event,
        "PROGRESS_TASK": task,
        "PROGRESS_MESSAGE": message,
    }
    faults = []
    if settings.notify and (fault := _send(settings.notify, directory, env, message)):
        faults.append(f"--notify {fault}")
    if settings.notify_urls:
        # Not on the command line, where every user of the machine could read a token.
        env[_URLS] = "\n".join(settings.notify_urls)
        if fault := _send([sys.executable, "-P", "-m", __name__], directory, env, message):
            faults.append(f"--notify-url {fault}")
    return faults


def _send(command: str | list[str], directory: Path, env: dict[str, str], message: str) -> str:
    """Returns what went wrong, if anything did."""
    cwd = directory if directory.is_dir() else None
    try:
        with tempfile.TemporaryFile() as text:
            text.write(f"{message}\n".encode(errors="replace"))
            text.seek(0)
            with child(command, cwd, env, text, subprocess.DEVNULL) as process:
                code = process.wait(TIMEOUT)
    except subprocess.TimeoutExpired:
        return f"gave no answer in {TIMEOUT:g} s"
    except (OSError, ValueError) as error:
        return f"could not start: {error}"
    return f"exited {code}" if code else ""


def _services(target: str) -> Any:
    try:
        import apprise
    except ImportError:
        raise UserError('--notify-url needs apprise; install progressfile with the extra "notify"') from None
    services = apprise.Apprise()
    services.add(apprise.AppriseConfig(target) if os.path.isfile(target) else target)
    if not len(services):
        raise UserError("--notify-url takes an apprise URL or the path of an apprise config file; this is neither")
    return services


def holds_secret(target: str) -> bool:
    if os.path.isfile(target):
        return False
    return any(service.url(privacy=True) != service.url() for service in _services(target))


def checked_url(target: str, *, will_be_saved: bool) -> str:
    _services(target)
    if os.path.isfile(target):
        return os.path.abspath(target)
    if will_be_saved and holds_secret(target):
        raise UserError(
            "a detached run saves its options, and this URL holds a secret; "
            "put it in a file of your own, and give --notify-url that file's path"
        )
    return target


def _send_to_urls() -> bool:
    title = f"progress: {os.environ['PROGRESS_TASK']}"
    body = os.environ["PROGRESS_MESSAGE"]
    sent = [_services(url).notify(body, title, body_format="text") for url in os.environ[_URLS].split("\n")]
    return all(sent)


if __name__ == "__main__":
    sys.exit(0 if _send_to_urls() else 1)
