"""Accuracy against ratio, as far as it is known, and the ratios that are worth trying next."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

# Closer at the low end: with a strong upper bound, most of the rise is below 0.3.
FIRST = (0.0, 0.05, 0.1, 0.17, 0.27, 0.4, 0.6, 1.0)
DIGITS = 6
_AROUND = range(-2, 3)  # steps of the tolerance on each side of a target
_SURVEY, _CLOSE = 0.1, 0.02  # the gaps left in the curve, and at its extreme, before giving up


def tolerance(items: int) -> float:
    return max(0.01, 1 / items)


class Curve:
    def __init__(self, points: Mapping[float, float]) -> None:
        known = sorted(point for point in points.items() if not math.isnan(point[1]))
        self.ratios, self.accuracies = np.array(known).reshape(-1, 2).T

    def nearest(self, targets: Sequence[float]) -> np.ndarray:
        """For each target, the position of the ratio that comes closest."""
        return np.abs(np.subtract.outer(targets, self.accuracies)).argmin(axis=1)

    def misses(self, targets: Sequence[float]) -> np.ndarray:
        return np.abs(self.accuracies[self.nearest(targets)] - targets)

    def spans(self, target: float, slack: float) -> bool:
        return self.accuracies.min() - slack <= target <= self.accuracies.max() + slack

    def refinements(self, targets: Sequence[float], tolerance: float) -> list[float]:
        """New ratios for the targets that are still missed. None if no more would help."""
        wanted: set[float] = set()
        for target in np.unique(np.compress(self.misses(targets) > tolerance, targets)):
            inside = self.spans(target, 0)
            wanted.update(self._narrow(target, tolerance) if inside else self._explore(target))
        return sorted({round(float(ratio), DIGITS) for ratio in wanted} - set(self.ratios))

    def _narrow(self, target: float, tolerance: float) -> Iterator[float]:
        """Inside the widest gap that the curve crosses the target in, rising or falling."""
        sides = np.sign(self.accuracies - target)
        gap = (np.diff(self.ratios) * (sides[:-1] != sides[1:])).argmax()
        (left, right), (start, end) = self.ratios[gap : gap + 2], self.accuracies[gap : gap + 2]
        yield (left + right) / 2  # the gap then halves at least, however the curve bends
        # Spaced by accuracy, so closer where it is steep, and on a grid that targets can share.
        for step in _AROUND:
            accuracy = (round(target / tolerance) + step) * tolerance
            if 0 < (share := (accuracy - start) / (end - start)) < 1:
                yield left + share * (right - left)

    def _explore(self, target: float) -> Iterable[float]:
        """The curve may turn, so a target beyond what has been seen may lie between two ratios."""
        best = self.nearest([target])[0]
        for gap, width in enumerate(np.diff(self.ratios)):
            hopeful = gap in (best - 1, best) and self.spans(target, 0.05)
            pieces = math.ceil(round(width / (_CLOSE if hopeful else _SURVEY), 3))
            yield from np.linspace(self.ratios[gap], self.ratios[gap + 1], pieces + 1)
