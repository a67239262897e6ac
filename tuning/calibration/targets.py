"""The accuracies asked for, by student: from a list, or from a real class's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from simulee.errors import SimuleeError
from simulee.students.population import MAX_STUDENTS
from simulee.tables import Record, parse_number, read_records

Targets = dict[str, float]

_IDS = ("student", "student_id", "id", "name", "student_name", "pupil", "candidate")
_PERCENTS = ("percent", "percentage", "%", "score_%", "score_(%)")
_SCORES = ("accuracy", "p_correct", *_PERCENTS, "score", "total", "total_score", "mark", "marks")
_MOSTS = ("out_of", "max", "maximum", "max_score", "possible", "points_possible")
_ABSENT = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—", "absent", "abs"}
_SUMMARIES = {"average", "mean", "median", "total", "class average"}


@dataclass(frozen=True)
class Scores:
    shares: Targets
    absent: int  # rows with no score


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
    records = read_records(path, (*_IDS, *_SCORES, *_MOSTS))
    columns = {name for record in records for name in record.fields}
    who, what, most = (next((n for n in ns if n in columns), "") for ns in (_IDS, _SCORES, _MOSTS))
    if not what:
        raise SimuleeError(
            f"{path} has no column of scores. Name it score, and give each student a row."
        )
    shares: Targets = {}
    absent = 0
    for number, record in enumerate(records, 1):
        name, score = _cell(record, who), _cell(record, what)
        if name.casefold() in _SUMMARIES:
            continue
        if score.casefold() in _ABSENT:
            absent += 1
            continue
        if who and not name:
            raise SimuleeError(f"{path}, {record.where}: a score has no {who}. Add it, or drop it.")
        if name in shares:
            raise SimuleeError(
                f"{path}, {record.where}: {name!r:.40} has a second score. Give each student one."
            )
        usual = "100" if what in _PERCENTS else _cell(record, most) or "1"
        try:
            shares[name or f"s{number}"] = _share(score, str(out_of or usual))
        except ValueError as error:
            raise SimuleeError(f"{path}, {record.where}: {error}.") from None
    if not shares:
        raise SimuleeError(f"{path} has no scores. Give each student a row with one.")
    if what in _PERCENTS and not out_of and 0 < max(shares.values()) <= 0.01:
        shares = {name: share * 100 for name, share in shares.items()}  # a workbook's 45% is 0.45
    return Scores(shares, absent)


def of_class(shares: Targets, groups: int | None) -> Targets:
    """Each student's own score, or the mean of each of some equal groups, weakest first."""
    if groups is None:
        return _within_limit(shares)
    if groups > len(shares):
        raise SimuleeError(f"{len(shares):,} scores cannot make {groups:,} groups. Ask for fewer.")
    ranked, count = sorted(shares.values()), len(shares)
    means = [fmean(ranked[count * n // groups : count * (n + 1) // groups]) for n in range(groups)]
    return _named(means, "group")


def _share(score: str, most: str) -> float:
    if "/" in score:
        score, _, most = score.partition("/")
    whole = 1 if score.endswith("%") else parse_number(most)
    if not 0 <= (mark := parse_number(score)) <= whole or not whole:
        raise ValueError(
            f"the score {score!r:.20} is not between 0 and {whole:g}. Give the highest possible "
            "score with --out-of, which is 100 for percentages"
        )
    return mark / whole


def _cell(record: Record, column: str) -> str:
    value = record.fields.get(column) if column else None
    return "" if value is None else str(value).strip()


def _named(accuracies: Sequence[float], prefix: str) -> Targets:
    return _within_limit({f"{prefix}{n}": value for n, value in enumerate(accuracies, 1)})


def _within_limit(targets: Targets) -> Targets:
    if len(targets) > MAX_STUDENTS:
        raise SimuleeError(
            f"a class has at most {MAX_STUDENTS:,} students, not {len(targets):,}. Use --groups."
        )
    return targets
