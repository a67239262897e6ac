"""Read a truth file: real students' statistics, a row an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import covariance, median
from typing import Literal, get_args

from simulee.errors import SimuleeError
from simulee.tables import BLANK, DECIMAL_COMMA, Record, column_name, parse_number, read_records

Measure = Literal["p_correct", "difficulty"]
Direction = Literal["harder", "easier"]
_SUMMARIES = ("total", "totals", "sum", "average", "mean")


@dataclass(frozen=True)
class RealItem:
    id: str
    value: float | None  # None where the cell is blank; p_correct is a share from 0 to 1
    group: str = ""


@dataclass(frozen=True)
class Truth:
    against: Measure
    higher_is: Direction
    items: tuple[RealItem, ...]
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    has_shares: bool  # whether p_correct has figures, whichever measure was read


def read_truth(
    path: str | Path,
    *,
    against: Measure | None = None,
    higher_is: Direction | None = None,
    by: str | None = None,
) -> Truth:
    """Read one measure of real difficulty. An id may recur only in different groups of `by`."""
    path = Path(path)
    for option, value, kind in ("against", against, Measure), ("higher-is", higher_is, Direction):
        if value not in (None, *get_args(kind)):
            raise SimuleeError(
                f"--{option} cannot be {value!r}. Use {' or '.join(get_args(kind))}."
            )
    records = read_records(path, ("id", *get_args(Measure)))
    columns = tuple(dict.fromkeys(name for record in records for name in record.fields))
    rows = [record for record in records if record.text("id")]
    while rows and rows[-1].text("id").casefold() in _SUMMARIES:  # a sum is on another scale
        rows.pop()
    if not rows:
        raise SimuleeError(
            f"{path} has no row with an id. Give each item a row, with its id in a column named id."
        )
    notes = []
    if len(rows) < len(records):
        notes.append(f"Rows with no id, or a summary, left out: {len(records) - len(rows)}.")

    against = _choose(path, rows, against)
    values = _numbers(path, rows, against)
    if against == "difficulty":
        higher_is = higher_is or _direction(path, rows, values, notes)
    elif higher_is == "harder":
        raise SimuleeError(
            "A higher p_correct is always easier. Drop --higher-is, or add --against difficulty."
        )
    else:
        values, higher_is = _shares(path, rows, values), "easier"

    seen: dict[tuple[str, str], tuple[str, float | None]] = {}
    for row, number in zip(rows, values, strict=True):
        key = row.text("id"), row.text(column_name(by)) if by else ""
        where, earlier = seen.get(key, ("", None))
        if earlier is None:
            seen[key] = row.where, number
        elif number not in (None, earlier):
            raise SimuleeError(
                f"{path}: id {key[0]!r} has one {against} at {where} and another at {row.where}. "
                "Keep one, or name the column that tells them apart with --by."
            )
    if len(seen) < len(rows):
        notes.append(f"Rows that repeat an earlier one, left out: {len(rows) - len(seen)}.")
    items = tuple(RealItem(id_, number, group) for (id_, group), (_, number) in seen.items())
    has_shares = any(_filled(row, "p_correct") for row in rows)
    return Truth(against, higher_is, items, columns, tuple(notes), has_shares)


def _filled(record: Record, column: str) -> bool:
    return record.text(column).casefold() not in BLANK


def _choose(path: Path, rows: Sequence[Record], against: Measure | None) -> Measure:
    shares, difficulties = (
        {row.where for row in rows if _filled(row, column)} for column in get_args(Measure)
    )
    if not shares and not difficulties:
        raise SimuleeError(
            f"{path} has no figures under p_correct or difficulty. Add one of those columns."
        )
    chosen = against or ("difficulty" if difficulties >= shares else "p_correct")
    if not (shares if chosen == "p_correct" else difficulties):
        raise SimuleeError(f"{path} has no figures under {chosen}. Add them, or drop --against.")
    return chosen


def _numbers(path: Path, rows: Sequence[Record], column: str) -> list[float | None]:
    cells = [row.text(column) if _filled(row, column) else "" for row in rows]
    # Alone, 1,125 is ambiguous. Beside 0,8 and no decimal point, it is not.
    if "." not in "".join(cells) and any(map(DECIMAL_COMMA.fullmatch, cells)):
        cells = [cell.replace(",", ".") for cell in cells]
    numbers = []
    for row, cell in zip(rows, cells, strict=True):
        try:
            numbers.append(parse_number(cell) if cell else None)
        except ValueError as error:
            raise SimuleeError(
                f"{path}, {row.where}: {column} {error}. Correct the cell or leave it empty."
            ) from None
    return numbers


def _shares(path: Path, rows: Sequence[Record], values: list[float | None]) -> list[float | None]:
    """Most of the column decides its scale, so that one slip cannot rescale the rest."""
    signed = [row.text("p_correct").endswith("%") for row in rows]
    bare = [value for value, sign in zip(values, signed, strict=True) if value and not sign]
    percentages = sum(value > 1 for value in bare) > len(bare) / 2
    shares = []
    for row, value, sign in zip(rows, values, signed, strict=True):
        scale = 100 if percentages and not sign else 1
        if value is not None and (not 0 <= value <= scale or (scale == 100 and 0 < value < 1)):
            raise SimuleeError(
                f"{path}, {row.where}: p_correct {row.text('p_correct')!r} does not fit a column "
                f"of {'percentages' if percentages else 'shares from 0 to 1'}. Write every value "
                "as a share (0.45) or as a percentage with its sign (45%)."
            )
        shares.append(None if value is None else value / scale)
    return shares


def _direction(
    path: Path, rows: Sequence[Record], values: list[float | None], notes: list[str]
) -> Direction:
    """Classical item analysis calls the share correct "difficulty", which reverses the sign."""
    known = [value for value in values if value is not None]
    if min(known) >= 0 and max(known) <= 100 and median(known) > 10:
        notes.append(
            "A higher difficulty was read as a harder item. If it is the percentage correct, add "
            "--higher-is easier."
        )
    if min(known) < 0 or max(known) > 1:
        return "harder"
    beside = zip(values, _numbers(path, rows, "p_correct"), strict=True)
    pairs = [(value, share) for value, share in beside if value is not None and share is not None]
    if len(pairs) > 1 and covariance(*zip(*pairs, strict=True)) <= 0:
        return "harder"
    raise SimuleeError(
        f"{path}: every difficulty is between 0 and 1, so it may be the share correct. "
        "Add --higher-is easier if it is, or --higher-is harder if a higher value is a harder item."
    )
