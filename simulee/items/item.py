"""An item, and a bank of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from string import ascii_uppercase as LETTERS


class ItemType(StrEnum):
    SINGLE_CHOICE = "single_choice"
    MULTIPLE_KEYS = "multiple_keys"
    NUMERIC = "numeric"
    SHORT_TEXT = "short_text"
    OPEN = "open"


@dataclass(frozen=True)
class Item:
    """A question with its key.

    `keys` holds letters by position for an item with options, each accepted answer for a numeric
    or short-text item, and the reference answer for an open one.
    """

    id: str
    type: ItemType
    question: str
    options: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    tolerance: float = 0.0  # absolute; numeric items only
    extra: Mapping[str, str] = field(default_factory=dict)  # the bank's other columns

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)]


@dataclass(frozen=True)
class Skipped:
    """A question that cannot be sat."""

    where: str
    reason: str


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
