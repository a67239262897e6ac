"""Difficulty with no real data: the sum of four reasons for an item to be hard."""

from typing import NamedTuple

import numpy as np


class Term(NamedTuple):
    """Fixed round figures, so that an item's forecast does not depend on the rest of its bank."""

    part: str
    usual: float
    spread: float
    weight: int = 1


TERMS = {
    "class": Term("from_misses", 0, 1),
    "hasty": Term("from_misses", 0, 2.5),
    "effort": Term("from_work", 3, 0.35),
    "length": Term("from_work", 4.5, 0.8),
    # Only open items have one, and the other signals say little of those.
    "reference": Term("from_work", 4.5, 0.5, weight=4),
    "grade": Term("from_grade", 4, 0.8, weight=2),
    "called": Term("from_opinion", 1, 1.7),
}
_USUAL_WEIGHT = 7  # of an item with options


def forecast(signals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`difficulty`, and the parts that it is the sum of. A missing signal counts as usual."""
    nothing = np.where(np.isnan(signals["class"]), np.nan, 0)  # an unscored item has no forecast
    parts: dict[str, np.ndarray] = {}
    for name, (part, usual, spread, weight) in TERMS.items():
        scaled = np.nan_to_num((signals[name] - usual) / spread)
        parts[part] = parts.get(part, nothing) + scaled * weight / _USUAL_WEIGHT
    return {"difficulty": np.sum(list(parts.values()), axis=0), **parts}
