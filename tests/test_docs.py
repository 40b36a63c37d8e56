"""The manual's examples are true, and its links lead somewhere."""

import re

import pytest

from support import FIXTURES

ROOT = FIXTURES.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = re.findall(r"^### (.*?)\n(.*?)```diff\n(.*?)```", (ROOT / "docs/plans.md").read_text("utf-8"), re.S | re.M)
assert EXAMPLES


@pytest.mark.parametrize(("prose", "diff"), [e[1:] for e in EXAMPLES], ids=[e[0] for e in EXAMPLES])
def test_each_shapes_before_and_after(desk, prose, diff):
    before, after = ("".join(f"{row[1:]}\n" for row in diff.splitlines() if row[:1] != sign) for sign in "+-")
    options = ["--file", desk.plan, *(["--by", "heading"] if "--by heading" in prose else [])]
    desk.write(before)
    desk.ok("done", desk.json("next", *options)["phase"]["id"], "--next", *options)
    assert desk.text() == after


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
