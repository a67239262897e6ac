"""What either layout hands over: each student's cell for each item, as it was written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from simulee.errors import SimuleeError

PARTS = ("response", "score", "status")


class Cell(NamedTuple):
    """All the cells of one item that say the same. Each is interpreted once."""

    item: str
    row: int  # of the first
    students: int
    response: str = ""
    score: str = ""
    status: str = ""


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame  # `row`, `item`, `student`, and those of `PARTS` that the table has
    items: list[str]  # in the file's order
    where: Callable[[int], str]
    wide: bool
    keys: dict[str, str] = field(default_factory=dict)  # from a KEY row or a key column
    maxima: dict[str, str] = field(default_factory=dict)  # the points that items are out of

    @property
    def parts(self) -> list[str]:
        return ["item", *(part for part in PARTS if part in self.frame.columns)]

    def cells(self) -> list[Cell]:
        groups = self.frame.group_by(self.parts).agg(pl.col("row").min(), students=pl.len())
        return [Cell(**cell) for cell in groups.sort("row", *self.parts).iter_rows(named=True)]

    def fault(self, cell: Cell, text: str) -> SimuleeError:
        return SimuleeError(f"{self.where(cell.row)}, item {cell.item!r:.60}: {text}.")


def mostly(some: Iterable[Cell], cells: Iterable[Cell], share: float = 0.5) -> bool:
    return sum(cell.students for cell in some) > share * sum(cell.students for cell in cells)


def listing(names: Iterable[str], most: int = 8) -> str:
    names = [name if len(name) <= 40 else f"{name[:39]}…" for name in names]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
