"""A finished run: what it holds, and how its tables are written and read."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from simulee.analysis.summary import by_student
from simulee.errors import SimuleeError
from simulee.runs.spreadsheet import from_csv, to_csv
from simulee.stores import fetched

FORMAT_VERSION = 1
RECORD, ITEMS, RESPONSES = "run.json", "items.csv", "responses.parquet"

_WORDS = ("id", "flags", "likelier_key", "flag_reasons", "irt_note", "error", "type", "key")
_COUNTS = ("ok", "omitted", "unparsed", "truncated", "failed", "characters")


@dataclass(frozen=True)
class Run:
    items: pl.DataFrame  # a row an item, in the bank's order
    responses: pl.DataFrame  # a row per item and student
    record: dict[str, Any]  # what produced them, as in run.json

    @property
    def students(self) -> pl.DataFrame:
        return by_student(self.responses)

    def __repr__(self) -> str:
        ranked = self.items.sort("difficulty", descending=True, nulls_last=True)
        return f"{ranked.select('id', 'p_correct', 'difficulty', 'question')}\n{self.students}"


def load_run(folder: str | PathLike[str]) -> Run:
    folder = fetched(folder)
    items = read_items(folder)
    with _reading(folder / RESPONSES):
        return Run(items, pl.read_parquet(folder / RESPONSES, glob=False), read_record(folder))


def read_record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        record = {}
    fields = record.keys() if isinstance(record, dict) else set()
    if "format_version" not in fields or not fields & {"population", "responses"}:
        raise SimuleeError(f"{folder} is not a run: it has no {RECORD} that simulee wrote.")
    if record["format_version"] != FORMAT_VERSION:
        raise SimuleeError(f"{folder} was written by a later simulee. Upgrade to open it.")
    return record


def read_items(folder: Path) -> pl.DataFrame:
    record = read_record(folder)
    if not record.get("finished"):
        raise SimuleeError(f"{folder} is unfinished. Run the same command again to finish it.")
    with _reading(folder / ITEMS):
        items = from_csv((folder / ITEMS).read_bytes())
        # A bank's own columns follow `question`, and are text whatever they are called.
        ours = items.columns[: items.get_column_index("question")]
        return items.cast(
            {n: pl.Int64 if n in _COUNTS else pl.Float64 for n in ours if n not in _WORDS}
        )


@contextmanager
def _reading(table: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError):
        raise SimuleeError(
            f"{table} is missing or was changed. Run the same command again to write "
            "it afresh; no item is sat twice."
        ) from None


def tables(items: pl.DataFrame, responses: pl.DataFrame) -> dict[str, bytes]:
    """The files that hold a run's frames."""
    parquet = io.BytesIO()
    responses.write_parquet(parquet, metadata={"format_version": str(FORMAT_VERSION)})
    return {ITEMS: to_csv(items), RESPONSES: parquet.getvalue()}
