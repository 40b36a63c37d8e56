"""The usual layouts and skip marks of tests, and finding the tests in a file's text."""

import re
from collections import Counter
from typing import NamedTuple


class Language(NamedTuple):
    files: str  # the paths from which tests are collected
    test: str  # the line on which one begins; a group has its name
    skip: str


_SCRIPT = r"\.[cm]?[jt]sx?$"
LANGUAGES = (
    Language(
        files=r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$",
        test=r"^[ \t]*(?:async )?def (test\w*)",
        skip=r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail)\(|\bskipTest\(|\braise (?:\w+\.)?SkipTest"
        r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|__test__ = False",
    ),
    Language(
        files=rf"[._-](?:test|spec){_SCRIPT}|(?:^|/)(?:__tests__|tests?|spec)/.*{_SCRIPT}|(?:^|/)test[^/]*{_SCRIPT}",
        test=r"""^[ \t]*[xf]?(?:it|test)(?:\.\w+)*\(\s*(?:'([^'\n]+)|"([^"\n]+)|`([^`\n]+))""",
        # `only` skips all the others.
        skip=r"\b(?:it|test|describe|suite|this|t)\.(?:skip|skipIf|todo|failing|fails|fixme|only)\b"
        r"|^[ \t]*(?:xit|xtest|xdescribe|fit|fdescribe)\(|\bskip: true",
    ),
    Language(
        files=r"_test\.go$",
        test=r"^func (?:\([^()\n]*\) )?((?:Test|Fuzz)\w*)\(",
        skip=r"\.Skip(?:f|Now)?\(|^//go:build ignore",
    ),
    Language(
        files=r"\.rs$",
        test=r"^[ \t]*#\[(?:\w+::)*(?:test|rstest)\b[^{]{0,600}?\bfn (\w+)",
        skip=r"#\[ignore\b|#\[cfg_attr\([^\n]*\bignore\b",
    ),
    Language(
        files=r"(?:^|/)tests?/.*\.java$|(?:Tests?|IT)\.java$",
        test=r"^[ \t]*@(?:Test|ParameterizedTest|RepeatedTest)\b[^;]{0,600}?\bvoid (\w+)",
        skip=r"@(?:Disabled\w*|Ignore)\b|\benabled *= *false|\bassumeTrue\(false",
    ),
)
_COMMENT = re.compile(r"^[ \t]*(?:#(?!\[)|//(?!go:)).*|^[ \t]*/\*(?s:.*?)\*/", re.M)
_WORD = re.compile(r"\w+")
# Nearly every test has these, so they do not show that two tests are the same.
_COMMON_WORDS = {
    *("def", "async", "await", "self", "assert", "assertEqual", "assertEquals", "assert_eq", "expect", "toBe"),
    *("toEqual", "it", "test", "Test", "function", "const", "let", "var", "func", "fn", "t", "T", "testing"),
    *("public", "void", "if", "err", "nil"),
}


class TestCase(NamedTuple):
    name: str  # empty for all that stands before the first test
    words: Counter[str]  # of its text, without the name
    skip_marks: int


def tests_in(path: str, data: bytes) -> list[TestCase]:
    """Empty if no tests would be collected from such a file."""
    language = next((language for language in LANGUAGES if re.search(language.files, path)), None)
    if not language:
        return []
    text = _COMMENT.sub("", data.decode(errors="replace").replace("\r\n", "\n"))
    found = list(re.finditer(language.test, text, re.M))
    if not found:
        return []
    # A test's decorators belong to it, and they begin after the last empty line.
    starts = [0]
    for before, match in zip([None, *found], found, strict=False):
        gap = text.rfind("\n\n", before.end() if before else 0, match.start())
        starts.append(match.start() if gap < 0 else gap)
    names = ["", *(next(filter(None, match.groups())) for match in found)]
    ends = [*starts[1:], len(text)]
    return [_test_case(language, name, text[start:end]) for name, start, end in zip(names, starts, ends, strict=True)]


def _test_case(language: Language, name: str, text: str) -> TestCase:
    words = Counter(word for word in _WORD.findall(text.replace(name, "", 1)) if word not in _COMMON_WORDS)
    return TestCase(name, words, len(re.findall(language.skip, text, re.M)))
