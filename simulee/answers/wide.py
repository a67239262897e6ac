"""Tables with a row for each student and a column for each item, or the other way round."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import polars as pl

from simulee.answers.cells import Sheet, listing
from simulee.answers.extras import extra_columns
from simulee.answers.headings import is_matrix, item_columns, other_columns, student_column
from simulee.answers.rows import take_labelled_rows, without_statistics
from simulee.answers.words import ROLES, is_filled, number_in, squashed
from simulee.errors import SimuleeError
from simulee.tables.frames import Table

_OUT_OF = re.compile(
    r"(.*?\S)\s*+(?:(?<= )/(\d+[.,]\d\d)|\(([\d.,]+) (?:points?|pts?|marks?)\))", re.S
)

Expected = Callable[[Sequence[str]], Collection[str]]


def wide_sheet(table: Table, student: int | None, expected: Expected, notes: list[str]) -> Sheet:
    """`expected` picks the names that a bank or a key has. `student` is the user's choice."""
    grid = table.read({str(position): position for position in range(len(table.names))})
    headings = [_OUT_OF.fullmatch(name) for name in table.names]
    names = [found[1] if found else n for n, found in zip(table.names, headings, strict=True)]
    maxima = {found[1]: found[2] or found[3] for found in headings if found}
    values = _values(grid)
    matrix = student is None and is_matrix(names, values, len(grid))
    named = expected([name for name in names if name])
    others = set() if matrix else other_columns(names, named)
    if student is None and not matrix:
        student = student_column(names, values, others, named, len(grid))
    labels = [] if student is None else [student]
    grid, keys, out_of = take_labelled_rows(table, grid, [*labels, *sorted(others)], notes)

    values = _values(grid)
    free = [i for i in range(len(names)) if i != student and i not in others]
    keys = {i: text for i, text in keys.items() if is_filled(text)}
    maxima |= {names[i]: out_of[i] for i in free if is_filled(out_of.get(i, ""))}
    items = free if matrix else item_columns(free, names, values, named, keys)
    if not (matrix or named):
        extra = extra_columns(grid, items, names, values, maxima) - keys.keys()
        items = [i for i in items if i not in extra]
    left = sorted({*range(len(names))} - {*items, student})
    if unread := [names[i] or f"column {i + 1}" for i in left if names[i] or any(values[i])]:
        notes.append(f"These columns were not read as items: {listing(unread, 20)}.")
    _check_header(table, [names[i] for i in items], [values[i] for i in items], student)

    grid = _without_absentees(table, grid, items, notes)
    grid = without_statistics(table, grid, items, notes)
    grid = grid.with_columns(student=_students(table, grid, student, notes))
    headed = {str(i): names[i] for i in items}
    frame = grid.unpivot(list(headed), index=["row", "student"], value_name="response")
    return Sheet(
        frame.with_columns(item=pl.col("variable").replace_strict(headed)).drop("variable"),
        list(headed.values()),
        table.where,
        wide=True,
        keys={names[i]: keys[i] for i in items if i in keys},
        maxima={name: maxima[name] for name in headed.values() if name in maxima},
    )


def transposed(table: Table, item: int) -> Table:
    """Turn a table with a row for each item into one with a row for each student."""
    rest = [i for i, name in enumerate(table.names) if i != item and name]
    grid = table.read({"item": item} | {str(i): i for i in rest})
    students = pl.Series("student", [table.names[i] for i in rest], pl.String)
    turned = students.to_frame()
    if rest and len(grid):
        turned = turned.hstack(grid.drop("row", "item").transpose())
    return Table(
        table.path,
        ["student", *grid["item"]][: turned.width],
        lambda wanted: turned[:, list(wanted)],
        lambda row: f"column {table.names[rest[row]]!r}",
    )


def _values(grid: pl.DataFrame) -> list[set[str]]:
    return [set(column.unique()) for column in grid.drop("row")]


def _check_header(
    table: Table, items: list[str], values: list[set[str]], student: int | None
) -> None:
    if not items:
        raise SimuleeError(
            f"{table.path} has no column for an item among: {listing(table.names)}. If it has a "
            "row for each answer, name its columns with --column student=NAME --column item=NAME."
        )
    repeated = [name for name, count in Counter(items).items() if count > 1]
    headed = student is not None and squashed(table.names[student]) in ("", *ROLES["student"])
    in_order = [number_in(name) for name in items] == [*range(1, len(items) + 1)]
    if not headed and (repeated or not in_order) and {*items} <= set().union(*values):
        raise SimuleeError(
            f"{table.path} starts with answers. Add a header row that names each column's item."
        )
    if repeated:
        raise SimuleeError(
            f"{table.path} has more than one column for: {listing(repeated)}. Give each item its "
            "own name, or add --bank so that only its items are read."
        )


def _without_absentees(
    table: Table, grid: pl.DataFrame, items: list[int], notes: list[str]
) -> pl.DataFrame:
    """A row with no answer at all is a footer, or a student who did not sit the test."""
    empty = grid.select(pl.all_horizontal(pl.col(map(str, items)) == "")).to_series()
    if count := empty.sum():
        first = table.place(grid["row"].filter(empty)[0])
        notes.append(f"Rows left out, as every answer is empty: {count:,} (the first is {first}).")
    return grid.filter(~empty)


def _students(table: Table, grid: pl.DataFrame, student: int | None, notes: list[str]) -> pl.Series:
    if student is None:
        notes.append("No column names the students, so they were numbered from 1.")
        return pl.int_range(1, len(grid) + 1, eager=True).cast(pl.String)
    ids, heading = grid[str(student)], table.names[student]
    remedy = "or name another column with --column student=NAME"
    if len(nameless := grid["row"].filter(ids == "")):
        raise SimuleeError(
            f"{table.where(nameless[0])}: the student's {heading or 'id'!r} is empty. "
            f"Fill it in, delete the row, {remedy}."
        )
    if len(again := grid.filter(~ids.is_first_distinct())):
        raise SimuleeError(
            f"{table.where(again['row'][0])}: these students have more than one row: "
            f"{listing(again[str(student)].unique(maintain_order=True))}. Keep one attempt each, "
            f"{remedy}. If each row is one answer, add --column item=NAME."
        )
    return ids
