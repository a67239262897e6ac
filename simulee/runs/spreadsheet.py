"""CSV in which users' text stays text: a cell that a spreadsheet would run gains a leading '."""

import re
from collections.abc import Sequence

import polars as pl
import polars.selectors as cs

_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def to_csv(frame: pl.DataFrame, header: Sequence[str] = (), missing: str = "") -> bytes:
    """`header` replaces the frame's names, and unlike them may repeat one."""
    names = pl.DataFrame({"name": header or frame.columns})
    head = _guarded(names).transpose().write_csv(include_header=False)
    return (head + _guarded(frame).write_csv(include_header=False, null_value=missing)).encode()


def from_csv(content: bytes) -> pl.DataFrame:
    """Every column as text, as it was before `to_csv`."""
    frame = pl.read_csv(content, infer_schema=False)
    frame = frame.with_columns(cs.string().str.replace(f"^'({_FORMULA})", "$1"))
    return frame.rename(lambda name: re.sub(f"^'(?={_FORMULA})", "", name))


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    text = cs.string()
    guarded = text.str.replace(f"^({_FORMULA})", "'$1")
    return frame.with_columns(pl.when(text.str.contains(_NUMBER)).then(text).otherwise(guarded))
