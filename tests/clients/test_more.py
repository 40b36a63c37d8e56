"""Falling over, a phase's model and jobs, with the real clients."""

import json
import re
import time

import pytest

from support.clients import END, run, scripted, shell
from support.mock_api import MockApi, usage_limit
from support.repo import dirty, git, init_repository, subjects

pytestmark = pytest.mark.clients
BOTH = ("--agent", "claude", "--agent", "codex")


def client_of(request):
    return "claude" if "messages" in request.body else "codex"


def test_codex_takes_over_in_mid_phase_and_claude_is_back_after_its_reset(live):
    live.start("One", "Two")
    reset = []

    def limit(_request):
        reset.append(int(time.time()) + 10)
        return usage_limit(reset[0])

    def ends_after_the_reset(_request):
        time.sleep(max(reset[0] + 2 - time.time(), 0))
        return END

    begun = shell("claude", "touch half && progress note 'tiles are left'")
    models = {
        "claude": scripted(begun, limit, shell("claude", "progress done"), END),
        "codex": scripted(shell("codex", "mv half whole && progress done"), ends_after_the_reset),
    }
    with MockApi(lambda request: models[client_of(request)](request)) as api:
        code, _ = run(live, api, *BOTH, "--margin", "1s", "--verify", "test -e whole")
    assert code == 0
    attempts = [(event["phase"], event["agent"]) for event in live.events("attempt")]
    assert attempts == [("1", "claude"), ("1", "codex"), ("2", "claude")]
    refused, taken_over = api.requests[1:3]
    assert client_of(taken_over) == "codex" and "tiles are left" in json.dumps(taken_over.body)
    assert not [one for one in api.requests if client_of(one) == "claude" and refused.time < one.time < reset[0]]
    print(f"Codex was at work {taken_over.time - refused.time:.1f} s after the limit")


def test_a_phases_model_reaches_the_api(live):
    live.start("One | Model: haiku", "Two | Model: codex:small-one")
    models = {client: scripted(shell(client, "progress done"), END) for client in ("claude", "codex")}
    with MockApi(lambda request: models[client_of(request)](request)) as api:
        assert run(live, api, *BOTH)[0] == 0
    first, last = (request.body["model"] for request in (api.requests[0], api.requests[-1]))
    assert "haiku" in first and last == "small-one"


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_three_jobs_work_in_their_sandboxes_and_leave_nothing_behind(live, client):
    live.start(*(f"Part {number} | Needs: none" for number in range(1, 5)))
    init_repository()
    begun = set()

    def model(request):
        blocks = list(request.blocks())
        if any(kind == "result" and "Reported as done" in text for kind, text in blocks):
            return END
        phase = re.search(r"=== Your phase ===\nPhase (\d+)", "\n".join(text for _, text in blocks))[1]
        begun.add(phase)
        return shell(client, f"touch made-{phase} && progress done" if len(begun) >= 3 else "sleep 1")

    with MockApi(model) as api:
        assert run(live, api, "--agent", client, "--jobs", 3, "--commit", "--attempts", 1)[0] == 0
    assert sorted(git("ls-files").split()) == ["PROGRESS.md", *(f"made-{number}" for number in range(1, 5))]
    assert (len(subjects()), dirty(), len(git("worktree", "list").splitlines())) == (4, [], 1)
    assert not (live.project / ".claude").exists()
