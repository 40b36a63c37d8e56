"""Writing a state into a marker in the file's own words."""

from functools import cached_property

from progressfile.parsers.plan.headings import heading_end, is_underlined
from progressfile.parsers.plan.model import Item, Marker, Plan, Span, Status
from progressfile.parsers.plan.read_status import word_key
from progressfile.parsers.plan.splices import Splice, after_row
from progressfile.parsers.plan.tables import width
from progressfile.parsers.plan.vocabulary import CLAIMS, DEFAULT_EMOJI, EMOJI, FAMILIES, STANDS_FOR, WORDS


class Spelling:
    """How one plan spells its states."""

    def __init__(self, plan: Plan) -> None:
        self.source = plan.source
        # The first marker of each kind and status, the phases' own before their copies', a synonym last.
        self.examples: dict[tuple[str, Status | None], Marker] = {}
        phases, settled = plan.by_id.values(), set()
        for item in (*phases, *(copy for phase in phases for copy in phase.copies)):
            for marker in item.markers:
                key = marker.kind, marker.status
                if key not in settled:
                    synonym = self._written(marker, marker.word).lower() in STANDS_FOR
                    if key not in self.examples or not synonym:
                        self.examples[key] = marker
                    if not synonym:
                        settled.add(key)
        self.plan = plan

    def _written(self, marker: Marker, span: Span | None) -> str:
        return self.source.rows[marker.row][slice(*span)] if span else ""

    @cached_property
    def untagged_is_pending(self) -> bool:
        return not all(phase.markers for phase in self.plan.phases)

    def is_whole_tag(self, tag: Marker) -> bool:
        """Whether taking the tag away loses no remark, and the file has no tag for pending."""
        rest = self._written(tag, tag.span).replace(self._written(tag, tag.word), "")
        return _is_bare(rest) and ("tag", Status.PENDING) not in self.examples

    def any_example(self, kind: str) -> Marker | None:
        return next((m for (k, status), m in self.examples.items() if k == kind and status), None)

    @cached_property
    def keeps_words(self) -> bool:
        """Whether `| Status:` is the file's own field, and not one that we appended for a while."""
        if ("inline", Status.PENDING) in self.examples or ("inline", Status.DONE) in self.examples:
            return True
        plan = self.plan
        native = plan.title is not None and plan.title.title.startswith("PROGRESS")
        return all(
            "status" in phase.fields and phase.name.announced and (native or "notes" in phase.fields)
            for phase in plan.phases
        )

    def box_mark(self, status: Status) -> str | None:
        """The file's mark for a state. None if it has none: other tools drop a box with a new mark."""
        example = self.examples.get(("box", status))
        mark = self._written(example, example.span).strip() if example else ""
        return mark or {Status.PENDING: " ", Status.DONE: "x"}.get(status)

    def word(self, kind: str, status: Status) -> str:
        example = self.examples.get((kind, status))
        if example and (own := self._written(example, example.word)) and not own.lower().startswith(CLAIMS):
            return own
        seen = [self._written(m, m.word) for m in self.examples.values() if m.word and m.kind == kind]
        keys = {word_key(STANDS_FOR.get(word.lower(), word)) for word in seen}
        family = max(FAMILIES, key=lambda family: len(keys.intersection(map(word_key, family))))
        word = family[list(Status).index(status)]
        if family is FAMILIES[0] and kind != "field":
            word = status.value
        model = next((word for word in seen if word.lower() != word.upper()), "")
        if model.isupper():
            return word.upper()
        if model[:1].isupper() and word.lower() in WORDS:
            word = word.replace("_", " ")
            return word[0].upper() + word[1:] if " " in model and not model.istitle() else word.title()
        return word.replace("_", " ") if kind == "tag" else word

    def emoji(self, kind: str, status: Status, *, alone: bool) -> str:
        """The sign for a state. One that is not safe by itself gets its word."""
        example = self.examples.get((kind, status))
        sign = self._written(example, example.emoji) if example else ""
        if not sign or EMOJI.get(sign[0], None if alone else status) is not status:
            sign = DEFAULT_EMOJI[status]
        return f"{sign} {self.word(kind, status)}" if alone and sign[0] not in EMOJI else sign

    def rewrite(self, marker: Marker, status: Status) -> list[Splice]:
        """Splices that make a marker say `status`."""
        if marker.status is status:
            return []
        kind, row = marker.kind, marker.row
        if kind == "box":
            mark = self.box_mark(status) or " "
            return [] if mark == " " and marker.status is Status.PENDING else [Splice(row, marker.span, mark)]
        splices = []
        if marker.word:
            splices.append(Splice(row, marker.word, self.word(kind, status)))
        if marker.emoji and (
            marker.word or marker.status or kind == "tag" or _is_bare(self._written(marker, marker.span))
        ):
            sign = self.emoji(kind, status, alone=not marker.word)
            # Words that we don't know stay, as a remark; before them a sign alone would not be read.
            if not marker.word and self.source.rows[row][marker.emoji[1] : marker.span[1]].strip(" *_")[:1].isalpha():
                sign = f"{sign.split()[0]} {self.word(kind, status)} —"
            splices.append(Splice(row, marker.emoji, sign))
        if not splices:
            splices.append(self._replace_value(marker, status))
        return self._padded(marker, splices) if kind == "cell" else splices

    def _replace_value(self, marker: Marker, status: Status) -> Splice:
        """For a value that is empty or unknown. What the user wrote there stays, as a remark."""
        value, (left, _) = self._written(marker, marker.span), marker.span
        if not _is_bare(value):
            start = left + len(value) - len(value.lstrip(" *([（【"))
            return Splice(marker.row, (start, start), f"{self.word(marker.kind, status)} — ")
        start = left + (len(value) - len(value.lstrip(" *")) if value.strip(" *") else len(value[:1]))
        return Splice(marker.row, (start, max(start, left + len(value.rstrip(" *")))), self.value(marker.kind, status))

    def value(self, kind: str, status: Status) -> str:
        """A whole value for a place that has none, in the style of its neighbours."""
        model = self.examples.get((kind, status))
        if not model or not (model.word or model.emoji):
            model = next((m for m in self.examples.values() if m.kind == kind and (m.word or m.emoji)), None)
        if not model or not model.emoji:
            return self.word(kind, status)
        sign = self.emoji(kind, status, alone=not model.word)
        return f"{sign} {self.word(kind, status)}" if model.word else sign

    def _padded(self, marker: Marker, splices: list[Splice]) -> list[Splice]:
        start, end = marker.span
        cell = self._written(marker, marker.span)
        was_padded = cell.endswith("  ")
        for _, (left, right), text in sorted(splices, reverse=True):
            cell = cell[: left - start] + text + cell[right - start :]
        if wanted := marker.width or (width(self._written(marker, marker.span)) if was_padded else 0):
            cell = cell.rstrip() + " " * max(wanted - width(cell.rstrip()), 1)
        return [Splice(marker.row, (start, end), cell)]

    def new_marker(self, heading: Item, status: Status) -> Splice:
        """A marker for a heading that has none, like those of the other headings."""
        rows, row = self.source.rows, heading.row
        tag = self.examples.get(("tag", status)) or self.any_example("tag")
        if not tag or self.any_example("field"):
            row += is_underlined(rows[row])
            gap = [""] if row + 1 < len(rows) and rows[row + 1].strip() else []
            return after_row(self.source, row, ["", self.status_line(status), *gap])
        text = rows[tag.row]
        first = min(span[0] for span in (tag.word, tag.emoji) if span)
        opening = text[tag.span[0] : first]
        closing = "".join(_CLOSING.get(char, "") for char in reversed(opening))
        value = opening + self.value("tag", status) + closing
        if text[: tag.span[0]].strip("# "):
            end = heading_end(rows[row])
            return Splice(row, (end, end), value)
        start = len(rows[row]) - len(rows[row].lstrip("# "))
        return Splice(row, (start, start), f"{value} ")

    def status_line(self, status: Status) -> str:
        model = self.any_example("field")
        label = self.source.rows[model.row][: model.span[0]].lstrip() if model else ""
        return (label if label and "|" not in label else "**Status:** ") + self.value("field", status)


def _is_bare(value: str) -> bool:
    return not any(map(str.isalnum, value))


_CLOSING = {"(": ")", "[": "]", "（": "）", "【": "】", "*": "*", "`": "`"}
