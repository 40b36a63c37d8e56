"""What `reconcile` says has happened between two texts of a plan."""

from itertools import count

import pytest

from progressfile.parsers.plan.parse import parse_plan
from progressfile.runner.core.reconcile import look_at, reconcile


def compare(before, after):
    """Each phase is named after its old title. A plan is written as `1. Sand, x 2. Prime`, with x for a tick."""

    def seen(text):
        rows = (f"- [x] {row[2:]}" if row.startswith("x ") else f"- [ ] {row}" for row in text.split(", "))
        return look_at(parse_plan("\n".join(rows)))

    old = {phase.title: phase for phase in seen(before)}
    return reconcile(old, seen(after), {}, (f"new {number}" for number in count(1)))


CASES = {
    "nothing": ("1. Sand, 2. Prime", "1. Sand, 2. Prime", []),
    "ticked and reopened": ("x 1. Sand, 2. Prime", "1. Sand, x 2. Prime", ["marked Sand", "marked Prime"]),
    "title before number": ("1. Sand, 2. Prime", "1. Sand, 2. Fill, 3. Prime", ["added new 1", "moved Prime"]),
    "swapped": ("Sand, Prime", "Prime, Sand", ["moved Sand"]),
    "reworded, by number": ("1. Sand, 2. Prime", "1. Sand, 2. Undercoat", ["reworded Prime"]),
    "reworded, by place": ("Sand, Prime, Paint", "Sand, Undercoat, Paint", ["reworded Prime"]),
    "reworded and moved": ("Sand, Prime, Paint", "Prime the door, Sand, Paint", ["reworded Prime", "moved Sand"]),
    "a slip mended": ("Sand, Paint the shde", "Sand, Paint the shed", ["reworded Paint the shde"]),
    "no spaces": ("下地を作る, 壁を白く塗る", "下地を作る, 壁を白く塗り直す", ["reworded 壁を白く塗る"]),
    "deleted, and another added": ("Sand, Prime", "Sand, Sweep", ["added new 1", "deleted Prime"]),
    "a shorter title elsewhere": ("Migrate and test, Ship", "Ship, Test", ["added new 1", "deleted Migrate and test"]),
    "a check shows which it is": (
        "1. Sand, 2. Prime | Verify: `a`",
        "1. Sand, 2. Fill, 3. Undercoat | Verify: `a`",
        ["added new 1", "reworded Prime"],
    ),
    "another title without the check": (
        "1. Sand, 2. Prime | Verify: `a`",
        "1. Sand, 2. Sweep",
        ["added new 1", "deleted Prime"],
    ),
    "a done phase is not reworded into an open one": (
        "1. Sand, x 2. Prime",
        "1. Sand, 2. Sweep",
        ["added new 1", "deleted Prime"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_what_has_happened(name):
    before, after, expected = CASES[name]
    comparison = compare(before, after)
    assert [f"{edit.what} {edit.identity}" for edit in comparison.edits] == expected
    assert not comparison.is_new_plan


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        ("1. Old one, 2. Old two", "1. New one, 2. New two", True),
        ("x 1. Set up, x 2. Build, x 3. Test", "1. Set up, 2. Paint, 3. Test", True),
        ("x 1. Set up, x 2. Build", "1. Set up, 2. Build", False),
        ("x Sand, Prime, Paint", "Prime, Paint, Dry, Sweep, Tidy, Rest", False),
        ("Sand, Prime, Paint", "Sand it, Prime it, Paint it", False),
    ],
)
def test_a_new_plan_is_told_from_an_edited_one(before, after, is_new):
    assert compare(before, after).is_new_plan == is_new
