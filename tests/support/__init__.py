"""What the tests and benchmarks share."""

import sys
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROGRESS = [sys.executable, "-P", "-m", "progressfile.runner"]


def native(*phases):
    """A native plan. A phase is `title`, or `title | more fields`."""
    rows = []
    for number, phase in enumerate(phases, 1):
        title, _, fields = phase.partition(" | ")
        rows.append(f"- [ ] Phase {number}: {title} | Status: **pending**{fields and ' | ' + fields} | Notes: —\n")
    return "# PROGRESS — test\n\n## Phases\n" + "".join(rows)
