"""The accuracies asked for, by student: from a list, or from a real class's scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from simulee.errors import SimuleeError
from simulee.students.population import MAX_STUDENTS
from simulee.tables import BLANK, Record, parse_number, read_records

Targets = dict[str, float]

_IDS = ("student", "student_id", "id", "name", "student_name", "full_name", "pupil", "candidate")
_PERCENTS = ("percent", "percentage", "%", "score_%", "score_(%)")
_SHARES = ("accuracy", "p_correct", *_PERCENTS)
_MARKS = ("score", "total_score", "mark", "marks", "points", "correct", "total")
_MOSTS = ("out_of", "max", "maximum", "max_score", "possible", "points_possible")
_ABSENT = {*BLANK, "absent", "abs"}
_SUMMARY = re.compile(
    r"((class|overall|group) )?(average|avg|mean|median|totals?|sd|std\.? ?dev\w*"
    r"|standard deviation|points possible|maximum|minimum|highest|lowest)"
)


@dataclass(frozen=True)
class Scores:
    shares: Targets
    column: str
    left_out: int  # rows


def listed(text: str) -> Targets:
    """From `0.4,0.6`, `40,60` or `40%,60%`."""
    parts = text.replace(",", " ").replace(";", " ").replace(" %", "%").split()
    try:
        numbers = list(map(parse_number, parts))
    except ValueError:
        numbers = []
    if numbers and min(numbers) > 1:
        numbers = [number / 100 for number in numbers]
    if not numbers or not all(0 <= number <= 1 for number in numbers):
        raise SimuleeError(f"--targets takes accuracies such as 0.4,0.6,0.8, not {text!r:.60}.")
    return _named(numbers, "s")


def read_scores(path: Path, out_of: float | None = None) -> Scores:
    """A row a student. Bare marks are never taken for percentages: both are common."""
    records = read_records(path, (*_IDS, *_SHARES, *_MARKS, *_MOSTS))
    rows, columns = _students(records), {name for record in records for name in record.fields}
    scores = (*_MARKS, *_SHARES) if out_of else (*_SHARES, *_MARKS)
    who, what, most = (next((n for n in ns if n in columns), "") for ns in (_IDS, scores, _MOSTS))
    if not what:
        raise SimuleeError(
            f"{path} has no column of scores. Name it score, and give each student a row."
        )
    rows = [row for row in rows if row.text(what).casefold() not in _ABSENT]
    if what != "total" and len({row.text("total") for row in rows}) == 1:
        most = most or "total"  # as in "marks 5, total 20"
    shares: Targets = {}
    for number, row in enumerate(rows, 1):
        name = row.text(who) if who else f"s{number}"
        if not name or name in shares:
            fault = f"{name!r:.40} has a second score" if name else f"a score has no {who}"
            raise SimuleeError(f"{path}, {row.where}: {fault}. Give each student one row.")
        usual = "100" if what in _PERCENTS else what in _MARKS and row.text(most)
        try:
            shares[name] = _share(row.text(what), str(out_of or usual or 1))
        except ValueError as error:
            raise SimuleeError(f"{path}, {row.where}: {error}.") from None
    if not shares:
        raise SimuleeError(f"{path} has no scores. Give each student a row with one.")
    # A workbook holds 45% as 0.45, whatever the column is said to be out of.
    if all(re.fullmatch(r"0?[.,]\d+|[01]([.,]0+)?", row.text(what)) for row in rows):
        bare = [parse_number(row.text(what)) for row in rows]
        if any(number % 1 for number in bare):
            shares = dict(zip(shares, bare, strict=True))
    return Scores(shares, what, len(records) - len(rows))


def of_class(shares: Targets, groups: int | None) -> Targets:
    """Each student's own score, or the mean of each of some equal groups, weakest first."""
    if groups is None:
        return _within_limit(shares)
    if groups > len(shares):
        raise SimuleeError(f"{len(shares):,} scores cannot make {groups:,} groups. Ask for fewer.")
    ranked, count = sorted(shares.values()), len(shares)
    means = [fmean(ranked[count * n // groups : count * (n + 1) // groups]) for n in range(groups)]
    return _named(means, "group")


def _students(records: list[Record]) -> list[Record]:
    """Without rows such as the class's average. Max is a pupil, unless there is a Min too."""
    cells = list(map(_labels, records))
    extremes = {"max", "min"} if {"max", "min"} <= set().union(*cells) else set()
    return [
        row
        for row, its in zip(records, cells, strict=True)
        if not (its & extremes or any(map(_SUMMARY.fullmatch, its)))
    ]


def _labels(row: Record) -> set[str]:
    """The cells that say who a row is. Another, such as a pupil's band, may well be "average"."""
    filled = [name for name in row.fields if row.text(name)]
    naming = [name for name in filled if name in _IDS] or filled[:1]
    return {row.text(name).casefold().rstrip(":") for name in naming}


def _share(score: str, most: str) -> float:
    if "/" in score and not score.startswith("#"):  # not a workbook's #DIV/0!
        score, _, most = score.partition("/")
    whole = 1 if score.endswith("%") else parse_number(most)
    if not 0 <= (mark := parse_number(score)) <= whole or not whole:
        raise ValueError(
            f"the score {score!r:.20} is not between 0 and {whole:g}. Give the highest possible "
            "score with --out-of, which is 100 for percentages"
        )
    return mark / whole


def _named(accuracies: Sequence[float], prefix: str) -> Targets:
    return _within_limit({f"{prefix}{n}": value for n, value in enumerate(accuracies, 1)})


def _within_limit(targets: Targets) -> Targets:
    if len(targets) > MAX_STUDENTS:
        raise SimuleeError(
            f"a class has at most {MAX_STUDENTS:,} students, not {len(targets):,}. Use --groups."
        )
    return targets
