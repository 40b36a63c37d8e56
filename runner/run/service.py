"""Having the operating system call `progress tick` every minute."""

import getpass
import os
import platform
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import psutil

from progressfile.parsers.errors import UserError
from progressfile.runner.core.text import brief
from progressfile.runner.registry.atomic_write import locked
from progressfile.runner.registry.paths import home, private
from progressfile.runner.run import service_files
from progressfile.runner.run.service_files import NAME
from progressfile.runner.system.platform import SELF

_LOGIN_VARIABLES = (
    "CLAUDE_CODE_OAUTH_TOKEN",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CODEX_API_KEY",
    "OPENAI_API_KEY",
)


def _call(*command: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        # In bytes, since text mode would change the line ends in the user's crontab.
        done = subprocess.run(command, input=stdin.encode(errors="surrogateescape"), capture_output=True, timeout=30)
        stdout, stderr = (data.decode(errors="surrogateescape") for data in (done.stdout, done.stderr))
        result = subprocess.CompletedProcess(command, done.returncode, stdout, stderr)
    except (OSError, subprocess.TimeoutExpired) as error:
        result = subprocess.CompletedProcess(command, returncode=127, stdout="", stderr=str(error))
    if check and result.returncode != 0:
        output = brief(result.stderr or result.stdout, 300)
        raise UserError(f"`{' '.join(command)}` failed: {output}")
    return result


def _succeeds(*command: str) -> bool:
    return _call(*command, check=False).returncode == 0


def _write(files: dict[Path, bytes]) -> None:
    with locked() as batch:
        for path, data in files.items():
            batch.put(path, data, 0o644)


def _remove(*paths: Path) -> None:
    with locked() as batch:
        for path in paths:
            batch.remove(path)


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
        timer = service_files.SYSTEMD_TIMER.encode()
        _write({self._unit("service"): service, self._unit("timer"): timer})
        _call("systemctl", "--user", "daemon-reload")
        _call("systemctl", "--user", "enable", "--now", f"{NAME}.timer")

    def uninstall(self) -> None:
        _call("systemctl", "--user", "disable", "--now", f"{NAME}.timer", check=False)
        _remove(self._unit("service"), self._unit("timer"))
        _call("systemctl", "--user", "daemon-reload", check=False)

    def installed(self) -> bool:
        return _succeeds("systemctl", "--user", "is-enabled", f"{NAME}.timer")

    def caveat(self) -> str:
        linger = _call("loginctl", "show-user", getpass.getuser(), "--property=Linger", check=False)
        if "yes" in linger.stdout:
            return ""
        return "It runs only while you are logged in, until you run `loginctl enable-linger`."


class Cron(Scheduler):
    name = "cron"

    def _table(self) -> str:
        listed = _call("crontab", "-l", check=False)
        has_no_table = "no crontab" in listed.stderr.lower()
        # Taking any other failure for an empty table would overwrite the user's jobs.
        if listed.returncode != 0 and not has_no_table:
            raise UserError(f"`crontab -l` failed: {brief(listed.stderr, 300)}")
        return listed.stdout

    def install(self, command: Sequence[str]) -> None:
        table = service_files.crontab_with(self._table(), command)
        _call("crontab", "-", stdin=table)

    def uninstall(self) -> None:
        table = service_files.crontab_without(self._table())
        _call("crontab", "-", stdin=table)

    def installed(self) -> bool:
        return service_files.CRON_MARK in self._table()

    def caveat(self) -> str:
        for process in psutil.process_iter(["name"]):
            name = process.info["name"] or ""
            if "cron" in name:
                return ""
        return "No cron daemon is running; start it, or nothing will be restarted."


class Launchd(Scheduler):
    name = "launchd agent"

    def _plist(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"

    def install(self, command: Sequence[str]) -> None:
        self.uninstall()
        _write({self._plist(): service_files.launchd_plist(command).encode()})
        _call("launchctl", "load", "-w", str(self._plist()))

    def uninstall(self) -> None:
        _call("launchctl", "unload", str(self._plist()), check=False)
        _remove(self._plist())

    def installed(self) -> bool:
        return self._plist().exists()


class TaskScheduler(Scheduler):
    name = "Task Scheduler task"

    def _task_file(self) -> Path:
        return private() / f"{NAME}.xml"

    def install(self, command: Sequence[str]) -> None:
        python, *args = command
        # python.exe would open a console window every minute.
        windowless = Path(python).with_name("pythonw.exe")
        if windowless.exists():
            python = str(windowless)
        task = service_files.scheduled_task([python, *args])
        _write({self._task_file(): task.encode("utf-16")})
        _call("schtasks", "/Create", "/F", "/TN", NAME, "/XML", str(self._task_file()))

    def uninstall(self) -> None:
        _call("schtasks", "/Delete", "/F", "/TN", NAME)
        _remove(self._task_file())

    def installed(self) -> bool:
        return _succeeds("schtasks", "/Query", "/TN", NAME)


def available() -> list[Scheduler]:
    """The best first."""
    if platform.system() == "Darwin":
        return [Launchd()]
    if platform.system() == "Windows":
        return [TaskScheduler()]
    schedulers: list[Scheduler] = []
    if _succeeds("systemctl", "--user", "show-environment"):
        schedulers.append(Systemd())
    if shutil.which("crontab"):
        schedulers.append(Cron())
    return schedulers


def in_use() -> list[Scheduler]:
    return [scheduler for scheduler in available() if scheduler.installed()]


def _marker() -> Path:
    return private() / "service"


def is_installed() -> bool:
    """Whether `install` has been run for this HOME. Unlike `in_use`, it asks no other program."""
    return _marker().exists()


def install() -> Scheduler:
    candidates = in_use() or available()
    if not candidates:
        raise UserError("neither a systemd user session nor cron was found; install cron, and try again")
    scheduler = candidates[0]
    scheduler.install([*SELF, "tick", "--home", str(home())])
    _write({_marker(): f"{scheduler.name}\n".encode()})
    return scheduler


def uninstall() -> list[Scheduler]:
    schedulers = in_use()
    for scheduler in schedulers:
        scheduler.uninstall()
    _remove(_marker())
    return schedulers


def login_warning() -> str:
    names = ", ".join(name for name in _LOGIN_VARIABLES if os.environ.get(name))
    if not names:
        return ""
    return (
        f"{names} is set here, and no credential is ever saved. If the agent's login depends on it, a restarted "
        "run will find the agent logged out: log in with `claude` or `codex login` as well."
    )
