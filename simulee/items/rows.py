"""A bank's rows, under its header's names or by position."""

from collections.abc import Collection
from pathlib import Path

from simulee.errors import SimuleeError
from simulee.items.columns import KNOWN, Chosen, bank_column_name, headerless_columns
from simulee.tables import SUFFIXES, Record, read_records
from simulee.tables.delimited import delimited_records
from simulee.tables.header import Columns, Headerless


def bank_records(path: Path, chosen: Chosen) -> list[Record]:
    named = [name for _, names in chosen for name in names]
    if dict(chosen).get("question", ("",))[0].isdecimal():
        return numbered_records(path)
    known = dict.fromkeys(named) | KNOWN

    def without_header(rows: list[list[str]]) -> list[str] | None:
        cells = {bank_column_name(cell) for row in rows for cell in row}
        if cells.isdisjoint(named) and (names := headerless_columns(rows)):
            return names
        if cells.isdisjoint(known):
            raise SimuleeError(
                f"{path} has no header row that simulee recognises; it starts {rows[0]!r:.200}. "
                "Name its columns question, A, B… and answer, or say which they are: "
                "--column question=NAME --column options=NAME,NAME --column answer=NAME. "
                "In a table with no header, give positions from 1 for the names."
            )
        return None

    return _records(path, known, without_header)


def numbered_records(path: Path, telltale: Collection[str] = (), width: int = 0) -> list[Record]:
    """Every row, with fields named "1", "2" and so on. A `telltale` cell shows the separator."""

    def names(rows: list[list[str]]) -> list[str]:
        return [str(place + 1) for place in range(max(width, *map(len, rows)))]

    return _records(path, telltale, names)


def _records(path: Path, known: Collection[str], headerless: Headerless) -> list[Record]:
    if path.suffix.lower() not in SUFFIXES:
        return delimited_records(path, Columns(path, known, bank_column_name, headerless))
    return read_records(
        path, known, keep_faults=True, name_of=bank_column_name, headerless=headerless
    )
