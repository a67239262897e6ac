"""The key that a user gives: "ABDC", "A,B,D,C", or a file."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from simulee.answers.cells import Sheet, listing
from simulee.answers.matching import by_id
from simulee.answers.words import KNOWN, ROLES, is_filled, number_in, squashed
from simulee.errors import SimuleeError
from simulee.items import Item
from simulee.tables import SUFFIXES, check_file
from simulee.tables.frames import read_table
from simulee.tables.source import read_text

_KEY_NAMES = [*ROLES["key"], "keys", "answer", "answers", "correct", "solution"]
_ID_NAMES = ["id", *ROLES["item"], "number", "no", "q"]


@dataclass(frozen=True)
class Key:
    """Either `named`, under items' ids, or `listed` in the items' order."""

    named: dict[str, str] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)

    def for_items(self, sheet: Sheet, items: dict[str, Item], notes: list[str]) -> dict[str, str]:
        """Each key under the sheet's name for its item."""
        keys = self._by_name(sheet, items, notes) if self.named else self._in_order(sheet, notes)
        if not any(map(is_filled, keys.values())):
            raise SimuleeError("--key gives no item of the table an answer. Fill in its keys.")
        return {name: text for name, text in keys.items() if is_filled(text)}

    def _by_name(self, sheet: Sheet, items: dict[str, Item], notes: list[str]) -> dict[str, str]:
        ids = list(self.named)
        in_bank = by_id([item.id for item in items.values()], ids)
        found = {name: in_bank[item.id] for name, item in items.items() if item.id in in_bank}
        found = found or by_id(sheet.items, ids) or _by_number(sheet.items, ids)
        if not found:
            raise SimuleeError(
                f"None of the ids in --key ({listing(ids, 3)}) is an item of the table "
                f"({listing(sheet.items, 3)}). Use the same ids in both."
            )
        used = set(found.values())
        if unused := [id_ for id_ in ids if id_ not in used]:
            notes.append(f"These ids in --key match no item of the table: {listing(unused)}.")
        return {name: self.named[id_] for name, id_ in found.items()}

    def _in_order(self, sheet: Sheet, notes: list[str]) -> dict[str, str]:
        names, keys = sheet.items, self.listed
        if not sheet.wide:  # its rows may come in any order
            names = sorted(names, key=_natural) if _are_numbered(names) else _first_order(sheet)
        if len(keys) != len(names) and all(map(str.isalnum, keys)):
            keys = list("".join(keys))  # "ABDC", or "ABDCA BBDAC"
        if len(keys) != len(names):
            raise SimuleeError(
                f"--key has {len(keys):,} answers, but the table has {len(names):,} items "
                f"({listing(names)}). Give one for each, or a file with the columns id and key."
            )
        pairs = dict(zip(names, keys, strict=True))
        shown = listing((f"{name} is {key}" for name, key in pairs.items()), 3)
        notes.append(f"--key was matched to the items by position: {shown}.")
        return pairs


def read_key(key: str | Path) -> Key:
    path = Path(key)
    suffixes = (*SUFFIXES, ".txt")
    if isinstance(key, str) and path.suffix.lower() not in suffixes and not os.path.isfile(key):  # noqa: PTH113
        return _written(key)  # os.path, as pathlib raises an error on a long key
    check_file(path, suffixes)
    return _written(read_text(path)) if path.suffix.lower() == ".txt" else _tabled(path)


def _written(text: str) -> Key:
    numbered = re.findall(r"(?m)^[^\S\n]*(\w*\d)(?:[.):=]\s*|\s+)([^\d\s].*)$", text)
    if len(numbered) == len(list(filter(str.strip, text.splitlines()))) > 1:
        return _named("--key", [(id_, key.strip()) for id_, key in numbered])
    text = text.strip()
    separator = next((mark for mark in "\n;," if mark in text), None)
    return Key(
        listed=[part.strip() for part in text.removesuffix(separator or "").split(separator)]
    )


def _tabled(path: Path) -> Key:
    table = read_table(path, {*KNOWN, *_KEY_NAMES})
    body = table.read({str(i): i for i in range(len(table.names))}).drop("row").rows()
    filled = [i for i, name in enumerate(table.names) if name or any(row[i] for row in body)]
    header, *rows = ([row[i] for i in filled] for row in (table.names, *body))
    names = [squashed(name) for name in header]
    key, id_ = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (_KEY_NAMES, _ID_NAMES)
    )
    if key is not None and id_ is None and len(header) == 2:
        id_ = 1 - key
    if key is not None and id_ is not None:
        return _named(path, [(row[id_], row[key]) for row in rows])
    if key is not None:
        return Key(listed=[row[key] for row in rows])
    if not rows or len(header) == 1:
        return Key(listed=[cell for row in (header, *rows) for cell in row])
    if len(rows) == 1 and (len(header) > 2 or len(header[1]) > 1):  # laid out as the answers are
        return _named(path, list(zip(header, rows[0], strict=True)))
    if len(header) == 2:
        return _named(path, [(row[0], row[1]) for row in (header, *rows)])
    raise SimuleeError(f"{path} is not laid out as a key. Name two of its columns id and key.")


def _named(source: str | Path, pairs: list[tuple[str, str]]) -> Key:
    counts = Counter(id_ for id_, _ in set(pairs))
    if repeated := sorted(id_ for id_, count in counts.items() if count > 1):
        raise SimuleeError(
            f"{source} has more than one key for: {listing(repeated)}. Give each item one row, "
            'and write several keys as "A,C".'
        )
    return Key(named=dict(pairs))


def _by_number(names: list[str], ids: list[str]) -> dict[str, str]:
    """The key's 7 is the table's Q7."""
    numbers = {number_in(id_): id_ for id_ in ids}
    return {n: numbers[k] for n in names if (k := number_in(n)) is not None and k in numbers}


def _natural(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,18}", name)]


def _are_numbered(names: list[str]) -> bool:
    return len({re.sub(r"\d+", "0", name) for name in names}) == 1


def _first_order(sheet: Sheet) -> list[str]:
    """The order of the items, if every student's rows agree on it."""
    place = sheet.frame["item"].replace_strict(sheet.items, range(len(sheet.items)))
    orders = sheet.frame.select("student", place=place).group_by("student").agg("place")["place"]
    if not (orders == orders.list.sort()).all():
        raise SimuleeError(
            "The table gives its items in more than one order, so --key cannot go by position. "
            "Give it as a file with the columns id and key."
        )
    return sheet.items
