"""The `--agent-cmd` lines of docs/agents.md, with the real Gemini CLI, OpenCode and Copilot CLI."""

import json
import re
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from support import FIXTURES
from support.clients import END, MODULES, run, scripted
from support.mock_api import MockApi
from support.repo import write

pytestmark = pytest.mark.clients
HOUR = 3600
# The replies are invented. Their wording is that of the clients' source, or of their users' reports.
LIMITS = {
    "gemini": (
        {
            "code": 429,
            "message": "You have exhausted your capacity on this model. Your quota will reset after 15h57m40s.",
            "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "57460s"}],
        },
        57460,
    ),
    "opencode": ({"message": "5 hour usage limit reached. It will reset in 2 hours."}, 2 * HOUR),
    "copilot": ({"message": "Sorry, you've hit a rate limit. Please try again in 3 hours."}, 3 * HOUR),
}


def run_documented_line(live, api, client, *options):
    manual = (FIXTURES.parent / "docs/agents.md").read_text("utf-8")
    (line,) = re.findall(rf"^progress run (--agent-cmd .*\b{client} .*)$", manual, re.M)
    address = f"http://127.0.0.1:{api.server_port}"
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}}
    provider["options"] = {"baseURL": f"{address}/v1", "apiKey": "dummy"}
    folders = [*MODULES.glob("opencode-linux-*64/bin"), *MODULES.glob("@github/copilot-linux-*64"), MODULES / ".bin"]
    write({"../.gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}})})
    env = {
        "PATH": ":".join(map(str, [*folders, Path(shutil.which("node")).parent, "/usr/bin", "/bin"])),
        **{"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": address, "GEMINI_MODEL": "gemini-2.5-pro"},
        "OPENCODE_CONFIG_CONTENT": json.dumps({"model": "mock/m", "provider": {"mock": provider}}),
        **{"OPENCODE_DISABLE_MODELS_FETCH": "1", "COPILOT_OFFLINE": "true", "COPILOT_MODEL": "m"},
        **{"COPILOT_PROVIDER_BASE_URL": f"{address}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"},
    }
    return run(live, api, *shlex.split(line), "--attempts", 1, *options, env=env)


@pytest.mark.parametrize("client", LIMITS)
def test_it_edits_and_reports_and_may_run_nothing_else(live, client):
    live.start("Paint the shed")
    path = str(live.project / "made")
    edit = {
        "gemini": {"tool": "write_file", "input": {"file_path": path, "content": "x"}},
        "opencode": {"tool": "write", "input": {"filePath": path, "content": "x"}},
        "copilot": {"tool": "create", "input": {"path": path, "file_text": "x"}},
    }
    shell = "run_shell_command" if client == "gemini" else "bash"
    lines = ["python3 -m venv --without-pip other", "progress done --note 'all red'"]
    commands = [{"tool": shell, "input": {"command": line, "description": "run"}} for line in lines]
    with MockApi(scripted(edit[client], *commands, END)) as api:
        assert run_documented_line(live, api, client, "--verify", "test -e made")[0] == 0
    assert "Paint the shed" in json.dumps(api.requests[0].body)
    assert live.json("diff", 1)["files"] == ["made"]


@pytest.mark.parametrize("client", LIMITS)
def test_its_limit_is_understood(live, client):
    live.start("One")
    error, seconds = LIMITS[client]
    with MockApi(scripted({"status": 429, "error": error, "headers": {"retry-after": seconds}})) as api:
        run_documented_line(live, api, client, "--until", "30m")
    assert live.entry()["reason"] == "deadline"
    (limit,) = live.json("window")["limits"][client].values()
    assert seconds - 60 < (datetime.fromisoformat(limit["reset_at"]) - datetime.now(UTC)).total_seconds() <= seconds
