"""Answers that each earn a share of the marks, and titles: what platforms' formats share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.item import ItemType

FULL_CREDIT = 99.9  # per cent; platforms round
_NUMBER = r"\s*([-+]?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,3})?)\s*"
_NUMERIC = re.compile(rf"{_NUMBER}(?:(:|\.\.){_NUMBER})?")

Graded = tuple[Draft, list[Note]]


class Answer(NamedTuple):
    text: str
    percent: float


def graded(draft: Draft, answers: Sequence[Answer]) -> Graded:
    """Give the draft its options or keys, as its type requires."""
    from simulee.items import credit  # it loads lxml, which a plain CSV can do without
    from simulee.items.markup import Text

    several = draft.type == ItemType.MULTIPLE_KEYS
    if not (several or any(answer.percent >= FULL_CREDIT for answer in answers)):
        raise Unusable("none of its answers earns full credit; mark the right one")
    credits = [(text, Decimal(percent)) for text, percent in answers]
    if draft.type == ItemType.SHORT_TEXT:
        key = credit.text_key(credits)
    elif draft.type == ItemType.NUMERIC:
        key = credit.numeric_key([(credit.Span(*_ends(text)), share) for text, share in credits])
    else:
        options = [Text(text) for text, _ in credits]
        key = credit.choice_key(options, [share for _, share in credits], several)
    draft = replace(
        draft,
        type=key.type,
        options=tuple(option.text for option in key.options),
        keys=key.answers,
        marked=key.marked,
        either=not several,
        tolerance=key.tolerance,
    )
    return draft, [Note(draft.where, text) for text in key.notes]


def _ends(text: str) -> tuple[Decimal, Decimal]:
    """The least and greatest numbers that `3`, `3:0.5` or `2.5..3.5` accepts."""
    if not (found := _NUMERIC.fullmatch(text)):
        raise Unusable(f"the answer {text!r:.60} is not a number; write 3, 3:0.5 or 2.5..3.5")
    first, second = Decimal(found[1]), Decimal(found[3] or 0)
    return (first, second) if found[2] == ".." else (first - abs(second), first + abs(second))


def percentage(text: str) -> float:
    if not (found := re.fullmatch(r"([-+]?\d{1,9}(?:[.,]\d+)?) ?%?", text.strip())):
        raise Unusable(f"it has {text!r:.40} where an answer's credit belongs; give 0 to 100")
    return float(found[1].replace(",", "."))


def with_titles_as_ids(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A title that no other question has makes a better id than a digest does."""
    entries = list(entries)
    drafts = [entry for entry in entries if isinstance(entry, Draft)]
    uses = Counter(draft.id or draft.extra.get("title") for draft in drafts)
    for entry in entries:
        title = entry.extra.get("title") if isinstance(entry, Draft) and not entry.id else None
        if isinstance(entry, Draft) and title and uses[title] == 1:
            extra = {name: value for name, value in entry.extra.items() if name != "title"}
            entry = replace(entry, id=title, extra=extra)
        yield entry
