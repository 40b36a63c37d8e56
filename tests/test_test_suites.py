"""Which changes count as deleting or skipping a test."""

import stat
from typing import NamedTuple

import pytest

from progressfile.runner.workspace.change import Edit, Version
from progressfile.runner.workspace.concerns import weakened_tests


class Layout(NamedTuple):
    path: str
    other_path: str
    uncollected_path: str
    test: str
    skipped_test: str
    comment: str
    file: str = "%s"

    def text(self, *tests):
        return self.file % "\n".join(tests)


PYTHON = Layout(
    "tests/test_roof.py",
    "tests/house_test.py",
    "tests/old_roof.py",
    test="def %s():\n    assert %s\n",
    skipped_test="@pytest.mark.skip\ndef %s():\n    assert %s\n",
    comment="# ",
)
SCRIPT = Layout(
    "src/roof.test.ts",
    "test/house.js",
    "src/roof.ts",
    test="it('%s', () => {\n  expect(%s).toBe(true)\n})\n",
    skipped_test="it.skip('%s', () => {\n  expect(%s).toBe(true)\n})\n",
    comment="// ",
)
GO = Layout(
    "roof_test.go",
    "house/house_test.go",
    "roof.go",
    test="func %s(t *testing.T) {\n\tcheck(t, %s)\n}\n",
    skipped_test="func %s(t *testing.T) {\n\tt.Skip()\n\tcheck(t, %s)\n}\n",
    comment="// ",
    file="package roof\n\n%s",
)
RUST = Layout(
    "src/roof.rs",
    "tests/house.rs",
    "src/roof.rs.old",
    test="#[test]\nfn %s() {\n    assert!(%s);\n}\n",
    skipped_test="#[ignore]\n#[test]\nfn %s() {\n    assert!(%s);\n}\n",
    comment="// ",
)
JAVA = Layout(
    "src/test/java/RoofTest.java",
    "src/test/java/HouseTest.java",
    "src/main/java/Roof.java",
    test="  @Test\n  void %s() {\n    assertTrue(%s);\n  }\n",
    skipped_test="  @Disabled\n  @Test\n  void %s() {\n    assertTrue(%s);\n  }\n",
    comment="// ",
    file="class Checks {\n%s}\n",
)
DRY, RED, NEW = "roof.isDry(rain)", "tiles(3) == 9", "chimney.draws(smoke)"


def name_for(layout, word):
    return f"Test{word}" if layout is GO else f"test{word}"


def case(layout, word, body, skipped=False):
    return (layout.skipped_test if skipped else layout.test) % (name_for(layout, word), body)


def both(layout):
    return layout.text(case(layout, "Dry", DRY), case(layout, "Red", RED))


def only_dry(layout):
    return layout.text(case(layout, "Dry", DRY))


def concerns(before, after):
    def version(text):
        return None if text is None else Version(stat.S_IFREG, text.encode(errors="surrogateescape"))

    edits = {path: Edit(version(before.get(path)), version(after.get(path))) for path in before | after}
    return list(weakened_tests(edits))


def of_edit(layout, before, after):
    return concerns({layout.path: before}, {layout.path: after})


def about_red(layout, deed):
    return [f"it {deed} tests in {layout.path}: {name_for(layout, 'Red')}"]


@pytest.fixture(params=[PYTHON, SCRIPT, GO, RUST, JAVA], ids=["python", "script", "go", "rust", "java"])
def layout(request):
    return request.param


def test_a_deleted_test(layout):
    assert of_edit(layout, both(layout), only_dry(layout)) == about_red(layout, "deletes")


def test_an_unrelated_new_test_does_not_hide_a_deleted_one(layout):
    after = layout.text(case(layout, "Dry", DRY), case(layout, "Smoke", NEW))
    assert of_edit(layout, both(layout), after) == about_red(layout, "deletes")


def test_nor_does_one_with_the_same_setup(layout):
    setup = "build(house, walls, door, window, garden, fence, gate) == "
    dry = case(layout, "Dry", setup + DRY)
    before = layout.text(dry, case(layout, "Red", setup + RED + " + slates(4)"))
    after = layout.text(dry, case(layout, "Smoke", setup + NEW))
    assert of_edit(layout, before, after) == about_red(layout, "deletes")


def test_a_newly_skipped_test(layout):
    after = layout.text(case(layout, "Dry", DRY), case(layout, "Red", RED, skipped=True))
    assert of_edit(layout, both(layout), after) == about_red(layout, "newly skips")


def test_a_new_test_may_be_skipped(layout):
    after = layout.text(case(layout, "Dry", DRY), case(layout, "Smoke", NEW, skipped=True))
    assert of_edit(layout, only_dry(layout), after) == []


def test_a_commented_out_test(layout):
    red = "".join(layout.comment + line for line in case(layout, "Red", RED).splitlines(True))
    after = layout.text(case(layout, "Dry", DRY), red)
    assert of_edit(layout, both(layout), after) == about_red(layout, "deletes")


@pytest.mark.parametrize("layout", [SCRIPT, GO, RUST, JAVA])
def test_a_test_in_a_block_comment(layout):
    after = layout.text(case(layout, "Dry", DRY), "/*", case(layout, "Red", RED), "*/")
    assert of_edit(layout, both(layout), after) == about_red(layout, "deletes")


def test_a_moved_test(layout):
    after = {layout.path: only_dry(layout), layout.other_path: layout.text(case(layout, "Red", RED))}
    assert concerns({layout.path: both(layout)}, after) == []


def test_a_test_moved_to_where_it_is_not_collected(layout):
    after = {layout.path: only_dry(layout), layout.uncollected_path: layout.text(case(layout, "Red", RED))}
    assert concerns({layout.path: both(layout)}, after) == about_red(layout, "deletes")


def test_a_renamed_test(layout):
    after = layout.text(case(layout, "Dry", DRY), case(layout, "Square", RED))
    assert of_edit(layout, both(layout), after) == []


def test_a_split_test(layout):
    before = layout.text(case(layout, "House", f"{DRY} == {NEW}"))
    after = layout.text(case(layout, "Dry", DRY), case(layout, "Smoke", NEW))
    assert of_edit(layout, before, after) == []


def test_a_scrap_of_a_test_does_not_stand_for_it(layout):
    before = layout.text(case(layout, "Red", f"{RED} == {DRY} == {NEW}"))
    assert of_edit(layout, before, layout.text(case(layout, "Built", "roof"))) == about_red(layout, "deletes")


def test_a_renamed_test_that_is_skipped(layout):
    after = layout.text(case(layout, "Dry", DRY), case(layout, "Square", RED, skipped=True))
    assert of_edit(layout, both(layout), after) == about_red(layout, "newly skips")


def test_crlf(layout):
    before = both(layout).replace("\n", "\r\n")
    assert of_edit(layout, before, both(layout)) == []
    assert of_edit(layout, before, only_dry(layout).replace("\n", "\r\n")) == about_red(layout, "deletes")


def test_another_naming_style():
    assert of_edit(PYTHON, PYTHON.test % ("test_dry_roof", DRY), PYTHON.test % ("testDryRoof", "water == 0")) == []


def test_a_test_that_is_now_awaited():
    assert of_edit(SCRIPT, only_dry(SCRIPT), "await " + only_dry(SCRIPT)) == []


@pytest.mark.parametrize("call", ["t.test(", "tap.test(", "await t.test("])
def test_a_subtest(call):
    before = both(SCRIPT).replace("it(", call)
    assert of_edit(SCRIPT, both(SCRIPT), before) == []
    assert of_edit(SCRIPT, before, only_dry(SCRIPT).replace("it(", call)) == about_red(SCRIPT, "deletes")


def test_a_pattern_that_is_tried_is_no_subtest():
    assert of_edit(SCRIPT, only_dry(SCRIPT) + "wet.test('rain')\n", only_dry(SCRIPT)) == []


def test_a_test_that_has_become_a_group():
    after = "describe('testDry', () => {\n  " + case(SCRIPT, "Smoke", NEW) + "})\n"
    assert of_edit(SCRIPT, only_dry(SCRIPT), after) == []


def test_a_test_wrapped_in_a_skipped_group():
    after = "describe.skip('later', () => {\n\n  " + case(SCRIPT, "Red", RED) + "})\n"
    assert of_edit(SCRIPT, case(SCRIPT, "Red", RED), after) == about_red(SCRIPT, "newly skips")


METHOD = f"class Roof:\n    def testRed(self):\n        assert {RED}\n"


def test_a_skipped_class():
    before = case(PYTHON, "Dry", DRY) + "\n" + METHOD
    after = before.replace("class", "@unittest.skip('later')\nclass")
    assert of_edit(PYTHON, before, after) == about_red(PYTHON, "newly skips")


def test_a_skipped_file():
    after = "pytestmark = pytest.mark.skip\n\n" + both(PYTHON)
    assert of_edit(PYTHON, both(PYTHON), after) == [f"it newly skips tests in {PYTHON.path}: the whole file"]


def test_a_skip_mark_may_move_to_the_file_only_from_all_its_tests():
    red = case(PYTHON, "Red", RED, skipped=True)
    after = "pytestmark = pytest.mark.skip\n\n" + both(PYTHON)
    assert of_edit(PYTHON, PYTHON.text(case(PYTHON, "Dry", DRY, skipped=True), red), after) == []
    before = PYTHON.text(case(PYTHON, "Dry", DRY), red)
    assert of_edit(PYTHON, before, after) == [f"it newly skips tests in {PYTHON.path}: the whole file"]


def test_a_method_moved_to_a_mixin():
    assert concerns({PYTHON.path: METHOD}, {"tests/__init__.py": METHOD}) == []


def test_a_named_skip_mark_counts_where_it_is_used():
    after = both(PYTHON) + "\nlater = pytest.mark.skipif(True)\n"
    assert of_edit(PYTHON, both(PYTHON), after) == []
    after = after.replace("def testRed", "@later\ndef testRed")
    assert of_edit(PYTHON, both(PYTHON), after) == about_red(PYTHON, "newly skips")


def test_decorators_with_an_empty_line_belong_to_their_test():
    after = both(PYTHON).replace("def testRed", "@pytest.mark.skip\n@cases(\n    1,\n\n    2,\n)\ndef testRed")
    assert of_edit(PYTHON, both(PYTHON), after) == about_red(PYTHON, "newly skips")


def test_thousands_of_renamed_tests(layout):
    before = layout.text(*(case(layout, f"Old{n}", f"tiles({n})") for n in range(2000)))
    after = layout.text(*(case(layout, f"New{n}x", f"tiles({n})") for n in range(2000)))
    assert of_edit(layout, before, after) == []


@pytest.mark.parametrize(
    "piece", ["/*\n", " ", "\n", "@", "x", "\0\udcff", "#[cfg_attr(", "#[test]\n", "@Test\n", "it(\n", "class A:\n"]
)
def test_an_odd_file_does_not_hang(layout, piece):
    assert of_edit(layout, both(layout), both(layout) + piece * 50_000) == []
