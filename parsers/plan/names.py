"""Taking `**Phase 3: Roof** — tiles and all` apart, and comparing titles with markup aside."""

import re
import unicodedata

from progressfile.parsers.plan.fields import unescape
from progressfile.parsers.plan.model import Name
from progressfile.parsers.plan.read_status import is_emoji
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS, TASK_NOUNS

NOUNS = "|".join(PHASE_NOUNS + TASK_NOUNS)
_CJK_NUMERALS = "一二三四五六七八九十"
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")

_NOUN_FIRST = re.compile(
    r"(?:[0-9]+\. +)?"  # the `1. ` of `1. Phase 3`
    rf"(?i:(?P<noun>{NOUNS})) *#?"
    r"(?P<number>"
    r"[0-9]{1,9}(?:[.-][0-9]{1,9})*[a-zA-Z]?"  # `3`, `3.1`, `3-1`, `3b`
    r"|(?<= )(?:[IVX]+|[A-Z])(?:\.?[0-9]+)*"  # `IV`, `B`, `B.2`
    rf"|[{_CJK_NUMERALS}]+(?![覧览覽])"  # but `一覧` means a list
    r")"
    r"(?![0-9A-Za-z])"
)
# `第3阶段`, `3단계`
_NOUN_LAST = re.compile(rf"(?:第 *|(?=[0-9]+ *단계))(?P<number>[0-9]+|[{_CJK_NUMERALS}]+) *(?P<noun>{NOUNS})")
_NO_NOUN = re.compile(
    r"\[?(?:"
    r"#(?P<issue>[0-9]+)"  # `#12`
    r"|(?P<number>"
    r"t[0-9]{3}"  # `t014`
    r"|[A-Z]{1,3}[0-9]+(?:\.[0-9]+)*[a-z]?"  # `T014`, `FR2.1a`
    r"|[A-Z][A-Z0-9]*(?:-[A-Z]+)*-[0-9]+(?:\.[0-9]+)*"  # `AUTH-12`, `REQ-UI-3.1`
    r"|[0-9]{1,3}(?:\.[0-9]{1,3})+[a-z]?"  # `2.1`, `2.1.3b`
    r"|[0-9]{2}-[0-9]{2}(?!-[0-9])"  # `01-02`, but not the start of a date
    r"|[0-9]{1,6}[a-z]?(?=[.):：、](?![0-9])|\**$)"  # `3.`, `3)` or `3` alone, but not `3 tests`
    r"))"
    r"(?![0-9A-Za-z%])\]?"
)
# What stands between the number and the title: punctuation, with the end of bold before or after it.
_SEPARATOR = re.compile(r"(?:\*\*|__)? *(?P<punctuation>[:：.)、—–]|-(?!-))?(?:\*\*(?= |$))? *")
_DATE = re.compile(r"\([0-9]{4}-[0-9]{2}-[0-9]{2}[^()]{0,20}\) +\**")
# `Session 3: `, with a word that we don't know.
_ANY_NOUN = re.compile(r"(?P<noun>[^\W\d_]{2,20}) +#?(?P<number>[0-9]{1,3})(?=\**(?: ?[:：—–]|\.? ?$|\. | - | \())")
_HTML_COMMENT = re.compile(r"(?<!\\)<!--[^<>]*-->")
# The `](target)` of a link.
_LINK_TARGET = re.compile(r"\]\([^()]*\)")


def read_name(written: str) -> Name:
    if "<!--" in written:
        written = _HTML_COMMENT.sub("", written)
    text = written.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    noun, number, end = _read_number(text)
    label = ""
    announced = False
    if number:
        separator = _SEPARATOR.match(text, end)
        assert separator
        label = text[: separator.end()]
        announced = _is_announced(noun, separator)
    title, short = _read_title(label, text[len(label) :])
    title = unescape(title.strip())
    if not title:
        title = text.strip("*_ ")
    return Name(noun, number, title, short, label, announced)


def with_any_noun(name: Name) -> Name | None:
    """The name that a title has if its first word is a noun. Only a series of them shows that it is."""
    text = name.title
    match = _ANY_NOUN.match(text, _skip_decoration(text))
    if not match:
        return None
    separator = _SEPARATOR.match(text, match.end())
    assert separator
    label = text[: separator.end()]
    title = text[len(label) :].strip()
    return Name(match["noun"].lower(), match["number"], title or text, title, label, announced=True)


def _read_number(text: str) -> tuple[str, str, int]:
    """The noun and the number that the text starts with, and the column after them."""
    if not text.isascii():
        text = text.translate(_WIDE_DIGITS)
    at = _skip_decoration(text)
    date = _DATE.match(text, at)
    if match := _NOUN_FIRST.match(text, date.end() if date else at):
        return match["noun"].lower(), match["number"], match.end()
    if match := _NOUN_LAST.match(text, at):
        return match["noun"], match["number"], match.end()
    if match := _NO_NOUN.match(text, at):
        return "", match["issue"] or match["number"], match.end()
    if text.startswith("、", at + 1) and text[at] in _CJK_NUMERALS:
        return "", text[at], at + 1
    return "", "", at


def _skip_decoration(text: str) -> int:
    for at, char in enumerate(text):
        if char not in "*_ \ufe0f" and not is_emoji(char):
            return at
    return len(text)


def _is_announced(noun: str, separator: re.Match[str]) -> bool:
    """Whether the noun and number are set off from the title, and do not just start a sentence."""
    if not noun:
        return False
    if separator["punctuation"] or "*" in separator[0]:
        return True
    if not noun.isascii():
        return True  # Chinese and Japanese need no punctuation here
    rest = separator.string[separator.end() :]
    return not rest or rest.startswith("(")


def _read_title(label: str, rest: str) -> tuple[str, str]:
    """The whole title and the short one. Where the title starts in bold, the short one is the bold part."""
    if leaves_bold_open(label):
        short, _, _ = rest.partition("**")
        return rest.replace("**", "", 1), short
    if rest.startswith("**") and rest.count("**") > 1:
        short, _, _ = rest.removeprefix("**").partition("**")
        return rest.replace("**", "", 2), short
    return rest, rest


def leaves_bold_open(label: str) -> bool:
    return label.count("**") % 2 == 1


def plain(text: str) -> str:
    """Letters and digits alone, so that markup, case, spacing and composed accents don't count."""
    text = _LINK_TARGET.sub("", text)
    text = unicodedata.normalize("NFKC", text).casefold()
    return "".join(filter(str.isalnum, text))


def number_key(number: str) -> str:
    """`P01` and `1` are the same number when two places speak of one phase."""
    return number.lstrip("P").lstrip("0").lower() or "0"


def full_name(name: Name) -> str:
    if not name.number or not name.short:
        return name.title
    return name.label.replace("**", "") + name.title
