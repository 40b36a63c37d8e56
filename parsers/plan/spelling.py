"""Choosing the words and emoji for a state from those that the file already uses."""

from functools import cached_property

from progressfile.parsers.plan.model import WORK_STATES, Marker, Plan, Status
from progressfile.parsers.plan.outline import is_native_title
from progressfile.parsers.plan.read_status import word_key
from progressfile.parsers.plan.vocabulary import CLAIMS, DEFAULT_EMOJI, EMOJI, FAMILIES, STANDS_FOR

_DEFAULT_BOX_MARKS = {Status.PENDING: " ", Status.DONE: "x"}
_TODO_WORDS = {Status.DONE: "completed"}


class Spelling:
    """How one plan spells its states. A `kind` is that of a marker."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.source = plan.source
        self.examples = self._find_examples()

    def _find_examples(self) -> dict[tuple[str, Status | None], Marker]:
        """The first marker of each kind and status. A synonym serves only until a usual word turns up."""
        items = list(self.plan.by_id.values())
        for phase in self.plan.by_id.values():
            items += phase.copies
        examples: dict[tuple[str, Status | None], Marker] = {}
        settled = set()
        for item in items:
            for marker in item.markers:
                key = (marker.kind, marker.status)
                if key in settled:
                    continue
                if self.word_of(marker).lower() in STANDS_FOR:
                    examples.setdefault(key, marker)
                else:
                    examples[key] = marker
                    settled.add(key)
        return examples

    def word_of(self, marker: Marker) -> str:
        if not marker.word:
            return ""
        return self.source.at(marker.row, marker.word)

    def _examples_of(self, kind: str) -> list[Marker]:
        return [marker for marker in self.examples.values() if marker.kind == kind]

    def any_example(self, kind: str) -> Marker | None:
        """A marker of this kind with a state that we know."""
        for marker in self._examples_of(kind):
            if marker.status:
                return marker
        return None

    @cached_property
    def untagged_is_pending(self) -> bool:
        return any(not phase.markers for phase in self.plan.phases)

    @cached_property
    def has_status_field(self) -> bool:
        """Whether `| Status:` is the file's own field, and not one that we appended for a while."""
        # We append only in_progress, failed and skipped.
        for status in (Status.PENDING, Status.DONE):
            if ("inline", status) in self.examples:
                return True
        native_title = is_native_title(self.plan.title)
        for phase in self.plan.phases:
            if "status" not in phase.fields or not phase.name.announced:
                return False
            if "notes" not in phase.fields and not native_title:
                return False
        return True

    def box_mark(self, status: Status) -> str | None:
        """The file's mark for a state. None if it has none: other tools drop a box with a new mark."""
        if example := self.examples.get(("box", status)):
            mark = self.source.at(example.row, example.span).strip()
            if mark:
                return mark
        if any(marker.word for marker in self._examples_of("box")):
            return self.word("box", status)
        return _DEFAULT_BOX_MARKS.get(status)

    def word(self, kind: str, status: Status) -> str:
        """The file's word for a state or, if it has none yet, one that goes with its other words."""
        in_use = [self.word_of(marker) for marker in self._examples_of(kind) if marker.word]
        if status is Status.SKIPPED:  # the file's own "cancelled" or "deferred" would say more than we know
            return _in_same_case(status.value, in_use, kind)
        if example := self.examples.get((kind, status)):
            own = self.word_of(example)
            if own and not own.lower().startswith(CLAIMS):
                return own
        if kind == "todo":
            return _TODO_WORDS.get(status, status.value)
        family = _closest_family(in_use)
        word = family[WORK_STATES.index(status)]
        # The first family says "complete", as status lines usually do. Elsewhere we write our own names.
        if family is FAMILIES[0] and kind != "field":
            word = status.value
        return _in_same_case(word, in_use, kind)

    def emoji(self, kind: str, status: Status, *, alone: bool) -> str:
        """The emoji for a state. If it is to stand alone but is not clear by itself, its word comes with it."""
        emoji = self._own_emoji(kind, status, alone=alone) or DEFAULT_EMOJI[status]
        if alone and emoji[0] not in EMOJI:
            return f"{emoji} {self.word(kind, status)}"
        return emoji

    def _own_emoji(self, kind: str, status: Status, *, alone: bool) -> str:
        """The file's emoji for a state, if it would be read back as that state."""
        example = self.examples.get((kind, status))
        if not example or not example.emoji:
            return ""
        emoji = self.source.at(example.row, example.emoji)
        meaning = EMOJI.get(emoji[0])
        if meaning is status:
            return emoji
        if meaning is None and not alone:
            return emoji  # the word beside it gives the state
        return ""

    def value(self, kind: str, status: Status) -> str:
        """A whole value for a place that has none, in the style of its neighbours."""
        example = self._spelled_example(kind, status)
        if not example or not example.emoji:
            return self.word(kind, status)
        if not example.word:
            return self.emoji(kind, status, alone=True)
        emoji = self.emoji(kind, status, alone=False)
        return f"{emoji} {self.word(kind, status)}"

    def _spelled_example(self, kind: str, status: Status) -> Marker | None:
        """A marker of this kind with a word or an emoji, if possible for this state."""
        same_state = self.examples.get((kind, status))
        for marker in (same_state, *self._examples_of(kind)):
            if marker and (marker.word or marker.emoji):
                return marker
        return None

    def status_line(self, status: Status) -> str:
        return self._status_label() + self.value("field", status)

    def _status_label(self) -> str:
        if example := self.any_example("field"):
            value_start, _ = example.span
            label = self.source.rows[example.row][:value_start].lstrip()
            # With a pipe, the row has other fields before its status, which are not ours to copy.
            if label and "|" not in label:
                return label
        return "**Status:** "


def _closest_family(words: list[str]) -> tuple[str, ...]:
    """The first of the families that have the most of these words."""
    keys = set()
    for word in words:
        usual_word = STANDS_FOR.get(word.lower(), word)
        keys.add(word_key(usual_word))

    def words_in_common(family: tuple[str, ...]) -> int:
        return len(keys.intersection(map(word_key, family)))

    return max(FAMILIES, key=words_in_common)


def _in_same_case(word: str, in_use: list[str], kind: str) -> str:
    """The word in the letter case of the first of those in use that has one."""
    with_case = (other for other in in_use if other.lower() != other.upper())
    example = next(with_case, "")
    if example.isupper():
        return word.upper()
    spaced = word.replace("_", " ")
    if example[:1].isupper():
        is_sentence_case = " " in example and not example.istitle()  # `Not started`
        if is_sentence_case:
            return spaced[0].upper() + spaced[1:]
        return spaced.title()
    if kind == "tag":
        return spaced
    return word
