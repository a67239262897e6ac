"""Whether a choice of 0 is the first option or no answer. A wrong guess shifts every option."""

from collections import Counter
from collections.abc import Mapping
from string import ascii_uppercase as LETTERS

from simulee.answers.cells import Cell, Sheet
from simulee.answers.choices import Choices
from simulee.answers.words import points
from simulee.items import Item, KeyStyle

_AGREEMENT = 2 / 3  # of the right answers, with the key
_RARE = 0.1  # of the use that each other number gets
_FEWEST_ITEMS = 3  # in fewer, a rare 0 may be just a weak distractor


def read_choices(
    sheet: Sheet,
    cells: list[Cell],
    items: Mapping[str, Item],
    keys: Mapping[str, str],
    style: KeyStyle,
    notes: list[str],
) -> tuple[Choices, set[Cell]]:
    """The reader of the cells' choices, and the cells whose 0 means no answer."""
    choices = Choices(sheet, cells, items, keys, style, int(style != KeyStyle.FROM_0))
    picks = {
        cell: _number(cell.response)
        for cell in cells
        if cell.item in choices.labels
        and not (cell.item in items and cell.response in items[cell.item].options)
    }
    zeros = [cell for cell, number in picks.items() if number == 0]
    if not zeros or style in (KeyStyle.FROM_0, KeyStyle.TEXT):
        return choices, set()
    first = _first_number(picks, items, keys) if style == KeyStyle.AUTO else 1
    if first is None:
        raise sheet.fault(
            zeros[0],
            "0 could be the first option or no answer. Add --values from-0 if it is the first "
            "option, or --values from-1 if it is no answer",
        )
    if first == 0:
        notes.append("Numbered choices were counted from 0, so 0 is the first option.")
        return Choices(sheet, cells, items, keys, style, 0), set()
    if omitted := {cell for cell in zeros if not points(cell.score)}:
        count = sum(cell.students for cell in omitted)
        notes.append(f"Choices of 0, read as omitted (--values from-0 overrules that): {count:,}.")
    return Choices(sheet, [c for c in cells if c not in omitted], items, keys, style, 1), omitted


def _first_number(
    picks: Mapping[Cell, int | None], items: Mapping[str, Item], keys: Mapping[str, str]
) -> int | None:
    """The number of the first option, by the strongest evidence. None if there is too little."""
    numbers = {cell: number for cell, number in picks.items() if number is not None}
    names = {cell.item for cell in numbers}
    right = [(cell.item, n, cell.students) for cell, n in numbers.items() if points(cell.score)]
    right += [(name, n, 1) for name in names if (n := _number(keys.get(name, ""))) is not None]
    places = _key_places(names, items, keys)
    offsets: Counter[int] = Counter()
    for name, number, students in right:
        if name in places:
            offsets[number - places[name]] += students
    for first in (0, 1):
        if offsets[first] > _AGREEMENT * offsets.total():
            return first
    if any(number == 0 for _, number, _ in right):
        return 0

    uses: Counter[int] = Counter()
    for cell, number in numbers.items():
        uses[number] += cell.students
    zeros = uses.pop(0)
    if not uses:  # a 0 among letters
        return 1 if len(numbers) < len(picks) else None
    if any(c.item in items and n == len(items[c.item].options) for c, n in numbers.items()):
        return 1
    if len(names) >= _FEWEST_ITEMS and zeros < _RARE * uses.total() / len(uses):
        return 1
    # With no letters to match, both readings give the same scores.
    return None if places or names & items.keys() else 0


def _key_places(
    names: set[str], items: Mapping[str, Item], keys: Mapping[str, str]
) -> dict[str, int]:
    """The place of each key that is known as one letter."""
    in_bank = [(name, "".join(item.keys)) for name, item in items.items()]
    return {
        name: LETTERS.index(key.upper())
        for name, key in (*in_bank, *keys.items())
        if name in names and len(key) == 1 and key.upper() in LETTERS
    }


def _number(text: str) -> int | None:
    digits = text.removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) <= 2 else None
