"""What a calibrated student scores on items that had no say in the choice of its ratio."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from simulee.analysis.folds import deal, families_of
from simulee.items import Item
from simulee.students.population import Standing
from tuning.calibration.curve import Curve

FOLDS = 5


def standings(
    items: Sequence[Item], ratios: np.ndarray, expected: np.ndarray, targets: Sequence[float]
) -> list[tuple[float, Standing]]:
    """Each target's ratio and figures. `expected` is [item, ratio], and NaN where not scored."""
    powers = np.nan_to_num([~np.isnan(expected), expected, expected**2])  # [3, item, ratio]

    def choose(among: np.ndarray) -> np.ndarray:
        count, total, _ = powers[:, among].sum(axis=1)
        curve = Curve(dict(zip(ratios, total / np.where(count, count, np.nan), strict=True)))
        return np.searchsorted(ratios, curve.ratios[curve.nearest(targets)])

    chosen = choose(np.full(len(items), True))
    scored = (~np.isnan(expected)).sum(axis=0)
    figures = [np.array(targets), np.nanmean(expected, axis=0)[chosen], scored[chosen]]
    if len(items) >= 2 * FOLDS:
        folds = deal(families_of(items, None)[0], FOLDS)
        count, total, squares = np.sum([powers[:, f].sum(1)[:, choose(~f)] for f in folds], axis=0)
        mean, spare = total / count.clip(1), (count - 1).clip(1)
        error = np.sqrt((squares - count * mean**2).clip(0) / spare / count.clip(1))
        margin = stdtrit(spare, 0.975) * error
        figures += [mean, (mean - margin).clip(0), (mean + margin).clip(max=1)]
    rows = zip(*(column.tolist() for column in figures), strict=True)
    return [(float(ratios[n]), Standing(*row)) for n, row in zip(chosen, rows, strict=True)]
