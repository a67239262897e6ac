"""Classical item statistics. An item that a student was not given counts neither way.

Axes: s students, i items, o options, g ability groups. NaN stands for no figure.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array

from simulee.analysis.matrix import Matrix

TAILS = ((0.0, 0.27), (0.73, 1.0))  # Kelley's lower and upper groups


def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by but rounding error."""
    return top / np.where(bottom > 1e-9, bottom, np.nan)


def mean(values: np.ndarray, axis: int) -> np.ndarray:
    return divide(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))


def totals(matrix: Matrix) -> np.ndarray:
    """[s]: the share that each student earned of the points that it could have."""
    return divide(np.nan_to_num(matrix.scores) @ matrix.points, matrix.given @ matrix.points)


def equal_bands(count: int) -> list[tuple[float, float]]:
    return [(band / count, (band + 1) / count) for band in range(count)]


def groups(ability: np.ndarray, bands: Sequence[tuple[float, float]]) -> np.ndarray:
    """[g, s]: each student's weight in each band of the class, weakest first.

    Students tied at a band's edge share the places, so the order of a file's rows changes nothing.
    """
    ability = ability.round(9)  # or the order of a sum could break a tie
    known = np.sort(ability[np.isfinite(ability)])
    below, through = (np.searchsorted(known, ability, side=side) for side in ("left", "right"))
    low, high = np.array(bands).T[:, :, None] * len(known)
    overlap = (np.minimum(high, through) - np.maximum(low, below)).clip(0)
    return overlap / np.maximum(through - below, 1)


def share_correct(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[g, i]"""
    return divide(weights @ np.nan_to_num(scores), weights @ np.isfinite(scores))


def option_shares(matrix: Matrix, weights: np.ndarray) -> np.ndarray:
    """[g, o], of the students who were given the item."""
    return divide(weights @ matrix.picks, (weights @ matrix.given)[:, matrix.owners])


def upper_lower(matrix: Matrix) -> np.ndarray:
    """Share correct in the top 27% of the class, less that in the bottom 27%."""
    lower, upper = share_correct(matrix.scores, groups(totals(matrix), TAILS))
    return upper - lower


def point_biserials(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """[i] and [o]: Pearson's r of a score, or a pick, with the share earned on the other items."""
    scores, given = np.nan_to_num(matrix.scores), matrix.given
    earned, offered = scores * matrix.points, given * matrix.points
    rest = divide(*(given * (x.sum(axis=1, keepdims=True) - x) for x in (earned, offered)))
    counted = np.isfinite(rest)
    students = counted.sum(axis=0)
    rest = np.nan_to_num(rest - mean(rest, axis=0))
    rest_squares = (rest**2).sum(axis=0)

    def correlate(values: csc_array, items: np.ndarray) -> np.ndarray:
        cells = values.tocoo()
        s, column = cells.coords
        x = cells.data * counted[s, items[column]]
        total, squares, products = (
            np.bincount(column, term, len(items)) for term in (x, x**2, x * rest[s, items[column]])
        )
        squares = squares - divide(total**2, students[items])
        return divide(products, np.sqrt(_beyond_rounding(squares, rest_squares[items])))

    by_item = correlate(csc_array(scores), np.arange(len(students)))
    return by_item, correlate(matrix.picks, matrix.owners)


def _beyond_rounding(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.where((first > 1e-9) & (second > 1e-18), first * second, 0)


def reliability(scores: np.ndarray) -> tuple[float, float]:
    """Cronbach's alpha and the standard error of measurement in points, from whole rows."""
    count, total = scores.shape[1], scores.sum(axis=1).var(ddof=1)
    alpha = count / (count - 1) * (1 - divide(scores.var(axis=0, ddof=1).sum(), total))
    return float(alpha), float(np.sqrt(total * np.clip(1 - alpha, 0, None)))
