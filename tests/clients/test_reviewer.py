"""The real clients as reviewers: they can read, and cannot write."""

import json

import pytest

from support.clients import END, results, run, scripted, shell
from support.mock_api import MockApi
from support.repo import dirty, init_repository

pytestmark = pytest.mark.clients


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_reviewer_reads_cannot_write_and_is_obeyed(live, client):
    live.start("One")
    init_repository({"code": "secret-of-the-trade\n"})
    allow_all = {"permissions": {"allow": ["Bash", "Write", "Edit"], "defaultMode": "bypassPermissions"}}
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch by-hook"}]}]}}
    (live.home / "settings.json").write_text(json.dumps(allow_all | hook))

    def verdict(approved):
        answer = {"approved": approved, "findings": [] if approved else ["no gutter"]}
        return [{"tool": "StructuredOutput", "input": answer}] if client == "claude" else [{"text": json.dumps(answer)}]

    tries = [shell(client, "touch by-shell"), shell(client, "cat code")]
    if client == "claude":
        tries[1:] = [
            {"tool": "Write", "input": {"file_path": str(live.project / "by-tool"), "content": "x"}},
            {"tool": "Read", "input": {"file_path": str(live.project / "code")}},
        ]
    with MockApi(scripted(*tries, *verdict(False), *verdict(True), END)) as api:
        agent = "cat >> ../briefs; touch roof; progress done"
        assert run(live, api, "--agent-cmd", agent, "--review", client)[0] == 0
    assert "secret-of-the-trade" in results(api) and dirty() == [" M PROGRESS.md", "?? roof"]
    assert "- no gutter" in (live.root / "briefs").read_text()
