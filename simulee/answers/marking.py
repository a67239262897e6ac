"""One item's cells in, its entry and their marks out."""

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
    "One choice is scored both right and wrong, as if options were shuffled, so the table's scores "
    "were kept and its choices left out (--key scores them again) for"
)
KEPT = "Marks of typed answers differ from the key, and were kept (--key scores them again) in"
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
    overrule: bool,
) -> tuple[Entry, dict[Cell, Mark], set[str]]:
    """Mark the answered cells, given the table's own scores. Also gives remarks on the item.

    `overrule` says that the user gave this key, so it outranks even a teacher's marks.
    """
    remarks: set[str] = set()
    answered = [cell for cell in scores if cell.response]
    labels = choices.labels.get(name, ())
    ticks = {cell: choices.of_cell(cell) for cell in answered} if labels else {}
    keys = item.keys if item else ()
    if key:
        keys = choices.of_key(name, key) if labels else tuple(map(str.strip, key.split("|")))
    keyed = bool(keys) and not (item and item.type is ItemType.OPEN)
    together = item.type is ItemType.MULTIPLE_KEYS if item else keys in ticks.values()

    def is_right(cell: Cell) -> bool | None:
        if not labels:
            return _matches(cell.response, keys, item)
        if together or len(keys) == 1:
            return ticks[cell] == keys
        remarks.add(EITHER)
        return len(ticks[cell]) == 1 and ticks[cell][0] in keys

    final = dict(scores)
    if not overrule and _are_mixed(ticks, scores):
        remarks.add(MIXED)
        ticks = {}
    elif keyed:
        right = {cell: is_right(cell) for cell in answered}
        # Partial credit for a wrong answer contradicts nothing, so it stands.
        if any(scores[c] is not None and (scores[c] == 1) != bool(right[c]) for c in answered):
            remarks.add(RESCORED if labels or overrule else KEPT)
        marked = [cell for cell in answered if RESCORED in remarks or scores[cell] is None]
        final |= {cell: float(bool(right[cell])) for cell in marked}
        if any(right[cell] is None for cell in marked):
            remarks.add(UNREAD)
    elif not keys:
        keys = tuple(sorted({label for c in ticks if scores[c] == 1 for label in ticks[c]}))
        if keys:
            remarks.add(INFERRED)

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


def _are_mixed(ticks: Mapping[Cell, Ticks], scores: Mapping[Cell, float | None]) -> bool:
    right = {ticked for cell, ticked in ticks.items() if scores[cell] == 1}
    return any(ticked in right and scores[cell] not in (None, 1) for cell, ticked in ticks.items())
