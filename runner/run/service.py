"""Having the operating system call `progress tick` every minute."""

import os
import platform
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from progressfile.parsers.errors import UserError
from progressfile.runner.core.text import brief
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.paths import home, private
from progressfile.runner.run import service_files
from progressfile.runner.run.service_files import NAME
from progressfile.runner.system.platform import SELF

_LOGIN_VARIABLES = (
    *("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CODEX_API_KEY", "OPENAI_API_KEY"),
)


def _call(*command: str, stdin: str = "", must: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", errors="surrogateescape", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(command, 127, "", str(error))
    if must and done.returncode:
        raise UserError(f"`{' '.join(command)}` failed: {brief(done.stderr or done.stdout, 300)}")
    return done


def _write(files: dict[Path, bytes | None]) -> None:
    with locked() as batch:
        for path, data in files.items():
            batch.remove(path) if data is None else batch.put(path, data, 0o644)


class Scheduler(ABC):
    name: str

    @abstractmethod
    def install(self, command: Sequence[str]) -> None: ...

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def installed(self) -> bool: ...

    def caveat(self) -> str:
        return "It runs while you are logged in."


class Systemd(Scheduler):
    name = "systemd user timer"

    def _unit(self, suffix: str) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config / "systemd" / "user" / f"{NAME}.{suffix}"

    def install(self, command: Sequence[str]) -> None:
        service = os.fsencode(service_files.systemd_service(command))
        _write({self._unit("service"): service, self._unit("timer"): service_files.SYSTEMD_TIMER.encode()})
        _call("systemctl", "--user", "daemon-reload")
        _call("systemctl", "--user", "enable", "--now", f"{NAME}.timer")

    def uninstall(self) -> None:
        _call("systemctl", "--user", "disable", "--now", f"{NAME}.timer", must=False)
        _write({self._unit("service"): None, self._unit("timer"): None})
        _call("systemctl", "--user", "daemon-reload", must=False)

    def installed(self) -> bool:
        return not _call("systemctl", "--user", "is-enabled", f"{NAME}.timer", must=False).returncode

    def caveat(self) -> str:
        import getpass

        linger = _call("loginctl", "show-user", getpass.getuser(), "--property=Linger", must=False).stdout
        return (
            "" if "yes" in linger else "It runs only while you are logged in, until you run `loginctl enable-linger`."
        )


class Cron(Scheduler):
    name = "cron"

    def _table(self) -> str:
        listed = _call("crontab", "-l", must=False)
        # Taking any other failure for an empty table would overwrite the user's jobs.
        if listed.returncode and "no crontab" not in listed.stderr.lower():
            raise UserError(f"`crontab -l` failed: {brief(listed.stderr, 300)}")
        return listed.stdout

    def install(self, command: Sequence[str]) -> None:
        _call("crontab", "-", stdin=service_files.crontab_with(self._table(), command))

    def uninstall(self) -> None:
        _call("crontab", "-", stdin=service_files.crontab_without(self._table()))

    def installed(self) -> bool:
        return service_files.CRON_MARK in self._table()

    def caveat(self) -> str:
        import psutil

        running = any("cron" in (process.info["name"] or "") for process in psutil.process_iter(["name"]))
        return "" if running else "No cron daemon is running; start it, or nothing will be restarted."


class Launchd(Scheduler):
    name = "launchd agent"

    def _plist(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"

    def install(self, command: Sequence[str]) -> None:
        self.uninstall()
        _write({self._plist(): service_files.launchd_plist(command).encode()})
        _call("launchctl", "load", "-w", str(self._plist()))

    def uninstall(self) -> None:
        _call("launchctl", "unload", str(self._plist()), must=False)
        _write({self._plist(): None})

    def installed(self) -> bool:
        return self._plist().exists()


class TaskScheduler(Scheduler):
    name = "Task Scheduler task"

    def install(self, command: Sequence[str]) -> None:
        windowless = Path(command[0]).with_name("pythonw.exe")
        task = service_files.scheduled_task([str(windowless) if windowless.exists() else command[0], *command[1:]])
        path = private() / f"{NAME}.xml"
        _write({path: task.encode("utf-16")})
        _call("schtasks", "/Create", "/F", "/TN", NAME, "/XML", str(path))

    def uninstall(self) -> None:
        _call("schtasks", "/Delete", "/F", "/TN", NAME)
        _write({private() / f"{NAME}.xml": None})

    def installed(self) -> bool:
        return not _call("schtasks", "/Query", "/TN", NAME, must=False).returncode


def available() -> list[Scheduler]:
    """The best first."""
    if platform.system() in ("Darwin", "Windows"):
        return [Launchd() if platform.system() == "Darwin" else TaskScheduler()]
    systemd = not _call("systemctl", "--user", "show-environment", must=False).returncode
    return [*([Systemd()] if systemd else []), *([Cron()] if shutil.which("crontab") else [])]


def in_use() -> list[Scheduler]:
    return [scheduler for scheduler in available() if scheduler.installed()]


def _marker() -> Path:
    return private() / "service"


def is_installed() -> bool:
    """Whether `install` has been run for this HOME. Unlike `in_use`, it asks no other program."""
    return _marker().exists()


def install() -> Scheduler:
    scheduler = next(iter(in_use() or available()), None)
    if not scheduler:
        raise UserError("neither a systemd user session nor cron was found; install cron, and try again")
    scheduler.install([*SELF, "tick", "--home", str(home())])
    _write({_marker(): f"{scheduler.name}\n".encode()})
    return scheduler


def uninstall() -> list[Scheduler]:
    schedulers = in_use()
    for scheduler in schedulers:
        scheduler.uninstall()
    _write({_marker(): None})
    return schedulers


def login_warning() -> str:
    names = ", ".join(name for name in _LOGIN_VARIABLES if os.environ.get(name))
    return names and (
        f"{names} is set here, and no credential is ever saved. If the agent's login depends on it, a restarted "
        "run will find the agent logged out: log in with `claude` or `codex login` as well."
    )
