"""Markdown to rows and blocks. This is the only module that calls markdown-it-py."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from progressfile.parsers.errors import UserError
from progressfile.parsers.plan.model import Span

MAX_DEPTH = 40  # lists or quotes inside each other
_MAX_NESTING = 2 * MAX_DEPTH + 2  # markdown-it counts a list and its item, and drops what lies deeper
_MANY_CHANGED_ROWS = 20  # from here on, the whole text is parsed again
NO_ITEM = -1  # in place of the row of a list item, where there is none

_BOM = "\ufeff"
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_ODD_SPACE = re.compile("[\u00a0\u2007\u2009\u202f\u3000]")
_FRONT_MATTER = re.compile(
    r"(?P<fence>---|\+\+\+) *\n"
    r"(?=\s*(?:#[^\n]*\n\s*)?[\w\"'-]+ *[:=])"  # a key comes first, perhaps after a comment
    r".*?\n(?P=fence) *$",
    re.S | re.M,
)
# A tag such as `<details>` would swallow the list below it as raw HTML, though people mean it as live content.
_WRAPPER_TAG = re.compile(
    r"^(?P<indent> *)</?"
    r"(?!(?:pre|script|style|textarea|code)\b)"  # these do hold raw text
    r"[a-z][\w-]*(?:[ />].*|$)",
    re.I | re.M,
)
_ENVELOPE = re.compile(r"\s*(?P<ticks>`{3,})(?:md|markdown) *\n", re.I)
_FENCE = re.compile(r"^(?P<indent> *)(?P<ticks>`{3,}) *(?P<language>[^\s`]*)[^`\n]*$", re.M)
# `===` or `---`
_UNDERLINE = re.compile(r"^ *(?:=+|-+) *$", re.M)
# `|---|:-:|`
_TABLE_RULE = re.compile(r"^[ \t]*[|:-][ \t|:-]*$", re.M)


class Block(NamedTuple):
    kind: Literal["heading", "underlined", "text", "table", "code", "unclosed"]
    start: int
    end: int
    level: int = 0  # of a heading
    item: int = NO_ITEM  # the first row of the list item around it


@dataclass(slots=True)
class Source:
    """A text, split so that joining it gives the same bytes."""

    bom: str
    raw: list[str]  # the rows as written, without their line ends
    ends: list[str]  # the line end of each row
    rows: list[str]  # `raw` with no-break spaces made plain; the columns are the same
    blocks: list[Block]
    list_items: dict[int, tuple[int, int]]  # first row -> (end, first row of the item around it)
    front_matter: int = 0  # how many rows it has

    @property
    def text(self) -> str:
        return self.join(self.raw)

    def join(self, raw: list[str]) -> str:
        """These rows as one text, with this source's BOM and line ends."""
        lines = [row + end for row, end in zip(raw, self.ends, strict=True)]
        return self.bom + "".join(lines)

    def block_at(self, row: int) -> Block | None:
        position = bisect_right(self.blocks, row, key=lambda block: block.start)
        return self.blocks[position - 1] if position and row < self.blocks[position - 1].end else None

    def is_text(self, row: int) -> bool:
        block = self.block_at(row)
        return block is not None and block.kind == "text"

    def at(self, row: int, span: Span) -> str:
        start, end = span
        return self.rows[row][start:end]


def scan(text: str, like: Source | None = None) -> Source:
    """Find the blocks. `like` is the text before an edit, whose blocks are reused if they still hold."""
    bom = ""
    if text.startswith(_BOM):
        bom = _BOM
    parts = _LINE_END.split(text.removeprefix(bom))
    raw = parts[::2]
    ends = [*parts[1::2], ""]
    normalized = _ODD_SPACE.sub(" ", "\n".join(raw))
    rows = normalized.split("\n")
    if like and _same_blocks(like.rows, rows):
        return Source(bom, raw, ends, rows, like.blocks, like.list_items, like.front_matter)
    front = _FRONT_MATTER.match(normalized)
    front_rows = front[0].count("\n") + 1 if front else 0
    # Empty rows stand in for the front matter, so that the other rows keep their numbers.
    body = "\n" * (front_rows - 1) + normalized[front.end() :] if front else normalized
    tokens = _tokens(_without_inner_fences(_without_envelope(body)))
    blocks, list_items = _blocks(tokens, rows)
    return Source(bom, raw, ends, rows, blocks, list_items, front_rows)


def _without_envelope(text: str) -> str:
    """A plan that was copied from a chat may lie in one fence of markdown, from its first row to its last."""
    opening = _ENVELOPE.match(text)
    inside, _, last_row = text.rstrip().rpartition("\n")
    if not opening or last_row.strip() != opening["ticks"]:
        return text
    first_fence = _FENCE.search(inside, opening.end())
    if first_fence and not first_fence["language"] and first_fence["ticks"] == opening["ticks"]:
        return text  # the fence ends there
    return "\n" * opening[0].count("\n") + inside[opening.end() :]


def _without_inner_fences(text: str) -> str:
    """In a sample of markdown, the end of a code block would end the sample, which its author does not mean."""
    if "```m" not in text:
        return text
    inner: list[re.Match[str]] = []
    in_sample: list[re.Match[str]] = []
    open_fences: list[re.Match[str]] = []
    for fence in _FENCE.finditer(text):
        outer = open_fences[0] if open_fences else None
        if not outer:
            open_fences.append(fence)
        elif len(fence["ticks"]) < len(outer["ticks"]):
            continue
        elif fence["language"] and outer["language"] in ("markdown", "md"):
            open_fences.append(fence)
            in_sample.append(fence)
        elif not fence["language"]:
            open_fences.pop()
            if open_fences:
                in_sample.append(fence)
            else:  # only a sample that does end is read so
                inner += in_sample
                in_sample = []
    starts = {fence.start() for fence in inner}
    return _FENCE.sub(lambda fence: f"{fence['indent']}." if fence.start() in starts else fence[0], text)


def _tokens(text: str) -> list[Token]:
    text = _WRAPPER_TAG.sub(r"\g<indent><!-- -->", text)
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    parser.disable(["inline", "text_join", "reference"])
    # Each rule is tried on every row, so leave out those that cannot match anywhere.
    if _TABLE_RULE.search(text):
        parser.enable("table")
    if not _UNDERLINE.search(text):
        parser.disable("lheading")
    if ">" not in text:
        parser.disable("blockquote")
    if "<" not in text:
        parser.disable("html_block")
    if "```" not in text and "~~~" not in text:
        parser.disable("fence")
    return parser.parse(text)


def _same_blocks(old: list[str], new: list[str]) -> bool:
    """Whether each changed row, parsed again with its neighbours, gives the blocks that it gave before."""
    if len(old) != len(new):
        return False
    changed = [row for row, text in enumerate(new) if text != old[row]]
    if len(changed) >= _MANY_CHANGED_ROWS:
        return False
    for row in changed:
        # Above a table's rule, whether a row is the header depends on more than its neighbours.
        if row + 1 < len(new) and _TABLE_RULE.match(new[row + 1]):
            return False
        if _structure_near(old, row) != _structure_near(new, row):
            return False
    return True


def _structure_near(rows: list[str], row: int) -> list[object]:
    first = max(row - 1, 0)
    # Without their indent, so that a nested row is not mistaken for code.
    near = [text.lstrip() for text in rows[first : row + 2]]
    tokens = _tokens("\n".join(near))
    return [(token.type, token.map) for token in tokens]


def _blocks(tokens: Iterable[Token], rows: list[str]) -> tuple[list[Block], dict[int, tuple[int, int]]]:
    """The blocks outside quotes, and the list items."""
    blocks: list[Block] = []
    list_items: dict[int, tuple[int, int]] = {}
    open_items = [NO_ITEM]
    open_quotes = 0
    for token in tokens:
        kind = token.type
        if kind == "list_item_close":
            open_items.pop()
        elif kind == "blockquote_close":
            open_quotes -= 1
        if token.map is None or kind == "inline":
            continue
        start, end = token.map
        if kind == "list_item_open":
            _check_depth(token, start)
            list_items.setdefault(start, (end, open_items[-1]))
            open_items.append(start)
        elif kind == "blockquote_open":
            _check_depth(token, start)
            open_quotes += 1
        elif not open_quotes:
            block = _block(token, rows, open_items[-1])
            if block:
                blocks.append(block)
    return blocks, list_items


def _check_depth(token: Token, row: int) -> None:
    if token.level >= _MAX_NESTING - 1:
        raise UserError(f"nested more than {MAX_DEPTH} levels deep; flatten this part", line=row + 1)


def _block(token: Token, rows: list[str], item: int) -> Block | None:
    assert token.map
    start, end = token.map
    if token.type == "paragraph_open":
        return Block("text", start, end, 0, item)
    if token.type == "heading_open":
        level = int(token.tag.removeprefix("h"))
        if "#" in token.markup:
            return Block("heading", start, end, level, item)
        return Block("underlined", start, end, level, item)
    if token.type == "table_open":
        return Block("table", start, end)
    if token.type == "code_block":
        return Block("code", start, end)
    if token.type == "fence" and _is_unclosed_fence(token.markup, rows[start:end]):
        return Block("unclosed", start, end)
    if token.type == "html_block" and _is_unclosed_comment(token.content):
        return Block("unclosed", start, end)
    return None


def _is_unclosed_fence(fence: str, rows: list[str]) -> bool:
    if len(rows) < 2:
        return True
    last = rows[-1].strip()
    # The closing fence may be longer than the opening one, but holds nothing else.
    closes = last.startswith(fence) and not last.strip(fence[0])
    return not closes


def _is_unclosed_comment(html: str) -> bool:
    return html.lstrip().startswith("<!--") and "-->" not in html
