"""Finds a table's header, and turns the rows beneath it into records."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from simulee.errors import SimuleeError
from simulee.tables.source import MAX_CELLS, too_many_cells

HEADER_WITHIN = 50  # rows that are not empty

Headerless = Callable[[list[list[str]]], Sequence[str] | None]


@dataclass(frozen=True)
class Record:
    """A row or a JSON object. One that is malformed has a `fault` and no fields."""

    where: str
    fields: dict[str, Any]
    fault: str | None = None

    def text(self, column: str) -> str:
        value = self.fields.get(column) if column else None
        return "" if value is None else str(value).strip()


class Row(NamedTuple):
    where: str
    cells: list[str]
    fault: str | None = None

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def overfull(cells: int, columns: int) -> str:
    return (
        f"the row has {cells} cells for {columns} columns; "
        "put double quotes around a cell that holds the separator"
    )


@dataclass(frozen=True)
class Columns:
    """Finds a table's header and files the rows beneath it under its names."""

    path: Path
    known: Collection[str]
    name_of: Callable[[str], str]
    headerless: Headerless | None

    def matches(self, row: Row) -> int:
        return len({name for cell in {*row.cells} if (name := self.name_of(cell)) in self.known})

    def best(self, rows: list[Row]) -> int:
        return max(map(self.matches, rows[:HEADER_WITHIN]), default=0)

    def records(self, rows: list[Row]) -> list[Record]:
        if not rows:
            return []
        head, best = rows[:HEADER_WITHIN], self.best(rows)
        # Known words turn up in cells too: "stem" and "key" are fine options.
        unnamed = self.headerless if self.matches(head[0]) < 2 else None
        if unnamed and (given := unnamed([row.cells for row in head])):
            return [self._record(row, given) for row in rows]
        if not best:
            raise SimuleeError(
                f"{self.path} has no header row that simulee recognises. Name its columns, with "
                f"names such as: {', '.join(islice(self.known, 6))}."
            )
        # A title that matches is narrower than the header; a row of data that matches is later.
        likeliest = max(head, key=lambda row: (self.matches(row), row.width > 1))
        header = next(
            row
            for row in head
            if self.matches(row) >= min(2, best) and row.width >= likeliest.width
        )
        body = [row for row in rows[head.index(header) + 1 :] if row.cells != header.cells]
        names = [self.name_of(cell) for cell in header.cells]
        if len(names) * len(body) > MAX_CELLS:
            raise too_many_cells(self.path)
        self.refuse_repeats(names, header.where)
        return [self._record(row, names) for row in body]

    def refuse_repeats(self, names: Sequence[str], where: str) -> None:
        for name, count in Counter(names).items():
            if name and count > 1:
                raise SimuleeError(
                    f"{self.path}, {where}: {count} columns are named {name!r}. "
                    "Rename or remove all but one."
                )

    def first_full(self, rows: list[Row]) -> Row:
        """The header of a table whose columns may have any names: titles are narrower."""
        head = rows[:HEADER_WITHIN]
        widest = max(row.width for row in head)

        def full(row: Row) -> bool:  # a column of row names has no heading
            named = self.matches(row) and row.width > widest / 2
            return bool(named) or row.width >= widest - 1

        wide = [row for row in head if full(row) and (row.width > 1 or widest == 1)]
        return max(wide[:3], key=self.matches)

    def _record(self, row: Row, names: Sequence[str]) -> Record:
        if row.fault:
            return Record(row.where, {}, row.fault)
        if any(cell.strip() for cell in row.cells[len(names) :]):
            return Record(row.where, {}, overfull(len(row.cells), len(names)))
        cells = row.cells + [""] * (len(names) - len(row.cells))
        fields = {
            name or f"column_{position}": cell
            for position, (name, cell) in enumerate(zip(names, cells, strict=False), 1)
            if name or cell.strip()
        }
        return Record(row.where, fields)
