"""The statistics that a class can support, and why each of the others is left out."""

from dataclasses import dataclass, field

import numpy as np

from simulee.analysis import classical, irt
from simulee.analysis.matrix import Matrix

# The fewest students, in the class and on an item, for each statistic.
MIN_CLASSICAL, MIN_RASCH, MIN_TWO_PARAMETER = 10, 30, 200
MIN_ITEMS = 3

DISCRIMINATION, RELIABILITY = "Discrimination", "Alpha and the standard error of measurement"
RASCH, TWO_PARAMETER = "The Rasch model", "The two-parameter model"


@dataclass
class Statistics:
    """Arrays are by item, but for `option_r`."""

    point_biserial: np.ndarray
    option_r: np.ndarray
    upper_lower: np.ndarray
    alpha: float | None = None
    sem: float | None = None
    rasch: irt.Fit | None = None
    two_parameter: irt.Fit | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # a statistic, and why
    caveats: list[str] = field(default_factory=list)
    unfitted: list[str | None] = field(default_factory=list)  # why an item has no estimate


def measure(matrix: Matrix, *, greedy: bool) -> Statistics:
    """`greedy`: the class is simulated, and its students draw nothing at random."""
    scores, counts = matrix.scores, matrix.given.sum(axis=0)
    nothing = np.full(len(counts), np.nan)
    found = Statistics(nothing, np.full(matrix.starts[-1], np.nan), nothing)
    found.unfitted = [None] * len(counts)

    def allows(name: str, students: int) -> bool:
        if why := _obstacle(scores, students, greedy):
            found.left_out[name] = why
        return not why

    if allows(DISCRIMINATION, MIN_CLASSICAL):
        enough = np.where(counts >= MIN_CLASSICAL, 1, np.nan)
        by_item, by_option = classical.point_biserials(matrix)
        found.point_biserial, found.option_r = by_item * enough, by_option * enough[matrix.owners]
        found.upper_lower = classical.upper_lower(matrix) * enough
    if allows(RELIABILITY, MIN_CLASSICAL):
        _add_reliability(found, (scores * matrix.points)[:, counts > 0])
    if allows(RASCH, MIN_RASCH):
        found.rasch = _fit(found, scores, RASCH, MIN_RASCH)
    if allows(TWO_PARAMETER, MIN_TWO_PARAMETER):
        found.two_parameter = _fit(found, scores, TWO_PARAMETER, MIN_TWO_PARAMETER)
    return found


def _obstacle(scores: np.ndarray, needed: int, greedy: bool) -> str | None:
    most = np.isfinite(scores).sum(axis=0).max()
    if most < needed:
        return f"it needs {needed} students on an item, and there are {most:,}"
    if greedy:
        return (
            "greedy students follow one another too closely to count as separate people; "
            "--temperature 0.7 gives a class that does"
        )
    if irt.varies(scores).sum() < MIN_ITEMS:
        return f"it needs {MIN_ITEMS} items that some students got right and some wrong"
    return None


def _add_reliability(found: Statistics, scores: np.ndarray) -> None:
    whole = scores[np.isfinite(scores).all(axis=1)]
    if len(whole) < max(MIN_CLASSICAL, len(scores) / 2):
        found.left_out[RELIABILITY] = (
            f"only {len(whole):,} of {len(scores):,} students have a score on every item"
        )
        return
    alpha, sem = classical.reliability(whole)
    if np.isnan(alpha):
        found.left_out[RELIABILITY] = "every student has the same total"
        return
    found.alpha, found.sem = alpha, sem
    if len(whole) < len(scores):
        found.caveats.append(f"Alpha is of the {len(whole):,} students with a score on every item.")


def _fit(found: Statistics, scores: np.ndarray, name: str, needed: int) -> irt.Fit | None:
    causes = {
        f"given to fewer than {needed} students": np.isfinite(scores).sum(axis=0) < needed,
        "it has partial credit": ((scores > 0) & (scores < 1)).any(axis=0),
        "too easy to estimate: everyone got it right": ~(scores < 1).any(axis=0),
        "too hard to estimate: nobody got it right": ~(scores > 0).any(axis=0),
    }
    unusable = np.any(list(causes.values()), axis=0)
    if (~unusable).sum() < MIN_ITEMS:
        found.left_out[name] = (
            f"it needs {MIN_ITEMS} right-or-wrong items with {needed} students and both outcomes"
        )
        return None
    fit = irt.fit(np.where(unusable, np.nan, scores), rasch=name == RASCH)
    if not fit.converged:
        found.left_out[name] = "its estimates do not settle: the answers are too regular or too few"
        return None
    causes["no finite slope: it splits the class too cleanly"] = np.isnan(fit.difficulty)
    for cause, items in causes.items():
        for item in np.flatnonzero(items):
            found.unfitted[item] = found.unfitted[item] or cause
    return fit
