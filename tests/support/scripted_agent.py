"""An agent that does what a script says. Each start takes the script's next turn; the last one repeats.

A turn is a list of steps: ["sh", line], ["print", text], ["sleep", seconds], ["exit", code].
Every start is recorded in calls.jsonl, beside the script.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

script = Path(os.environ["HOME"], "script.json")
calls = script.with_name("calls.jsonl")
turns = json.loads(script.read_text())
number = len(calls.read_text().splitlines()) if calls.exists() else 0
with calls.open("a") as file:
    print(
        json.dumps({"args": sys.argv[1:], "brief": sys.stdin.read(), "env": dict(os.environ), "pid": os.getpid()}),
        file=file,
    )
for step, value in turns[min(number, len(turns) - 1)]:
    if step == "sh":
        subprocess.run(value, shell=True)
    elif step == "print":
        print(value, flush=True)
    elif step == "sleep":
        time.sleep(value)
    else:
        sys.exit(value)
