"""Difficulty with no real data: the mean of three reasons for an item to be hard."""

import numpy as np

from simulee.analysis.signals import SIGNALS

# Each signal's usual value and spread, in round figures. They are fixed so that an item's
# forecast does not depend on the rest of its bank.
_USUAL = {
    "class": (0, 1),
    "hasty": (0, 2.5),
    "effort": (3, 0.35),
    "length": (4.5, 0.8),
    "grade": (4, 0.8),
}
PARTS = {
    "from_misses": ("class", "hasty"),
    "from_work": ("effort", "length"),
    "from_grade": ("grade",),
}


def forecast(signals: np.ndarray) -> dict[str, np.ndarray]:
    """`difficulty`, and the parts that it is the sum of. A missing signal counts as usual."""
    unscored = np.isnan(signals).all(axis=1)
    scaled = {
        name: np.nan_to_num((signals[:, SIGNALS.index(name)] - usual) / spread)
        for name, (usual, spread) in _USUAL.items()
    }
    parts = {
        part: np.where(unscored, np.nan, np.mean([scaled[n] for n in names], axis=0) / len(PARTS))
        for part, names in PARTS.items()
    }
    return {"difficulty": np.sum(list(parts.values()), axis=0), **parts}
