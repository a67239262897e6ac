"""Answers that each earn a share of the marks, and titles: what platforms' formats share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.item import ItemType

FULL_CREDIT = 99.9  # per cent; platforms round

Graded = tuple[Draft, list[Note]]


class Answer(NamedTuple):
    text: str
    percent: float


def graded(draft: Draft, answers: Sequence[Answer]) -> Graded:
    """Give the draft its options or keys, as its type requires."""
    notes = []
    credited = tuple(place for place, answer in enumerate(answers) if answer.percent > 0)
    right = tuple(place for place in credited if answers[place].percent >= FULL_CREDIT)
    if draft.type == ItemType.MULTIPLE_KEYS:
        right = credited
    if not right:
        raise Unusable("none of its answers earns full credit; mark the right one")
    if right != credited:
        notes.append("Answers that earn partial credit count as wrong")
    if draft.type == ItemType.SINGLE_CHOICE and len(right) > 1:
        notes.append("An item with several right options was read as needing them all")
        draft = replace(draft, type=ItemType.MULTIPLE_KEYS)
    if draft.type in (ItemType.SINGLE_CHOICE, ItemType.MULTIPLE_KEYS):
        draft = replace(draft, options=tuple(answer.text for answer in answers), marked=right)
    else:
        draft = replace(draft, keys=tuple(filter(None, (answers[p].text for p in right))))
    return draft, [Note(draft.where, text) for text in notes]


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
