"""Whether this machine can give Claude Code a sandbox."""

import shutil
import subprocess
import sys
from functools import cache


def why_no_sandbox() -> str:
    """With the fix, if there is one. Empty where a sandbox works."""
    if sys.platform == "darwin":
        return ""
    if sys.platform == "win32":
        return "Windows has none; run under WSL2"
    bwrap = shutil.which("bwrap")
    if not bwrap or not shutil.which("socat"):
        return "install bubblewrap and socat"
    if not _works(bwrap):
        return "bubblewrap cannot start here; allow it user namespaces"
    return ""


@cache
def _works(bwrap: str) -> bool:
    """In a container or under AppArmor it may not, and then every command of the agent would fail."""
    trial = [bwrap, "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "/bin/sh", "-c", ":"]
    try:
        return subprocess.run(trial, capture_output=True, stdin=subprocess.DEVNULL, timeout=10).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
