"""Which options a cell names."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from string import ascii_uppercase as LETTERS

from simulee.answers.cells import Cell, Sheet, mostly
from simulee.answers.words import plain
from simulee.errors import SimuleeError
from simulee.items import Item, KeyStyle
from simulee.items.draft import Draft, Unusable
from simulee.items.keys import Convention, Doubt, Places, Readings, readings_of

PAIRED = {w: w[0].upper() for w in ("true", "false", "t", "f", "yes", "no", "y", "n")}
_ANY_OPTIONS = tuple(f"\0{letter}" for letter in LETTERS)  # texts that no cell has
_MOST_TICKED = 8  # "AC" is two ticks, but "NO" is a word
_REMEDY = "Correct it, or write omit for no answer"

Ticks = tuple[str, ...]


class Choices:
    """Reads a table's choices and keys, all in the one way that suits the table best.

    `labels` has the items that have options. The cells of the others are typed answers.
    `first` is the number of the first option.
    """

    def __init__(
        self,
        sheet: Sheet,
        cells: list[Cell],
        items: Mapping[str, Item],
        keys: Mapping[str, str],
        style: KeyStyle,
        first: int,
    ) -> None:
        self._sheet, self._items, self._first = sheet, items, first
        self.labels = {name: tuple(item.letters) for name, item in items.items() if item.options}
        known = [cell for cell in cells if cell.item in self.labels]
        unknown = [cell for cell in cells if cell.item not in items]
        readings = (_read(cell.response, items[cell.item].options) for cell in known)
        self._convention = Convention(style, readings)
        if style != KeyStyle.TEXT:
            self._find_labels(unknown, keys)

    def of_cell(self, cell: Cell) -> Ticks:
        try:
            return self._ticks(cell.item, cell.response, self._convention)
        except Doubt:
            text = (
                "could name more than one option. Say how the choices are written, with --values "
                "letter, from-1, from-0 or text"
            )
        except Unusable:
            text = f"names none of its options ({', '.join(self.labels[cell.item])}). {_REMEDY}"
            if cell.item not in self._items:
                text += "; add --bank if it is an option, or --values text if answers were typed"
        raise self._sheet.fault(cell, f"{cell.response!r:.60} {text}")

    def of_key(self, name: str, text: str) -> Ticks:
        conventions = [self._convention]
        if KeyStyle.LETTER in _read(text) and plain(text) not in PAIRED:
            conventions.insert(0, Convention(KeyStyle.LETTER, ()))  # whatever the students wrote
        for convention in conventions:
            with suppress(Unusable):
                return self._ticks(name, text, convention)
        raise SimuleeError(
            f"The key of item {name!r:.60}, {text!r:.60}, is not clearly one of its options. "
            f"Write it as one of: {', '.join(self.labels[name])}."
        )

    def _ticks(self, name: str, text: str, convention: Convention) -> Ticks:
        labels = self.labels[name]
        if item := self._items.get(name):
            draft = Draft("", "", options=item.options, numbered_from=self._first, keys=(text,))
            places, _ = convention.settle(draft, _read(text, item.options))
        elif labels[0] in "TY" and PAIRED.get(plain(text)) in labels:
            return (PAIRED[plain(text)],)
        else:
            places = self._places(text)
        if not places or places[-1] >= len(labels):
            raise Unusable
        return tuple(labels[place] for place in places)

    def _places(self, text: str) -> Places:
        readings = _read(text)
        numbered = KeyStyle.FROM_1 if self._first else KeyStyle.FROM_0
        places = readings.get(KeyStyle.LETTER) or readings.get(numbered, ())
        return () if len(places) > 1 and places[-1] >= _MOST_TICKED and text.isalpha() else places

    def _are_letters(self, cells: list[Cell]) -> bool:
        lettered = (c for c in cells if KeyStyle.LETTER in _read(c.response))
        return mostly((cell for cell in lettered if self._places(cell.response)), cells)

    def _are_digits(self, cells: list[Cell], share: float = 0.5) -> bool:
        digits = (c for c in cells if max(_read(c.response).get(KeyStyle.FROM_0) or [10]) < 10)
        return mostly(digits, cells, share)

    def _find_labels(self, cells: list[Cell], keys: Mapping[str, str]) -> None:
        """With no bank, an item's options run up to the last that a student or the key names."""
        by_item: defaultdict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            by_item[cell.item].append(cell)
        for name, own in list(by_item.items()):
            for pair in ("TF", "YN"):
                if mostly([c for c in own if PAIRED.get(plain(c.response), "?") in pair], own):
                    self.labels[name] = tuple(pair)
                    del by_item[name]

        names = [name for name, own in by_item.items() if self._are_letters(own)]
        alphabet = tuple(LETTERS)
        if not names and self._are_digits([c for own in by_item.values() for c in own], 0.8):
            names = [name for name, own in by_item.items() if self._are_digits(own)]
            alphabet = tuple(str(self._first + place) for place in range(len(LETTERS)))
        named = {
            name: {place for cell in by_item[name] for place in self._places(cell.response)}
            | set(self._places(keys.get(name, "")))
            for name in names
        }
        # Past E, two options in a row that no item uses mean that the rest are codes or slips.
        last = 4
        for place in sorted(set().union(*named.values())):
            last = max(last, place) if place <= last + (2 if last > 4 else 1) else last
        for name, places in named.items():
            top = max((place for place in places if place <= last), default=last)
            self.labels[name] = alphabet[: top + 1]


@lru_cache(maxsize=4096)
def _read(text: str, options: tuple[str, ...] = _ANY_OPTIONS) -> Readings:
    return readings_of(Draft("", "", options=options, keys=(text,))) if text else {}
