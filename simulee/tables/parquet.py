"""Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from simulee.errors import SimuleeError
from simulee.tables.header import Columns, Record
from simulee.tables.source import MAX_CELLS, check_size, too_many_cells, unreadable


def parquet_records(path: Path, columns: Columns) -> list[Record]:
    frame = parquet_frame(path, parquet_names(path))
    names = [columns.name_of(name) for name in frame.columns]
    columns.refuse_repeats(names, "its header")
    with _reading(path):
        # By way of text, or a 32-bit 0.1 would become 0.10000000149.
        rows = frame.with_columns(cs.float().fill_nan(None).cast(pl.String)).rows()
    return [
        Record(f"row {number}", dict(zip(names, map(_as_json, row), strict=True)))
        for number, row in enumerate(rows, 1)
    ]


def parquet_names(path: Path) -> list[str]:
    with _reading(path):
        return _scan(path).collect_schema().names()


def parquet_frame(path: Path, names: Sequence[str]) -> pl.DataFrame:
    """Read these columns. A small file can unpack to any size, so stop at the limit."""
    with _reading(path):
        table = _scan(path).select(cs.by_name(names))
        if table.select(pl.len()).collect().item() * len(names) > MAX_CELLS:
            raise too_many_cells(path)
        batches, size = [table.clear().collect()], 0
        for batch in table.collect_batches():
            batches.append(batch)
            size += sum(map(_unpacked_size, batch))
            check_size(path, size)
        return pl.concat(batches)


def _unpacked_size(column: pl.Series) -> int:
    """Polars' own estimate counts a repeated text only once."""
    if column.dtype == pl.Struct:
        return sum(map(_unpacked_size, column.struct.unnest()))
    if column.dtype in (pl.List, pl.Array):
        return _unpacked_size(column.explode())
    if column.dtype in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        text = column if column.dtype == pl.Binary else column.cast(pl.String).cast(pl.Binary)
        return int(text.bin.size().cast(pl.Int64).sum())
    return int(column.estimated_size())


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise unreadable(path, error) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError):
        raise SimuleeError(
            f"{path} is damaged or not a Parquet file. Write it again, or save it as CSV."
        ) from None


def _as_json(value: Any) -> Any:
    """The value as the JSON reader would give it."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, list):
        return [_as_json(part) for part in value]
    if isinstance(value, dict):
        return {str(name): _as_json(part) for name, part in value.items()}
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>" if value else None
    return None if value != value else str(value)
