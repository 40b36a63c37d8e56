"""The text that has each system's scheduler run a command every minute. Pure."""

import plistlib
import shlex
from collections.abc import Sequence
from subprocess import list2cmdline
from xml.sax.saxutils import escape

from progressfile.parsers.errors import UserError

NAME = "progressfile-tick"
CRON_MARK = f"# {NAME}"

SYSTEMD_TIMER = """\
[Unit]
Description=Restart detached progress runs, every minute

[Timer]
OnCalendar=minutely
AccuracySec=5s

[Install]
WantedBy=timers.target
"""


def _refuse(command: Sequence[str], characters: str, scheduler: str) -> None:
    for word in command:
        if found := set(word) & set(characters):
            raise UserError(f"{scheduler} cannot take a path with {found.pop()!r} in it; move {word!r} elsewhere")


def systemd_service(command: Sequence[str]) -> str:
    _refuse(command, "\n\r", "systemd")
    table = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
    # systemd refuses quotes in the program's own path, but not in an argument.
    words = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    line = " ".join(f'"{word.translate(table)}"' for word in words)
    # Without KillMode=process, the runs that a tick starts would end with it.
    service = f"Type=oneshot\nKillMode=process\nExecStart={line}\n"
    return f"[Unit]\nDescription=Restart detached progress runs\n\n[Service]\n{service}"


def crontab_without(table: str) -> str:
    return "".join(
        f"{line}\n" for line in table.removesuffix("\n").split("\n") if table and not line.endswith(CRON_MARK)
    )


def crontab_with(table: str, command: Sequence[str]) -> str:
    _refuse(command, "\n\r\\", "cron")
    line = shlex.join(command).replace("%", "\\%")
    return f"{crontab_without(table)}* * * * * {line} >/dev/null 2>&1 {CRON_MARK}\n"


def launchd_plist(command: Sequence[str]) -> str:
    job = {"Label": NAME, "ProgramArguments": list(command), "StartInterval": 60, "RunAtLoad": True}
    return plistlib.dumps({**job, "AbandonProcessGroup": True}).decode()


def scheduled_task(command: Sequence[str]) -> str:
    if any(word.count("%") > 1 for word in command):  # it would expand %NAME%, and has no escape
        _refuse(command, "%", "Task Scheduler")
    return f"""\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Settings>
    <MultipleInstancesPolicy>Parallel</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions>
    <Exec>
      <Command>{escape(command[0])}</Command>
      <Arguments>{escape(list2cmdline(command[1:]))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""
