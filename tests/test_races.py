"""Real processes, at the same moment."""

import json

from support import native


def outputs(processes):
    texts = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), texts
    return texts


def test_sixteen_registrations(live):
    folders = [live.root / f"p{n}" for n in range(16)]
    for folder in folders:
        folder.mkdir()
    outputs([live.spawn("init", "job", "-p", "a", cwd=folder) for folder in folders])
    assert len({entry["progress_file"] for entry in live.json("list")["sessions"]}) == 16


def test_sixteen_claims_then_sixteen_dones_beside_notes(live):
    live.write(native(*"abcdefghijklmnop"))
    live.ok("register")
    answers = outputs([live.spawn("next", "--worker", n, "--json") for n in range(16)])
    assert {json.loads(answer)["phase"]["id"] for answer in answers} == {str(n) for n in range(1, 17)}
    notes = [live.spawn("note", f"note {n}", "--phase", n) for n in range(1, 5)]
    outputs([*notes, *(live.spawn("done", "--worker", n) for n in range(16))])
    assert live.statuses() == ["done"] * 16 and live.text().count("note ") == 4
    assert len(live.events("done")) == 16 and live.entry()["status"] == "done"
