"""Cells with no answer: the student omitted the item, or was never given it."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from simulee.analysis.sitting import OMITTED
from simulee.answers.cells import Cell
from simulee.answers.words import (
    is_filled,
    points,
    says_not_given,
    says_omitted,
    says_unscored,
)
from simulee.errors import SimuleeError

ABSENT = "absent"
_MEANING = {OMITTED: "omitted, and scored 0", ABSENT: "not administered"}
# Few classes leave this share unanswered, but booklets and draws from a pool do.
_SUSPECT_SHARE, _SUSPECT_COUNT = 0.2, 10


def find_gaps(
    path: Path,
    cells: list[Cell],
    answers: Collection[Cell],
    scored: Collection[str],
    wide: bool,
    blank: str | None,
    notes: list[str],
) -> dict[Cell, str]:
    """What each cell that is not a response means. `answers` hold a choice or a typed answer."""
    gaps: dict[Cell, str] = {}
    counts: Counter[str] = Counter()
    with_answers = {cell.item for cell in answers}
    unsettled = 0
    for cell in cells:
        texts = (cell.response, cell.score, cell.status)
        # Where an item has answers, a 0 beside none is only the mark for leaving it out.
        credited = is_filled(cell.score) and not (
            cell.item in with_answers and points(cell.score) == 0
        )
        if says_unscored(cell.status):
            gaps[cell] = ABSENT
            counts["Responses left out, as their status gives them no score"] += cell.students
        elif says_omitted(cell.status):
            gaps[cell] = OMITTED
        elif cell in answers and not says_not_given(cell.status):
            continue
        elif any(map(says_not_given, texts)):
            gaps[cell] = ABSENT
        elif any(map(says_omitted, texts)) and not (credited and points(cell.score)):
            gaps[cell] = OMITTED
        elif credited:
            continue
        elif (cell.response or cell.score) and not is_filled(cell.score):
            gaps[cell] = ABSENT
            counts[f"Cells marked NA or the like, read as {_MEANING[ABSENT]}"] += cell.students
        else:
            gaps[cell] = blank or (ABSENT if wide and cell.item in scored else OMITTED)
            other = ABSENT if gaps[cell] == OMITTED else OMITTED
            hint = "" if blank else f" (--blank {other} overrules that)"
            counts[f"Empty answers, read as {_MEANING[gaps[cell]]}{hint}"] += cell.students
            unsettled += cell.students * (wide and not blank and gaps[cell] == OMITTED)
    total = sum(cell.students for cell in cells if cell.item not in scored)
    if unsettled >= max(_SUSPECT_COUNT, _SUSPECT_SHARE * total):
        raise SimuleeError(
            f"{path}: {unsettled / total:.0%} of the answers are empty, as if students were given "
            "different items. If they were, add --blank absent. If they saw every item and left "
            "these out, add --blank omitted."
        )
    marks = {points(cell.score or cell.response) for cell in cells if cell not in gaps}
    no_zeros = marks == {1} and OMITTED not in gaps.values()
    if wide and no_zeros and not blank and any(not (c.score or c.response) for c in gaps):
        raise SimuleeError(
            f"{path} holds only 1s and empty cells. If an empty cell is a wrong answer, add "
            "--blank omitted. If its item was not given, add --blank absent."
        )
    notes += [f"{text}: {count:,}." for text, count in counts.items()]
    return gaps
