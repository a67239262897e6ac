"""Columns that are numbered as items are, but hold subtotals, times or other grades."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl

from simulee.answers.headings import are_small, shape
from simulee.answers.words import is_filled, points

_PART = "section|part|term|semester|quarter|unit|week|period|year|class|group|test|quiz|exam|paper"
_MEASURE = "grade|score|(sub)?total|sum|marks?|points|percent|average|time|seconds|duration|rt"
# Of shapes, in which every number is 0: "Section 2", "Term 1 grade", "Q1 time".
_EXTRA = re.compile(rf"0*(({_PART}|{_MEASURE})0*)+|(q|item|question)0({_MEASURE})")
_FEWEST_ROWS, _MOST_ROWS = 8, 200  # in fewer, a column may equal a sum by chance
_MOST_SUBTOTALS = 100  # each is tried from every item


def extra_columns(
    grid: pl.DataFrame,
    columns: list[int],
    names: list[str],
    values: list[set[str]],
    with_maximum: Collection[str],
) -> set[int]:
    shapes = {i: shape(names[i]) for i in columns}
    counts = Counter(shapes.values())
    plain = [i for i in columns if not _EXTRA.fullmatch(shapes[i])]
    # Where "Part 1" and its like outnumber the rest, they are the items.
    extra = {i for i in {*columns} - {*plain} if counts[shapes[i]] <= len(plain)}
    rest = [i for i in columns if i not in extra]
    usual = max((shapes[i] for i in rest), key=counts.__getitem__, default="")
    family = [i for i in rest if shapes[i] == usual]
    # Q7a belongs with Q1.
    strangers = [i for i in rest if shapes[i].partition("0")[0] != usual.partition("0")[0]]
    if len(family) <= len(strangers) or not strangers:
        return extra
    if all(are_small(values[i]) for i in family):
        extra |= {i for i in strangers if names[i] not in with_maximum and _are_large(values[i])}
    return extra | _subtotals(grid, strangers, family)


def _are_large(values: set[str]) -> bool:
    return not are_small(values) and None not in map(points, filter(is_filled, values))


def _subtotals(grid: pl.DataFrame, columns: list[int], items: list[int]) -> set[int]:
    """The columns that equal the sum of two or more neighbouring items."""
    rows = grid.head(min(len(grid) - 1, _MOST_ROWS))  # the last may be a footer
    if len(rows) < _FEWEST_ROWS:
        return set()

    def hundredths(column: int) -> list[float]:
        return [round(100 * (points(text) or 0), 0) for text in rows[str(column)]]

    sums = np.cumsum([[0.0] * len(rows), *map(hundredths, items)], axis=0)
    ends = {running.tobytes(): end for end, running in enumerate(sums)}
    return {
        i
        for i in columns[:_MOST_SUBTOTALS]
        if max(own := hundredths(i)) > 100
        and any(ends.get(end.tobytes(), 0) > start + 1 for start, end in enumerate(sums + own))
    }
