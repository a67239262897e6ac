"""Training rows from a user's table. Every malformed one is reported before anything is loaded."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from simulee.errors import SimuleeError
from simulee.tables import Record, read_records

Row = TypeVar("Row")

_FAULTS_SHOWN = 20


class Malformed(Exception):
    """What is wrong with one row."""


def read_rows(path: Path, known: Collection[str], parse: Callable[[Record], Row]) -> list[Row]:
    rows, faults = [], []
    for record in read_records(path, known, keep_faults=True):
        try:
            if record.fault:
                raise Malformed(record.fault)
            rows.append(parse(record))
        except Malformed as fault:
            faults.append(f"\n  {record.where}: {fault}.")
    if faults:
        more = f"\n  And {len(faults) - _FAULTS_SHOWN:,} more." if faults[_FAULTS_SHOWN:] else ""
        raise SimuleeError(
            f"{path} has malformed rows ({len(faults):,}). Correct or remove them:"
            f"{''.join(faults[:_FAULTS_SHOWN])}{more}"
        )
    if not rows:
        raise SimuleeError(f"{path} has no rows. Add some.")
    return rows


def text_of(fields: dict[str, Any], names: Iterable[str], required: bool = True) -> str:
    """The first of these fields that is filled."""
    for name in (names := list(names)):
        value = fields.get(name)
        if isinstance(value, list | dict):
            raise Malformed(f"`{name}` is not plain text")
        if value is not None and (text := str(value).strip()):
            if text != text.encode(errors="ignore").decode():
                raise Malformed(f"`{name}` holds half of a Unicode character")
            return text
    if required:
        raise Malformed(f"it has no `{names[0]}`")
    return ""
