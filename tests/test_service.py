import plistlib
import shlex
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from progressfile.runner.run import service_files
from support import PROGRESS
from support.desk import eventually, lines_of
from support.night import AGENT, QUICK_DONE, limit

COMMAND = ['/opt/my "odd" 100% it\'s $HOME <&>/python', "tick", "--home", "/home/a b/.claude"]


def test_the_units(snapshot):
    texts = [
        service_files.systemd_service(COMMAND),
        service_files.crontab_with("", COMMAND),
        service_files.launchd_plist(COMMAND),
    ]
    assert "\n".join([*texts, service_files.scheduled_task(COMMAND)]) == snapshot
    assert plistlib.loads(texts[2].encode())["ProgramArguments"] == COMMAND
    assert (
        ElementTree.fromstring(service_files.scheduled_task(COMMAND).encode("utf-16")).findtext(".//{*}Command")
        == COMMAND[0]
    )


def fake(desk, monkeypatch, **programs):
    """PATH holds nothing else, so the real scheduler is out of reach."""
    for name, script in programs.items():
        (desk.root / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (desk.root / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(desk.root))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have schedulers of their own")
class TestOnLinux:
    def test_cron_keeps_the_users_jobs(self, desk, monkeypatch):
        table = desk.root / "table"
        table.write_bytes(b"MAILTO=me\n\n# one\rline\r\n5 4 * * * backup\n")
        fake(desk, monkeypatch, crontab='if [ "$1" = -l ]; then cat ~/table; else cat > ~/table; fi')
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "invented")
        for _ in range(2):
            assert "CLAUDE_CODE_OAUTH_TOKEN is set here" in desk.ok("service", "install")
        assert table.read_text().count(" tick ") == 1 and "invented" not in table.read_text()
        assert desk.json("service", "status")["scheduler"] == "cron"
        desk.ok("service", "uninstall")
        assert table.read_bytes() == b"MAILTO=me\n\n# one\rline\r\n5 4 * * * backup\n"

    def test_a_table_that_cannot_be_read_is_not_overwritten(self, desk, monkeypatch):
        fake(desk, monkeypatch, crontab='[ "$1" = -l ] && echo denied >&2 && exit 1; touch ~/written')
        assert "denied" in desk.error("service", "install")

    def test_systemd_says_when_linger_is_needed(self, desk, monkeypatch):
        fake(desk, monkeypatch, systemctl='echo "$2" >> ~/calls', loginctl="echo Linger=no")
        assert "enable-linger" in desk.ok("service", "install") and "enable" in lines_of(desk.root / "calls")
        assert len(list(desk.root.glob(".config/systemd/user/*"))) == 2
        desk.ok("service", "uninstall")
        assert not list(desk.root.glob(".config/systemd/user/*"))


@pytest.mark.system
def test_systemd_accepts_the_units(live):
    service, timer = live.root / f"{service_files.NAME}.service", live.root / f"{service_files.NAME}.timer"
    service.write_text(service_files.systemd_service(COMMAND))
    timer.write_text(service_files.SYSTEMD_TIMER)
    done = subprocess.run(["systemd-analyze", "verify", service, timer], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.system
def test_real_cron_brings_a_killed_run_back(live, live_night, monkeypatch):
    live.home = live.root / 'it\'s "100%" home'
    live.registry = live.home / "state/wakeup_sessions.json"
    monkeypatch.setenv("PROGRESS_HOME", str(live.home))
    live.start("a", "b")
    live_night.script([QUICK_DONE], limit(time.time() + 30), [QUICK_DONE])
    live.ok("run", "--detach", "--agent-cmd", AGENT, "--margin", "1s", "--notify", "cat >> ../notices")
    eventually(lambda: live.events("waiting"))
    record = next(live.home.glob("state/plans/*/record.json"))
    subprocess.run(["kill", "-9", record.read_text().partition('"run_pid": ')[2].split()[0].strip(",")], check=True)
    # In a mount namespace of its own, this cron sees none of the machine's tables, and the machine none of ours.
    script = f"""
        for folder in /var/spool/cron /etc/cron.d /run; do mount -t tmpfs none $folder; done
        mount --bind /dev/null /etc/crontab; mkdir -m 1730 /var/spool/cron/crontabs
        {shlex.join(PROGRESS)} service install; exec cron -f"""
    with subprocess.Popen(["unshare", "--mount", "--propagation", "private", "sh", "-ec", script]) as cron:
        try:
            eventually(lambda: lines_of(live.root / "notices"), 150)
        finally:
            cron.terminate()
    assert lines_of(live.root / "notices") == ["job is finished: all 2 phases done."]
    report = live.json("report")
    assert len(report["done"]) == 2 and report["waiting_seconds"] > 20 and len(live.events("restarted")) == 1
    assert Path(live.events("attempt")[1]["log"]).read_text().startswith("Claude AI usage limit")
