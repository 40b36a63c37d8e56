"""Finding a tag: a state at the edge of a heading, such as `(done)`, `✅` or `— DONE`."""

import re

from progressfile.parsers.plan.model import Marker
from progressfile.parsers.plan.read_status import STATUS_EMOJI, emoji_at, read_value, skip_markup
from progressfile.parsers.plan.vocabulary import BOX_MARKS, EMOJI, OTHER_STATES, UNSAFE_EMOJI

BRACKETS = {"(": ")", "[": "]", "（": "）", "【": "】"}
_LONGEST_TAG = 200  # the bound keeps a very long heading cheap
_TAG_OPENER = re.compile(
    rf"[(\[（【{STATUS_EMOJI}]"
    r"|(?<= )(?:"  # the others only after a space
    r"[-–—|] "
    r"|\*\*"
    r"|`(?=[A-Z]{2})"  # capitals in a code span
    r"|[A-Z](?=[A-Z_ ]+$)"  # capitals to the end of the heading
    r")"
)
# The optional start of `(Status: done)`.
_TAG_LABEL = re.compile(r"(?:status *: *)?", re.I)
# All that comes before the box in `1.2. [x] Roof` or `Task 3: [ ] Roof`.
_NUMBER_BEFORE_BOX = re.compile(r"(?:[^\W\d]+ )?[A-Z]?[0-9][0-9.]*[:)]? +(?=\[[ xX~-]\] )")


def find_tag(text: str, row: int, start: int, end: int) -> Marker | None:
    """The tag that opens or closes the heading text between two columns. It may be a box."""
    number = _NUMBER_BEFORE_BOX.match(text, start, end)
    leading = _leading_tag(text, row, number.end() if number else start, end)
    if leading and leading.status:
        return leading
    search_from = max(start + 1, end - _LONGEST_TAG)
    for opener in _TAG_OPENER.finditer(text, search_from, end):
        trailing = _trailing_tag(text, row, opener, end)
        if not trailing:
            continue
        if trailing.kind == "box":
            return trailing
        # The span takes in the space before the tag, so that cutting it out leaves just the title.
        title_end = len(text[: opener.start()].rstrip())
        return trailing._replace(span=(title_end, end))
    return leading


def _leading_tag(text: str, row: int, start: int, end: int) -> Marker | None:
    if start >= end:
        return None
    first = text[start]
    if first in STATUS_EMOJI:
        emoji = emoji_at(text, start, end)
        assert emoji
        title_start = _skip_space(text, emoji[1], end)
        return Marker("tag", row, (start, title_start), EMOJI.get(first), emoji=emoji)
    if first not in BRACKETS:
        return None
    close = text.find(BRACKETS[first], start, end)
    if close < 0:
        return None
    tag = _between_brackets(text, row, start, close)
    if not tag or tag.kind == "box":
        return tag
    title_start = _skip_space(text, close + 1, end)
    return tag._replace(span=(start, title_start))


def _skip_space(text: str, at: int, end: int) -> int:
    return end - len(text[at:end].lstrip())


def _between_brackets(text: str, row: int, start: int, close: int) -> Marker | None:
    inside = text[start + 1 : close]
    if text[start] == "[" and inside in (" ", "x", "X", "~", "-"):
        return Marker("box", row, (start + 1, close), BOX_MARKS[inside.strip()])
    label = _TAG_LABEL.match(text, start + 1)
    assert label
    tag = _read_tag(text, row, label.end(), close)
    if tag.status or inside.lower().startswith(OTHER_STATES):
        return tag
    return None


def _read_tag(text: str, row: int, start: int, end: int) -> Marker:
    return read_value(text, Marker("tag", row, (start, end), None))


def _trailing_tag(text: str, row: int, opener: re.Match[str], end: int) -> Marker | None:
    if opener[0] in BRACKETS:
        return _trailing_brackets(text, row, opener.start(), end)
    if opener[0] in STATUS_EMOJI:
        return _trailing_emoji(text, row, opener.start(), end)
    return _trailing_word(text, row, opener, end)


def _trailing_brackets(text: str, row: int, start: int, end: int) -> Marker | None:
    """`Roof (done)`, `Roof (done) ✅` or `Roof [x]`."""
    close = text.find(BRACKETS[text[start]], start, end)
    if close < 0:
        return None
    after = skip_markup(text, close + 1, end)
    if after < end and text[after].isalnum():
        return None  # the title goes on
    tag = _between_brackets(text, row, start, close)
    if tag and tag.kind == "tag" and not tag.emoji:
        return tag._replace(emoji=emoji_at(text, after, end))
    return tag


def _trailing_emoji(text: str, row: int, start: int, end: int) -> Marker | None:
    """`Roof ✅`, `Roof ✅ done` or `Roof ✅ (done)`."""
    tag = _read_tag(text, row, start, end)
    if tag.word:
        return tag
    assert tag.emoji
    after = skip_markup(text, tag.emoji[1], end)
    if after >= end:
        return tag
    if text[after].isalpha() and text[start] in UNSAFE_EMOJI:
        return None  # "Show ⚠ on delete" is a title
    if text[after] in BRACKETS:
        inner = _trailing_brackets(text, row, after, end)
        if inner and inner.kind == "tag":
            return inner._replace(emoji=tag.emoji)
    return tag


def _trailing_word(text: str, row: int, opener: re.Match[str], end: int) -> Marker | None:
    """`Roof — done`, `Roof **done**` or `Roof DONE`."""
    before = text[: opener.start()]
    follows_number = before.rstrip(" :.")[-1:].isdigit()
    if follows_number and opener[0] not in ("**", "`"):
        return None  # in `Phase 2 - Open`, the word is the title
    start = opener.end()
    if before.lower().endswith((" as ", " to ")):
        return None  # the word finishes a sentence
    if opener[0].isalpha():
        # A bare word is a tag only where its capitals stand out.
        if before.isupper():
            return None
        start = opener.start()
    tag = _read_tag(text, row, start, end)
    if tag.status and (tag.word or tag.emoji):
        return tag
    return None
