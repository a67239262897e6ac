"""Who answered what: the one input of the analysis, whether the students are real or simulated."""

from dataclasses import dataclass

import polars as pl

from simulee.items import Item

OMITTED = "omitted"  # the status of a real student who saw an item and gave no answer


@dataclass(frozen=True)
class Entry:
    """What is known of an item. Real responses may come without its text, or even its key."""

    id: str
    labels: tuple[str, ...] = ()  # of its options, in order, as `choice` writes them
    keys: tuple[str, ...] = ()
    item: Item | None = None
    points: float = 1.0  # what a score of 1 is worth in a student's total

    @classmethod
    def of(cls, item: Item) -> "Entry":
        return cls(item.id, tuple(item.letters), item.keys, item)


@dataclass(frozen=True)
class Sitting:
    """`responses` has `item`, `student`, `status`, `choice`, `answer` and `score`.

    An item that a student was not given has no row. An omitted one has a row, with score 0.
    """

    entries: tuple[Entry, ...]
    responses: pl.DataFrame
    notes: tuple[str, ...] = ()  # how the input was understood, and what was left out


def characters(item: Item) -> int:
    """The length of its text: the baseline that any forecast of difficulty must beat."""
    return sum(map(len, (item.question, *item.options)))
