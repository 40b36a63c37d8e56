"""The usual layouts and skip marks of tests, and finding the tests in a file's text."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple


class Language(NamedTuple):
    files: str  # the paths from which tests are collected
    test: str  # the line on which one begins; it captures the name
    skip: str
    group: str = r"(?!)"  # the line on which a class or another block of tests begins; likewise
    comment: str = r"^[ \t]*(?://(?!go:).*|/\*(?s:.*?)(?:\*/|\Z))"


_SCRIPT = r"\.[cm]?[jt]sx?$"
_TITLE = r"""(?:\.\w+)*\(\s*(?:'([^'\n]+)|"([^"\n]+)|`([^`\n]+))"""
_PYTHON = Language(
    files=r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$",
    test=r"^[ \t]*(?:async )?def (test\w*)",
    skip=r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail)\(|\bskipTest\(|\braise (?:\w+\.)?SkipTest"
    r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|__test__ = False",
    group=r"^[ \t]*class (\w+)",
    comment=r"^[ \t]*#.*",
)
LANGUAGES = (
    _PYTHON,
    # These files are not collected, but test classes inherit methods from them.
    _PYTHON._replace(
        files=r"(?:^|/)test\w*/(?:.*/)?_?(?:__init__|base|common|mixins?)\.py$",
        test=r"^[ \t]+(?:async )?def (test\w*)",
    ),
    Language(
        files=rf"[._-](?:test|spec){_SCRIPT}|(?:^|/)(?:__tests__|tests?|spec)/.*{_SCRIPT}|(?:^|/)test[^/]*{_SCRIPT}",
        test=rf"^[ \t]*(?:await )?(?:[xf]|t\.|tap\.)?(?:it|test){_TITLE}",
        # `only` skips all the others.
        skip=r"\b(?:it|test|describe|suite|this|t)\.(?:skip|skipIf|todo|failing|fails|fixme|only)\b"
        r"|^[ \t]*(?:xit|xtest|xdescribe|fit|fdescribe)\(|\bskip: true",
        group=rf"^[ \t]*(?:await )?[xf]?(?:describe|suite){_TITLE}",
    ),
    Language(
        files=r"_test\.go$",
        test=r"^func (?:\([^()\n]*\) )?((?:Test|Fuzz)\w*)\(",
        skip=r"\.Skip(?:f|Now)?\(|^//go:build ignore",
    ),
    Language(
        files=r"\.rs$",
        test=r"^[ \t]*#\[(?:\w+::)*(?:test|rstest)\b[^{]{0,600}?\bfn (\w+)",
        skip=r"#\[ignore\b|#\[cfg_attr\([^\n]{0,200}\bignore\b",
    ),
    Language(
        files=r"(?:^|/)tests?/.*\.java$|(?:Tests?|IT)\.java$",
        test=r"^[ \t]*@(?:Test|ParameterizedTest|RepeatedTest)\b[^;]{0,600}?\bvoid (\w+)",
        skip=r"@(?:Disabled\w*|Ignore)\b|\benabled *= *false|\bassumeTrue\(false",
        group=r"^[ \t]*(?:(?:public|abstract|static|final) )*class (\w+)",
    ),
)
_SKIP_ALIAS = re.compile(r"^(?!pytestmark)(\w+) = (?:pytest\.)?mark\.(?:skip|skipif|xfail)\b", re.M)
_STATEMENT = re.compile(r"^([ \t]*)[^\s)\]}]", re.M)
_WORD = re.compile(r"\w+")
# Nearly every test has these, so they do not show that two tests are the same.
_COMMON_WORDS = {
    *("def", "async", "await", "self", "assert", "assertEqual", "assertEquals", "assert_eq", "expect", "toBe"),
    *("toEqual", "it", "test", "Test", "function", "const", "let", "var", "func", "fn", "t", "T", "testing"),
    *("public", "void", "if", "err", "nil"),
}


class TestCase(NamedTuple):
    name: str  # empty for all that stands outside the tests and their groups
    words: Counter[str]  # of its text, without the name
    skip_marks: int  # with those of the groups around it
    is_group: bool = False


class _Block(NamedTuple):
    name: str
    is_group: bool
    indent: int
    start: int
    end: int


def tests_in(path: str, data: bytes) -> list[TestCase]:
    """Empty if no tests would be collected from such a file."""
    language = next((language for language in LANGUAGES if re.search(language.files, path)), None)
    if not language:
        return []
    text = _plain_text(language, data)
    if not re.search(language.test, text, re.M):
        return []
    tests = []
    outside = []
    position = 0
    groups: list[tuple[int, int]] = []  # the indent and skip marks of each one that is open
    for block in _blocks(language, text):
        outside.append(text[position : block.start])
        position = block.end
        groups = [(indent, marks) for indent, marks in groups if indent < block.indent]
        test = _test_case(language, block.name, text[block.start : block.end])
        inherited = sum(marks for _, marks in groups)
        tests.append(test._replace(skip_marks=test.skip_marks + inherited, is_group=block.is_group))
        if block.is_group:
            groups.append((block.indent, test.skip_marks))
    return [_test_case(language, "", "".join(outside) + text[position:]), *tests]


def _plain_text(language: Language, data: bytes) -> str:
    """Without comments. A skip mark that has a name of its own counts where it is used."""
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    text = re.sub(language.comment, "", text, flags=re.M)
    aliases = set(_SKIP_ALIAS.findall(text))
    text = re.sub(r"(?:@|\bpytestmark = |\bmarks=)(\w+)", lambda use: "@skip" if use[1] in aliases else use[0], text)
    return _SKIP_ALIAS.sub(r"\1", text)


def _blocks(language: Language, text: str) -> Iterator[_Block]:
    """Each test, and each group as far as its first test."""
    tests = list(re.finditer(language.test, text, re.M))
    groups = list(re.finditer(language.group, text, re.M))
    block = None
    head_end = 0
    for head in sorted(tests + groups, key=lambda head: head.start()):
        is_group = head.re.pattern == language.group
        indent = len(head[0]) - len(head[0].lstrip())
        if block and is_group and not block.is_group and indent > block.indent:
            continue  # a class in a test's body
        start = _start_of_decorators(text, head_end, head.start(), indent)
        if block:
            yield block._replace(end=_end_of_body(text, head_end, start, block.indent))
        block = _Block(next(filter(None, head.groups())), is_group, indent, start, len(text))
        head_end = head.end()
    if block:
        yield block._replace(end=_end_of_body(text, head_end, len(text), block.indent))


def _start_of_decorators(text: str, earliest: int, start: int, indent: int) -> int:
    lines = [line for line in _STATEMENT.finditer(text, earliest, start) if len(line[1]) <= indent]
    while lines and text.startswith(("@", "#["), lines[-1].end(1)):
        start = lines.pop().start()
    return start


def _end_of_body(text: str, start: int, latest: int, indent: int) -> int:
    """It takes an empty line too, since the lines of a long string may have any indent."""
    for line in _STATEMENT.finditer(text, start, latest):
        if len(line[1]) <= indent and text.endswith("\n\n", 0, line.start()):
            return line.start()
    return latest


def _test_case(language: Language, name: str, text: str) -> TestCase:
    words = Counter(word for word in _WORD.findall(text.replace(name, "", 1)) if word not in _COMMON_WORDS)
    return TestCase(name, words, len(re.findall(language.skip, text, re.M)))
