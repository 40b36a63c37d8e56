"""The real Codex under `progress run`: its quota, its billing and its environment."""

import base64
import json
import time

import pytest

from support.clients import END, run, scripted, shell
from support.mock_api import MockApi
from support.repo import write

pytestmark = pytest.mark.clients
DONE = [shell("codex", "progress done"), END]


def configure(live, before="", after="", auth=None):
    def adjust():
        config = live.root / ".codex/config.toml"
        config.write_text(before + config.read_text() + after)
        if auth:
            (live.root / ".codex/auth.json").write_text(json.dumps(auth))

    return adjust


def invented_login():
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a", "chatgpt_user_id": "u"}
    claims = {"exp": int(time.time()) + 99999, "https://api.openai.com/auth": account}
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, claims)]
    token = ".".join([*parts, "x"])
    tokens = {"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "a"}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": time.strftime("%FT%TZ", time.gmtime())}


def usage_page(used):
    window = {"used_percent": used, "limit_window_seconds": 18000, "reset_after_seconds": 3600}
    window["reset_at"] = int(time.time()) + 3600
    limit = {"allowed": True, "limit_reached": False, "primary_window": window}
    credits = {"has_credits": True, "unlimited": False, "balance": "25"}
    return {"usage": {"plan_type": "plus", "rate_limit": limit, "credits": credits}}


def usage_headers(used):
    values = {"primary-used-percent": used, "primary-window-minutes": 300, "primary-reset-at": int(time.time()) + 3600}
    values |= {"credits-has-credits": "true", "credits-unlimited": "false", "credits-balance": "25"}
    return {"headers": {f"x-codex-{name}": value for name, value in values.items()}}


@pytest.mark.parametrize(
    ("used", "options", "works"),
    [(100, [], False), (85, ["--reserve", 20], False), (85, [], True), (100, ["--allow-overage"], True)],
)
def test_the_quota_is_known_before_the_first_request(live, used, options, works):
    live.start("One")
    with MockApi(scripted(*DONE), usage_page(used)) as api:
        address = f'chatgpt_base_url = "http://127.0.0.1:{api.server_port}/backend-api/"\n'
        adjust = configure(live, address, auth=invented_login())
        run(live, api, "--agent", "codex", "--until", "10m", *options, adjust=adjust)
    assert bool(api.everything) == works
    assert live.statuses() == ["done" if works else "pending"]


def test_it_is_ended_when_it_goes_over_to_credits(live):
    live.start("One")
    with MockApi(scripted(shell("codex", "sleep 1") | usage_headers(100))) as api:
        output = run(live, api, "--agent", "codex", "--until", "10m")[1]
    assert "would cost money" in output
    assert len(api.requests) <= 2


def test_the_reserve_follows_what_the_last_phase_has_seen(live):
    live.start("One", "Two")
    with MockApi(scripted(DONE[0], END | usage_headers(85))) as api:
        run(live, api, "--agent", "codex", "--until", "10m", "--reserve", 20)
    assert live.statuses() == ["done", "pending"]


def test_a_spend_cap_pauses(live):
    live.start("One", "Two")
    headers = {"x-codex-rate-limit-reached-type": "workspace_member_usage_limit_reached"}
    cap = {"status": 429, "error": {"type": "usage_limit_reached", "plan_type": "team"}, "headers": headers}
    with MockApi(scripted(cap)) as api:
        assert "spend cap; raise it" in run(live, api, "--agent", "codex")[1]
    assert live.statuses() == ["in_progress", "pending"]


@pytest.mark.parametrize(
    ("choice", "named"),
    [
        (["-c", 'model_provider="openai"'], "API key"),
        (["-c", 'model_provider="cloud"'], "provider cloud"),
        (["--profile", "paid"], "provider other"),
    ],
)
def test_another_account_is_refused_without_the_flag(live, choice, named):
    live.start("One")
    cloud = '[model_providers.cloud]\nname = "cloud"\nbase_url = "https://cloud.invalid"\nenv_key = "MOCK_KEY"\n'
    write({"../.codex/paid.config.toml": 'model_provider = "other"\n' + cloud.replace("cloud", "other")})
    with MockApi(scripted(*DONE)) as api:
        adjust = configure(live, after=cloud, auth={"OPENAI_API_KEY": "invented"})
        options = ["--agent", "codex", "--dry-run", "--", *choice]
        code, output = run(live, api, *options, adjust=adjust)
        assert run(live, api, "--allow-api-key", *options, adjust=adjust)[0] == 0
    assert code == 1
    assert named in output


@pytest.mark.parametrize(
    "policy", ['inherit = "core"', 'include_only = ["PATH", "HOME"]', 'inherit = "none"\nset = {{HOME = "{}"}}']
)
def test_it_reports_whatever_its_commands_inherit(live, policy):
    live.start("One")
    adjust = configure(live, after=f"[shell_environment_policy]\n{policy.format(live.root)}\n")
    with MockApi(scripted(*DONE)) as api:
        assert run(live, api, "--agent", "codex", "--attempts", 1, adjust=adjust)[0] == 0
