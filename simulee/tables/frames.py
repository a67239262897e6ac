"""Tables too large to read a record at a time, as frames of text."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from simulee.errors import SimuleeError
from simulee.tables import SUFFIXES
from simulee.tables.cells import column_name
from simulee.tables.delimited import find_dialect, first_rows, split_rows
from simulee.tables.header import HEADER_WITHIN, Columns, Row, overfull
from simulee.tables.objects import json_records
from simulee.tables.parquet import parquet_frame, parquet_names
from simulee.tables.source import MAX_CELLS, check_file, read_text, too_many_cells
from simulee.tables.workbook import workbook_sheets

_HEAD_LINES = 5000  # enough to hold the rows among which the header is sought


@dataclass(frozen=True)
class Table:
    """Columns go by position, since headings may be empty or repeated."""

    path: Path
    names: list[str]  # the headings as written
    load: Callable[[Sequence[int]], pl.DataFrame]
    place: Callable[[int], str]
    notes: tuple[str, ...] = ()

    def read(self, columns: dict[str, int]) -> pl.DataFrame:
        """`row` and these columns as trimmed text, less empty rows and repeats of the header."""
        loaded = self.load(list(columns.values()))
        loaded.columns = list(columns)
        frame = loaded.select(pl.all().str.strip_chars().fill_null(""))
        unwanted = pl.all_horizontal(pl.all() == "")
        headings = {name: self.names[position] for name, position in columns.items()}
        if any(len(text) > 1 and not text.isdigit() for text in headings.values()):
            unwanted |= pl.all_horizontal(pl.col(name) == text for name, text in headings.items())
        return frame.with_row_index("row").filter(~frame.select(unwanted).to_series())

    def where(self, row: int) -> str:
        return f"{self.path}, {self.place(row)}"


def read_table(path: Path, known: Collection[str]) -> Table:
    """Read a table whose columns may have any names. The `known` ones help to find the header."""
    check_file(path, SUFFIXES)
    columns = Columns(path, known, column_name, None)
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return _delimited(columns)
        case ".xlsx":
            return _workbook(columns)
        case ".parquet":
            return _parquet(path)
    return _objects(Columns(path, known, str.strip, None))


def _delimited(columns: Columns) -> Table:
    path, text = columns.path, read_text(columns.path)
    lines = [line[0] for line in islice(re.finditer(r".*\n|.+", text), _HEAD_LINES)]
    separator, padded = dialect = find_dialect(path, lines, columns)
    head = first_rows(lines, dialect)
    # Polars is fast, but forgives bad quoting and cannot say where a fault is.
    mark = f"\\x{{{ord(separator):x}}}"
    cell = f'(?:"(?:[^"]|"")*"|[^"{mark}\\n]*)'
    if head and not padded and pl.Series([text]).str.contains(f"^(?:{cell}[{mark}\\n])*{cell}$")[0]:
        with suppress(pl.exceptions.PolarsError, ValueError):
            return _well_formed(columns, text, separator, head)
    lines += io.StringIO(text).readlines()[len(lines) :]
    return _from_rows(columns, split_rows(path, lines, dialect))


def _well_formed(columns: Columns, text: str, separator: str, head: list[Row]) -> Table:
    header = columns.first_full(head)
    names = _headings(header, head)
    if text.count("\n") * len(names) > MAX_CELLS:
        raise too_many_cells(columns.path)
    start = int(header.where.removeprefix("line "))
    start += sum(cell.count("\n") for cell in header.cells)
    numbers = separator.join(map(str, range(len(names))))
    body = "".join(text.split("\n", start)[start:])
    frame = pl.read_csv(f"{numbers}\n{body}".encode(), separator=separator, infer_schema=False)

    def place(row: int) -> str:
        breaks = frame.head(row).select(pl.all().str.count_matches("\n").sum()).row(0)
        return f"line {start + row + sum(breaks) + 1}"

    return Table(columns.path, names, lambda wanted: frame[:, list(wanted)], place)


def _headings(header: Row, head: list[Row]) -> list[str]:
    names = [cell.strip() for cell in header.cells]
    body = head[head.index(header) + 1 :]
    # R's write.table gives its row names no heading at all.
    if body and all(len(row.cells) == len(names) + 1 for row in body):
        distinct = len({row.cells[0] for row in body}) == len(body)
        if distinct and any(row.cells[-1].strip() for row in body):
            return ["", *names]
    return names


def _from_rows(columns: Columns, rows: list[Row], notes: tuple[str, ...] = ()) -> Table:
    path = columns.path
    if bad := next((row for row in rows if row.fault), None):
        raise SimuleeError(f"{path}, {bad.where}: {bad.fault}.")
    if not rows:
        raise SimuleeError(f"{path} is empty. Check that it is the right file.")
    header = columns.first_full(rows)
    names = _headings(header, rows[:HEADER_WITHIN])
    return _table(path, names, rows[rows.index(header) + 1 :], notes)


def _table(path: Path, names: list[str], rows: list[Row], notes: tuple[str, ...] = ()) -> Table:
    if len(names) * len(rows) > MAX_CELLS:
        raise too_many_cells(path)
    for row in rows:
        if any(map(str.strip, row.cells[len(names) :])):
            raise SimuleeError(f"{path}, {row.where}: {overfull(len(row.cells), len(names))}.")

    def load(wanted: Sequence[int]) -> pl.DataFrame:
        cells = {str(i): [r.cells[i] if i < len(r.cells) else "" for r in rows] for i in wanted}
        try:
            return pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        except (UnicodeError, TypeError):
            raise SimuleeError(f"{path} holds half of a Unicode character. Remove it.") from None

    return Table(path, names, load, lambda row: rows[row].where, notes)


def _workbook(columns: Columns) -> Table:
    """The largest sheet, and any other with the same header."""
    sheets = workbook_sheets(columns.path)
    sheets.sort(key=lambda rows: -sum(row.width for row in rows if row.width > 1))
    headers = [columns.first_full(rows) for rows in sheets]
    rows, notes = [], []
    for sheet, header in zip(sheets, headers, strict=True):
        if header.cells == headers[0].cells:
            rows += sheet[sheet.index(header) :]
        else:
            name = header.where.rpartition(", row")[0]
            notes.append(f"The {name} was left out: its columns are not the largest sheet's.")
    return _from_rows(columns, rows, tuple(notes))


def _objects(columns: Columns) -> Table:
    records = json_records(columns.path, columns)
    if bad := next((record for record in records if record.fault), None):
        raise SimuleeError(f"{columns.path}, {bad.where}: {bad.fault}.")
    flat = [_flat(record.fields) for record in records]
    names = list(dict.fromkeys(name for fields in flat for name in fields))
    if len(names) * len(flat) > MAX_CELLS:
        raise too_many_cells(columns.path)
    rows = [
        Row(record.where, [_text(fields.get(name)) for name in names])
        for record, fields in zip(records, flat, strict=True)
    ]
    return _table(columns.path, names, rows)


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    """Read {"student": 1, "answers": {"q1": "A"}} as one row."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        inner = value if isinstance(value, dict) else {name: value}
        for part, cell in inner.items():
            clash = inner is value and (part in fields or part in flat)
            flat[f"{name}.{part}" if clash else part.strip()] = cell
    return flat


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _parquet(path: Path) -> Table:
    names = parquet_names(path)

    def load(wanted: Sequence[int]) -> pl.DataFrame:
        frame = parquet_frame(path, [names[i] for i in wanted])
        return pl.DataFrame([_as_text(column) for column in frame])

    return Table(path, [name.strip() for name in names], load, lambda row: f"row {row + 1}")


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    try:
        if column.dtype == pl.List:
            return column.cast(pl.List(pl.String)).list.join(",")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:  # pictures, durations and the like
        return column.is_not_null().replace_strict({True: f"<{column.dtype}>", False: ""})
