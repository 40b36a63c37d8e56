"""The real clients, with invented credentials, against the mock. `.ci/isolated` provides the namespace."""

import json
import socket
import sys
from pathlib import Path

from support import FIXTURES

MODULES = FIXTURES.parent / ".clients" / "node_modules"
END = {"text": "Finished."}


def require_loopback_only():
    assert [name for _, name in socket.if_nameindex() if name != "lo" and _is_up(name)] == [], "run under .ci/isolated"


def _is_up(name):
    import psutil

    return psutil.net_if_stats()[name].isup


def client_environment(root, project, port):
    """All that a client gets. Its `progress` is the one beside this Python."""
    require_loopback_only()
    (claude,) = MODULES.glob("@anthropic-ai/claude-code-linux-*/claude")
    (codex,) = MODULES.glob("@openai/codex-linux-*/vendor/*/bin/codex")
    config, codex_home, scratch = root / ".claude", root / ".codex", root / "tmp"
    for folder in (config, codex_home, scratch):
        folder.mkdir(exist_ok=True)
    onboarded = {"hasCompletedOnboarding": True, "theme": "dark"}
    (config / ".claude.json").write_text(
        json.dumps(onboarded | {"projects": {str(project): {"hasTrustDialogAccepted": True}}})
    )
    (codex_home / "config.toml").write_text(
        'model_provider = "mock"\n[model_providers.mock]\nname = "mock"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n'
        f'base_url = "http://127.0.0.1:{port}/v1"\n'
        # The scratch home lies in the temp folder, which the sandbox would otherwise leave writable.
        "[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true\n"
    )
    return {
        "PATH": f"{claude.parent}:{codex.parent}:{Path(sys.executable).parent}:/usr/bin:/bin",
        **{"HOME": str(root), "TMPDIR": str(scratch), "TZ": "Europe/Berlin", "LANG": "C.UTF-8", "SHELL": "/bin/bash"},
        **{"CLAUDE_CONFIG_DIR": str(config), "CLAUDE_CODE_TMPDIR": str(scratch), "CODEX_HOME": str(codex_home)},
        **{"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}", "CLAUDE_CODE_OAUTH_TOKEN": "dummy", "MOCK_KEY": "dummy"},
        **{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"},
    }


def run(live, api, *args, env=None, adjust=None):
    """`progress run` with the real clients. `adjust` may change their files just before."""
    variables = client_environment(live.root, live.project, api.server_port) | (env or {})
    if adjust:
        adjust()
    process = live.spawn("run", *args, env=variables)
    output = process.communicate(timeout=240)[0]
    print(output)
    return process.returncode, output


def results(api):
    return "\n".join(text for request in api.requests for kind, text in request.blocks() if kind == "result")


def shell(client, command):
    return (
        {"tool": "Bash", "input": {"command": command}}
        if client == "claude"
        else {"tool": "exec_command", "input": {"cmd": command}}
    )


def scripted(*replies):
    """A model that gives these replies in turn; a callable one is asked with the request. The last repeats."""
    queue = list(replies)

    def model(request):
        reply = queue.pop(0) if queue[1:] else queue[0]
        return reply(request) if callable(reply) else reply

    return model


def sandbox_settings(*writable):
    return {"sandbox": {"enabled": True, "allowUnsandboxedCommands": False, "filesystem": {"allowWrite": writable}}}
