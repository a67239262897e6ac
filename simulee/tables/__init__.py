"""The one place that reads users' tables: CSV, TSV, workbooks, JSON (Lines) and Parquet."""

from collections.abc import Callable, Collection
from pathlib import Path

from simulee.errors import SimuleeError
from simulee.tables.cells import BLANK, DECIMAL_COMMA, column_name, half_width, parse_number
from simulee.tables.delimited import delimited_records
from simulee.tables.header import Columns, Headerless, Record
from simulee.tables.objects import json_records
from simulee.tables.source import check_file
from simulee.tables.workbook import workbook_records

__all__ = [
    "BLANK",
    "DECIMAL_COMMA",
    "SUFFIXES",
    "Record",
    "check_file",
    "column_name",
    "half_width",
    "parse_number",
    "read_records",
]

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet")


def read_records(
    path: Path,
    known: Collection[str],
    *,
    keep_faults: bool = False,
    name_of: Callable[[str], str] = column_name,
    headerless: Headerless | None = None,
) -> list[Record]:
    """Read a file's records, with fields under their normalised names.

    The header row is found by the `known` names. Cells and JSON numbers stay text;
    an empty cell is "". A malformed row is an error or, with `keep_faults`, a record with a
    `fault`. `headerless` may name the columns of a table that has no header, given its first rows.
    """
    suffix = path.suffix.lower()
    check_file(path, SUFFIXES)
    columns = Columns(path, known, name_of, headerless)
    if suffix == ".xlsx":
        records = workbook_records(path, columns)
    elif suffix in (".csv", ".tsv"):
        records = delimited_records(path, columns)
    elif suffix == ".parquet":
        from simulee.tables.parquet import parquet_records  # polars is slow to import

        records = parquet_records(path, columns)
    else:
        records = json_records(path, columns)
    if not keep_faults and (bad := next((r for r in records if r.fault), None)):
        raise SimuleeError(f"{path}, {bad.where}: {bad.fault}.")
    return records
