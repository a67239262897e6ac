"""A finished run: what it holds, and how its tables are written and read."""

import io
import json
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from simulee.analysis.summary import by_student
from simulee.errors import SimuleeError

FORMAT_VERSION = 1
RECORD, ITEMS, RESPONSES = "run.json", "items.csv", "responses.parquet"

_FORMULA = r"'*[=+\-@\t\r]"  # how a cell starts if a spreadsheet would run it
_NUMBER = r"^[+-]?\d+(\.\d+)?$"
_FIGURES = ("p_correct", "difficulty", "score", "cut_off", "tokens")
_COUNTS = ("ok", "unparsed", "truncated", "failed", "characters")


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
    folder = Path(folder)
    return Run(
        read_items(folder), pl.read_parquet(folder / RESPONSES, glob=False), read_record(folder)
    )


def read_record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        record = None
    if not isinstance(record, dict) or not {"format_version", "population"} <= record.keys():
        raise SimuleeError(f"{folder} is not a run: it has no {RECORD} that simulee wrote.")
    if record["format_version"] != FORMAT_VERSION:
        raise SimuleeError(f"{folder} was written by a later simulee. Upgrade to open it.")
    return record


def read_items(folder: Path) -> pl.DataFrame:
    if not read_record(folder).get("finished"):
        raise SimuleeError(f"{folder} is unfinished. Run the same simulate command to finish it.")
    try:
        items = pl.read_csv((folder / ITEMS).read_bytes(), infer_schema=False)
        items = items.with_columns(
            pl.col(_FIGURES).cast(pl.Float64), pl.col(_COUNTS).cast(pl.Int64)
        )
    except (OSError, pl.exceptions.PolarsError):
        raise SimuleeError(
            f"{folder / ITEMS} is missing or was changed. Run the same simulate command to "
            "write it again; no item is sat twice."
        ) from None
    items = items.with_columns(cs.string().str.replace(f"^'({_FORMULA})", "$1"))
    return items.rename(lambda name: re.sub(f"^'(?={_FORMULA})", "", name))


def tables(run: Run) -> dict[str, bytes]:
    """The files that hold a run's frames."""
    text = cs.string()
    guarded = run.items.with_columns(
        pl.when(text.str.contains(_NUMBER))
        .then(text)
        .otherwise(text.str.replace(f"^({_FORMULA})", "'$1"))
    ).rename(lambda name: re.sub(f"^(?={_FORMULA})", "'", name))
    responses = io.BytesIO()
    run.responses.write_parquet(responses, metadata={"format_version": str(FORMAT_VERSION)})
    return {ITEMS: guarded.write_csv().encode(), RESPONSES: responses.getvalue()}
