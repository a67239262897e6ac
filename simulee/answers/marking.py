"""One item's cells in, its entry and their marks out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from simulee.analysis.sitting import Entry
from simulee.answers.cells import Cell
from simulee.answers.choices import Choices, Ticks
from simulee.answers.words import plain, points
from simulee.items import Item, ItemType
from simulee.scoring.numeric import matches_number
from simulee.scoring.short_text import matches_text

# Each is followed, in its note, by the items that it is about.
RESCORED = "The key contradicts the table's scores, so these items were scored again"
EITHER = "These items have several keys, and any one of them was taken as right"
INFERRED = "The keys of these items were inferred from the table's choices and scores"
MIXED = (
    "One choice is scored both right and wrong, as if options were shuffled or keys changed, so "
    "the table's scores were kept but the option figures may mislead for"
)
UNREAD = "Typed answers that give no clear answer were scored 0 in"


class Mark(NamedTuple):
    choice: str | None
    answer: str | None
    score: float | None  # None if neither the table nor a key gives one


def mark_item(
    name: str,
    scores: Mapping[Cell, float | None],
    item: Item | None,
    key: str | None,
    choices: Choices,
) -> tuple[Entry, dict[Cell, Mark], set[str]]:
    """Mark the answered cells, given the table's own scores. Also gives remarks on the item."""
    remarks: set[str] = set()
    answered = [cell for cell in scores if cell.response]
    labels = choices.labels.get(name, ())
    ticks = {cell: choices.of_cell(cell) for cell in answered} if labels else {}
    keys = item.keys if item else ()
    if key:
        keys = choices.of_key(name, key) if labels else tuple(map(str.strip, key.split("|")))
    keyed = bool(keys) and not (item and item.type is ItemType.OPEN)
    together = item.type is ItemType.MULTIPLE_KEYS if item else keys in ticks.values()

    def is_right(cell: Cell) -> bool:
        if not labels:
            if (right := _matches(cell.response, keys, item)) is None:
                remarks.add(UNREAD)
            return bool(right)
        if together or len(keys) == 1:
            return ticks[cell] == keys
        remarks.add(EITHER)
        return len(ticks[cell]) == 1 and ticks[cell][0] in keys

    final = dict(scores)
    if keyed:
        right = {cell: is_right(cell) for cell in answered}
        # Partial credit for a wrong answer contradicts nothing, so it stands.
        if any(scores[c] is not None and (scores[c] == 1) != right[c] for c in answered):
            remarks.add(RESCORED)
        final |= {c: float(right[c]) for c in answered if RESCORED in remarks or scores[c] is None}
    elif ticks and not keys:
        keys = _inferred(ticks, scores, remarks)

    marks = {
        cell: Mark(
            ",".join(ticks[cell]) if cell in ticks else None,
            cell.response if cell.response and not labels else None,
            score,
        )
        for cell, score in final.items()
    }
    if item and key:
        item = replace(item, keys=keys)
    return Entry(item.id if item else name, labels, keys, item), marks, remarks


def _matches(answer: str, keys: tuple[str, ...], item: Item | None) -> bool | None:
    if item is None:  # it may be an option's text, where nearly the key is not the key
        value = points(answer)
        return any(
            plain(answer) == plain(k) or (value is not None and value == points(k)) for k in keys
        )
    if item.type is ItemType.NUMERIC:
        return matches_number(answer, keys, item.tolerance)
    return matches_text(answer, keys)


def _inferred(
    ticks: Mapping[Cell, Ticks], scores: Mapping[Cell, float | None], remarks: set[str]
) -> Ticks:
    """The options in the choices that mostly earned full marks."""
    right: Counter[Ticks] = Counter()
    wrong: Counter[Ticks] = Counter()
    for cell, ticked in ticks.items():
        if scores[cell] is not None:
            (right if scores[cell] == 1 else wrong)[ticked] += cell.students
    if right.keys() & wrong.keys():
        remarks.add(MIXED)
    keys = tuple(sorted({label for ticked in right - wrong for label in ticked}))
    if keys:
        remarks.add(INFERRED)
    return keys
