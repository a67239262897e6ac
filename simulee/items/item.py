"""An item, and a bank of them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from string import ascii_uppercase as LETTERS

from simulee.errors import SimuleeError


class ItemType(StrEnum):
    SINGLE_CHOICE = "single_choice"
    MULTIPLE_KEYS = "multiple_keys"
    NUMERIC = "numeric"
    SHORT_TEXT = "short_text"
    OPEN = "open"


_TYPES = tuple(ItemType)


@dataclass(frozen=True)
class Item:
    """A question with its key.

    `keys` holds letters by position for an item with options, each accepted answer for a numeric
    or short-text item, and the reference answer for an open one. Any of a single choice's keys is
    right.
    """

    id: str
    type: ItemType
    question: str
    options: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    tolerance: float = 0.0  # absolute; numeric items only
    extra: Mapping[str, str] = field(default_factory=dict)  # the bank's other columns
    fixed: tuple[str, ...] = ()  # the letters of options that must not move

    def __post_init__(self) -> None:
        if self.type not in _TYPES:
            raise SimuleeError(f"Item {self.id!r}: its type must be one of {', '.join(ItemType)}.")
        keys = [self.keys] if isinstance(self.keys, str) else self.keys
        self.__dict__.update(
            id=str(self.id),
            type=ItemType(self.type),
            options=tuple(map(str, self.options)),
            keys=tuple(map(str, keys)),
            fixed=tuple(self.fixed),
        )
        if fault := item_fault(self.type, self.options, self.keys, self.tolerance):
            raise SimuleeError(f"Item {self.id!r}: {fault}.")
        if not self.keys:
            raise SimuleeError(f"Item {self.id!r}: it has no key; give its right answer.")
        if self.fixed and not {*self.fixed} <= {*self.letters}:
            raise SimuleeError(f"Item {self.id!r}: `fixed` must hold letters of its options.")

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)]


def item_fault(
    kind: ItemType, options: tuple[str, ...], keys: tuple[str, ...], tolerance: float
) -> str | None:
    """Say why these parts do not make an item, if they do not."""
    if not 0 <= tolerance < math.inf:
        return f"the tolerance is {tolerance:g}; give a number that is 0 or more"
    if kind not in (ItemType.SINGLE_CHOICE, ItemType.MULTIPLE_KEYS):
        return f"the type {kind} takes no options; remove them or change it" if options else None
    if not 2 <= len(options) <= len(LETTERS):
        count = {0: "no options", 1: "only one option"}.get(len(options), f"{len(options)} options")
        return f"it has {count}; give from 2 to {len(LETTERS)}"
    letters = tuple(LETTERS[: len(options)])
    for key in keys:
        if key not in letters:
            return f"the key {key!r:.60} names no option; give a letter from A to {letters[-1]}"
    return None


@dataclass(frozen=True)
class Skipped:
    """A question that cannot be sat."""

    where: str
    reason: str


class Unsupported(Skipped):
    """One with nothing wrong in it: it needs a picture, say, or is of a type that we cannot sit."""


@dataclass(frozen=True)
class Bank:
    items: tuple[Item, ...]
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    path: Path | None = None

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)
