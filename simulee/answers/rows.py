"""The rows of a wide table that are no student's: the key, the maxima, and statistics."""

import re
from collections import Counter

import polars as pl

from simulee.answers.headings import bare
from simulee.answers.words import ROLES, points, says_summary
from simulee.errors import SimuleeError
from simulee.tables.frames import Table

_KEY_ROW = {*ROLES["key"], "keys", "answers", "correctanswers", "solution", "solutions"}
_MAX_ROW = {*ROLES["max"], "points", "marks", "possible"} - {"max"}  # which is also a name
_SURNAMES = {"key", "keys", "marks", "points", "mean", "sum"}
_EDGE = 5  # rows at the top and the bottom, among which the key may be


def take_labelled_rows(
    table: Table, grid: pl.DataFrame, labels: list[int], notes: list[str]
) -> tuple[pl.DataFrame, dict[int, str], dict[int, str]]:
    """The rest of the grid, the keys and the maxima. `labels` are the columns that are no items."""
    if not labels:
        return grid, {}, {}
    # Scanners give the key's sheet an id of zeros.
    texts = (pl.col(str(i)).str.replace("^0{2,}$", "").replace("", None) for i in labels)
    written = grid.select(pl.coalesce(*texts, pl.lit(""))).to_series().to_list()
    naming = [i for i in labels if (n := bare(table.names[i])) in ROLES["student"] or "name" in n]
    found: dict[str, dict[int, str]] = {"key": {}, "maxima": {}}
    special = []
    for index, label in enumerate(written):
        at_edge = index < _EDGE or index >= len(grid) - _EDGE
        if at_edge and not _kind(label):
            label = _label_among([grid[str(i)][index] for i in naming])
        if not (kind := _kind(label)) or (kind == "key" and not at_edge):
            continue
        row, *cells = grid.row(index)
        given = dict(enumerate(cells))
        if kind in found and found[kind] not in ({}, given):
            raise SimuleeError(
                f"{table.where(row)}: a second row gives other {kind.replace('key', 'keys')}. "
                "Keep one, and analyse each form of a test by itself."
            )
        if kind in found:
            found[kind] = given
        special.append(row)
        fate = f"read as the {kind}" if kind in found else "left out"
        notes.append(f"The row {label!r} ({table.place(row)}) was {fate}.")
    return grid.filter(~pl.col("row").is_in(special)), found["key"], found["maxima"]


def _kind(label: str) -> str | None:
    if (word := bare(label)) in _KEY_ROW:
        return "key"
    return "maxima" if word in _MAX_ROW else "summary" if says_summary(word) else None


def _label_among(names: list[str]) -> str:
    """`999,KEY` and `7,Answer key` are labels, but `7,Key,Al` is a student."""
    for label in filter(_kind, names):
        # Capitals mark a label beside any id; otherwise the id must be a made-up one.
        no_name = r"(\w*\d)?" if label.isupper() else r"0*|9{2,}"
        alone = all(name == label or re.fullmatch(no_name, name) for name in names)
        if alone or bare(label) not in _SURNAMES:
            return label
    return ""


def without_statistics(
    table: Table, grid: pl.DataFrame, items: list[int], notes: list[str]
) -> pl.DataFrame:
    """Leave out last rows that sum up the columns above them, whatever their labels."""
    cells = grid.select(map(str, items))
    start = max(len(grid) - _EDGE, _EDGE)
    above = [Counter(dict(column.value_counts().rows())) for column in cells.head(start)]
    end = start
    for index, row in enumerate(cells.slice(start).rows(), start):
        if sum(map(_is_statistic, row, above)) <= max(len(items) / 2, 1):
            end = index + 1
            for text, counts in zip(row, above, strict=True):
                counts[text] += 1
    for number in grid["row"].slice(end):
        notes.append(f"A row of statistics ({table.place(number)}) was left out.")
    return grid.head(end)


def _is_statistic(text: str, above: Counter[str]) -> bool:
    """A fraction under whole marks or letters, or else the column's sum, mean or percentage."""
    if (value := points(text)) is None or text in above:
        return False
    numbers = [(x, count) for cell, count in above.items() if (x := points(cell)) is not None]
    if value % 0.5:  # half marks are common
        return not any(x % 0.5 for x, _ in numbers)
    total = sum(x * count for x, count in numbers)
    mean = total / max(sum(count for _, count in numbers), 1)
    return value not in (0, 1) and (value in (total, mean) or abs(value - 100 * mean) <= 0.5)
