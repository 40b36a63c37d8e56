"""Taking `**Phase 3: Roof** — tiles and all` apart, and comparing titles with markup aside."""

import re
import unicodedata

from progressfile.parsers.plan.fields import unescape
from progressfile.parsers.plan.model import Name
from progressfile.parsers.plan.read_status import is_emoji
from progressfile.parsers.plan.vocabulary import PHASE_NOUNS, TASK_NOUNS

NOUNS = "|".join(PHASE_NOUNS + TASK_NOUNS)
_NUMERALS = "一二三四五六七八九十"
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_NUMBER = r"[0-9]{1,9}(?:[.-][0-9]{1,9})*[a-zA-Z]?"
_NOUN_FIRST = re.compile(
    rf"(?:[0-9]+\. +)?(?i:({NOUNS})) *#?({_NUMBER}|(?<= )(?:[IVX]+|[A-Z])(?:\.?[0-9]+)*|[{_NUMERALS}]+)"
    r"(?![0-9A-Za-z])"
)
_NOUN_LAST = re.compile(rf"第 *([0-9]+|[{_NUMERALS}]+) *({NOUNS})")
_CODE = re.compile(
    r"\[?(?:#([0-9]+)|(t[0-9]{3}|[A-Z]{1,3}[0-9]+(?:\.[0-9]+)*[a-z]?|[A-Z][A-Z0-9]*(?:-[A-Z]+)*-[0-9]+(?:\.[0-9]+)*"
    r"|[0-9]{1,3}(?:\.[0-9]{1,3})+[a-z]?|[0-9]{2}-[0-9]{2}(?!-[0-9])"
    r"|[0-9]{1,6}[a-z]?(?=[.):：、](?![0-9])|\**$)))(?![0-9A-Za-z%])\]?"
)
_SEPARATOR = re.compile(r"(?:\*\*|__)? *([:：.)、—–]|-(?!-))?(?:\*\*(?= |$))? *")
_COMMENT = re.compile(r"(?<!\\)<!--[^<>]*-->")
_LINK_TARGET = re.compile(r"\]\([^()]*\)")


def read_name(written: str) -> Name:
    text = (_COMMENT.sub("", written) if "<!--" in written else written).strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    at = 0
    while at < len(text) and (text[at] in "*_ \ufe0f" or is_emoji(text[at])):
        at += 1
    noun, number, end = _identify(text if text.isascii() else text.translate(_WIDE_DIGITS), at)
    announced = False
    if number:
        separator = _SEPARATOR.match(text, end)
        assert separator
        end = separator.end()
        announced = bool(noun) and bool(separator[1] or "*" in separator[0] or not noun.isascii())
        announced |= bool(noun) and text[end : end + 1] in ("", "(")
    label, title = (text[:end], text[end:]) if number else ("", text)
    short = title
    if label.count("**") % 2:
        short, title = title.partition("**")[0], title.replace("**", "", 1)
    elif title.startswith("**") and title.count("**") > 1:
        short, title = title[2:].partition("**")[0], title.replace("**", "", 2)
    return Name(noun, number, unescape(title.strip()) or text.strip("*_ "), short, label, announced)


def _identify(text: str, at: int) -> tuple[str, str, int]:
    if match := _NOUN_FIRST.match(text, at):
        return match[1].lower(), match[2], match.end()
    if match := _NOUN_LAST.match(text, at):
        return match[2], match[1], match.end()
    if match := _CODE.match(text, at):
        return "", match[1] or match[2], match.end()
    if text[at : at + 1] in _NUMERALS and text[at + 1 : at + 2] == "、":
        return "", text[at], at + 1
    return "", "", at


def plain(text: str) -> str:
    """Letters and digits alone, so that markup, case, spacing and composed accents don't count."""
    text = unicodedata.normalize("NFKC", _LINK_TARGET.sub("", text)).casefold()
    return "".join(filter(str.isalnum, text))


def number_key(number: str) -> str:
    """`P01` and `1` are the same number when two places speak of one phase."""
    return number.lstrip("P").lstrip("0").lower() or "0"


def full_name(name: Name) -> str:
    if not name.number or not name.short:
        return name.title
    return name.label.replace("**", "") + name.title
