"""A ridge regression from each item's forecast and hidden state to the anchors' real figures."""

import math
from dataclasses import dataclass

import numpy as np

from simulee.analysis.folds import deal

LEVEL = 0.8
MIN_ANCHORS, WITH_STATE = 5, 10  # the fewest for a link at all, and for the hidden state
_PRIOR = 0.3  # the forecast's correlation with difficulty, until the anchors say otherwise
_PENALTIES = np.logspace(-1, 2.5, 8)
_COMPONENTS = 256
_ROWS = 1000  # of hidden states, widened at once


@dataclass(frozen=True)
class Link:
    """An anchor's forecast comes from a fit that saw neither it nor its family."""

    forecast: np.ndarray  # for every item
    margin: float  # forecast ± margin is the prediction interval
    error: float  # root mean square, over the anchors
    baseline_error: float  # that of always forecasting the other anchors' mean
    helps: bool
    inputs: str

    @property
    def interval(self) -> np.ndarray:
        """[(forecast, low, high), item]"""
        return self.forecast + np.array([[0], [-self.margin], [self.margin]])


def link(
    unanchored: np.ndarray, states: np.ndarray | None, real: np.ndarray, families: np.ndarray
) -> Link:
    """real: [item], NaN but for anchors. families: [anchor], from `folds.families`."""
    anchors = np.flatnonzero(np.isfinite(real))
    design, inputs = _design(unanchored, states, anchors)
    x, y = design[anchors], real[anchors]
    forecast, flat = _ridge(x, y, design), np.empty_like(y)
    for held in deal(families, 10):
        forecast[anchors[held]] = _ridge(x[~held], y[~held], x[held])
        flat[held] = y[~held].mean()
    misses = np.sort(np.abs(forecast[anchors] - y))
    # The conformal rank: a new item's miss is as likely to fall in any gap between these.
    margin = misses[math.ceil(LEVEL * (len(y) + 1)) - 1]
    gains = (flat - y) ** 2 - (forecast[anchors] - y) ** 2
    helps = gains.mean() > 1.28 * gains.std(ddof=1) / np.sqrt(len(y))  # one-sided, at 10%
    error, baseline = (float(np.sqrt(np.mean(miss**2))) for miss in (misses, flat - y))
    return Link(forecast, float(margin), error, baseline, bool(helps), inputs)


def _design(
    unanchored: np.ndarray, states: np.ndarray | None, anchors: np.ndarray
) -> tuple[np.ndarray, str]:
    """The forecast, and then the state with as much variance in all.

    The forecast's own signals get no weights of their own: those hold for the anchors' topics only.
    """
    first = (unanchored[:, None] - unanchored.mean()) / max(unanchored.std(), 1e-6)
    if states is None or len(anchors) < WITH_STATE:
        return first, "the class"
    return np.hstack([first, _components(states, anchors)]), "the class and the hidden state"


def _components(states: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Each item's place along the directions in which the anchors' states differ most."""
    sample = states[anchors[:: -(-len(anchors) // _ROWS)]].astype(np.float32)
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    sample = (sample - centre) / spread
    directions = sample.T @ np.linalg.eigh(sample @ sample.T)[1][:, :0:-1][:, :_COMPONENTS]
    directions /= np.linalg.norm(directions, axis=0).clip(1e-3) * np.sqrt(states.shape[1])
    chunks = (states[n : n + _ROWS] for n in range(0, len(states), _ROWS))
    return np.vstack([(chunk - centre) / spread @ directions for chunk in chunks])


def _ridge(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The penalty is the one under which the anchors are likeliest. Cross-validation over a few
    topics would choose it mostly by chance."""
    centre, prior = x.mean(axis=0), _PRIOR * y.std()
    x = x - centre
    rest = y - y.mean() - prior * x[:, 0]
    variances, axes = np.linalg.eigh(x.T @ x)
    pull, stiffness = axes.T @ (x.T @ rest), variances + _PENALTIES[:, None]  # [penalty, axis]
    misfit = (rest @ rest - (pull**2 / stiffness).sum(axis=1)).clip(1e-12)
    surprise = (len(y) - 1) * np.log(misfit) + np.log(stiffness / _PENALTIES[:, None]).sum(axis=1)
    weights = axes @ (pull / stiffness[surprise.argmin()])
    weights[0] += prior
    return y.mean() + (new - centre) @ weights
