"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from simulee.errors import SimuleeError
from simulee.tables.header import HEADER_WITHIN, Columns, Record, Row
from simulee.tables.source import MAX_BYTES, read_text


def delimited_records(path: Path, columns: Columns) -> list[Record]:
    lines = io.StringIO(read_text(path)).readlines()
    return columns.records(split_rows(path, lines, find_dialect(path, lines, columns)))


def find_dialect(path: Path, lines: list[str], columns: Columns) -> tuple[str, bool]:
    """The separator, and whether spaces pad it. A `sep=` line is blanked in `lines`."""
    csv.field_size_limit(MAX_BYTES)
    separators = "\t,;" if path.suffix.lower() == ".tsv" else ",;\t"
    if lines and (declared := re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n?', lines[0], re.I)):
        separators, lines[0] = declared[1], "\n"

    def fit(dialect: tuple[str, bool]) -> tuple[int, int, int]:
        head = first_rows(lines, dialect)
        widths = Counter(len(row.cells) for row in head if len(row.cells) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return columns.best(head), count, width if not dialect[1] else 0

    # Spaces after separators are padding only where dropping them makes the rows line up.
    dialects = [(s, padded) for padded in (False, True) for s in separators if s != " "]
    dialect = max(dialects or [(" ", False)], key=fit)
    head = first_rows(lines, dialect)
    barred = [Row(row.where, row.cells[0].split("|")) for row in head if len(row.cells) == 1]
    if not columns.best(head) and columns.best(barred):
        raise SimuleeError(
            f"{path} has | between its columns. Save it as CSV, or make its first line sep=|."
        )
    return dialect


def first_rows(lines: list[str], dialect: tuple[str, bool]) -> list[Row]:
    """Those among which the header is sought."""
    return list(islice(_split(lines, *dialect), HEADER_WITHIN))


def split_rows(path: Path, lines: list[str], dialect: tuple[str, bool]) -> list[Row]:
    rows = list(_split(lines, *dialect))
    if unclosed := next((row for row in rows if row.fault == _UNCLOSED), None):
        raise SimuleeError(f"{path}, {unclosed.where}: {_UNCLOSED}.")
    return rows


_UNCLOSED = (
    "a double quote is never closed, so it would swallow the rows after it. "
    'Close it, and write a quote inside a quoted cell as ""'
)
_STRAY = 'text follows a closing quote; quote the whole cell and write a quote inside it as ""'


def _split(lines: list[str], separator: str, padded: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    while (start := reader.line_num) < len(lines):
        where = f"line {start + 1}"
        try:
            cells = next(reader)
        except csv.Error:
            if reader.line_num > start + 1:
                yield Row(where, [], _UNCLOSED)
            elif separator == "\t":  # tab-separated files are often written with no quoting
                yield Row(where, lines[start].removesuffix("\n").split("\t"))
            else:
                yield Row(where, [], _STRAY if lines[start].count('"') % 2 == 0 else _UNCLOSED)
        else:
            if any(map(str.strip, cells)):
                yield Row(where, cells)
