"""For each system's scheduler, the configuration that runs a command every minute. Pure."""

import plistlib
import shlex
from collections.abc import Sequence
from subprocess import list2cmdline
from xml.sax.saxutils import escape

from progressfile.parsers.errors import UserError

NAME = "progressfile-tick"
CRON_MARK = f"# {NAME}"
_SYSTEMD_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})

SYSTEMD_TIMER = """\
[Unit]
Description=Restart detached progress runs, every minute

[Timer]
OnCalendar=minutely
AccuracySec=5s

[Install]
WantedBy=timers.target
"""


def _refuse_characters(command: Sequence[str], characters: str, scheduler: str) -> None:
    for word in command:
        if found := set(word) & set(characters):
            raise UserError(f"{scheduler} cannot take a path with {found.pop()!r} in it; move {word!r} elsewhere")


def systemd_service(command: Sequence[str]) -> str:
    _refuse_characters(command, "\n\r", "systemd")
    # systemd refuses quotes in the program's own path, but not in an argument, so the shell starts the program.
    words = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    line = " ".join(f'"{word.translate(_SYSTEMD_ESCAPES)}"' for word in words)
    # Without KillMode=process, the runs that a tick starts would end with it.
    return f"""\
[Unit]
Description=Restart detached progress runs

[Service]
Type=oneshot
KillMode=process
ExecStart={line}
"""


def crontab_without(table: str) -> str:
    if not table:
        return ""
    lines = table.removesuffix("\n").split("\n")
    return "".join(f"{line}\n" for line in lines if not line.endswith(CRON_MARK))


def crontab_with(table: str, command: Sequence[str]) -> str:
    _refuse_characters(command, "\n\r\\", "cron")
    line = shlex.join(command).replace("%", "\\%")
    return f"{crontab_without(table)}* * * * * {line} >/dev/null 2>&1 {CRON_MARK}\n"


def launchd_plist(command: Sequence[str]) -> str:
    job = {
        "Label": NAME,
        "ProgramArguments": list(command),
        "StartInterval": 60,
        "RunAtLoad": True,
        "AbandonProcessGroup": True,  # or the runs that a tick starts would end with it
    }
    return plistlib.dumps(job).decode()


def scheduled_task(command: Sequence[str]) -> str:
    # Task Scheduler expands %NAME%, and there is no way to escape it.
    if any(word.count("%") > 1 for word in command):
        _refuse_characters(command, "%", "Task Scheduler")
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
