"""Rasch and two-parameter logistic models, by marginal maximum likelihood over a normal ability.

Axes: s students, i items, q quadrature nodes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

MAX_SLOPE = 8.0  # an item that reaches it splits the class perfectly, and has no finite estimate
_TOLERANCE = 1e-5
_MAX_ROUNDS = 1000
_EXACT_ERRORS = 400  # items; past this, the whole information matrix is too large to invert
_CELLS = 2_000_000  # of the score matrix, held at once while finding errors


@dataclass(frozen=True)
class Fit:
    """P(right) = logistic(slope * (ability - difficulty)). NaN where there is no estimate."""

    slope: np.ndarray
    slope_se: np.ndarray
    difficulty: np.ndarray
    difficulty_se: np.ndarray
    ability: np.ndarray  # posterior means
    ability_se: np.ndarray
    spread: float  # of ability: estimated under Rasch, and 1 otherwise
    log_likelihood: float
    converged: bool

    def information(self, abilities: np.ndarray) -> np.ndarray:
        """The test's, at each ability: the sum of slope² P (1 - P)."""
        right = expit(self.slope * (abilities[:, None] - self.difficulty))
        return np.nansum(self.slope**2 * right * (1 - right), axis=1)


def varies(scores: np.ndarray) -> np.ndarray:
    """Which items have both some credit and some fault. The rest have no finite difficulty."""
    return np.logical_and((scores > 0).any(axis=0), (scores < 1).any(axis=0))


def fit(scores: np.ndarray, *, rasch: bool) -> Fit:
    """scores: [s, i] from 0 to 1, and NaN where the item was not given."""
    usable = varies(scores)
    model = _Model(scores[:, usable], rasch)
    converged = any(model.improve() < _TOLERANCE for _ in range(_MAX_ROUNDS))
    posterior, log_likelihood = model.posterior()
    ability = posterior @ model.nodes
    ability_se = np.sqrt((posterior @ model.nodes**2 - ability**2).clip(0))
    a, d = model.slope, model.intercept
    var_a, cov, var_d = model.covariances(posterior)
    finite = np.abs(a) < MAX_SLOPE

    def placed(values: np.ndarray) -> np.ndarray:
        whole = np.full(len(usable), np.nan)
        whole[usable] = np.where(finite, values, np.nan)
        return whole

    with np.errstate(divide="ignore", invalid="ignore"):
        if rasch:  # the common slope is the spread of ability, in logits
            spread, items = abs(a[0]), (a / a, a * np.nan, -d, np.sqrt(var_d))
        else:
            b = -d / a
            var_b = (var_d + 2 * b * cov + b**2 * var_a) / a**2
            spread, items = 1.0, (a, np.sqrt(var_a), b, np.sqrt(var_b))
    slope, slope_se, difficulty, difficulty_se = map(placed, items)
    return Fit(
        *(slope, slope_se, difficulty, difficulty_se, ability * spread, ability_se * spread),
        *(float(spread), log_likelihood, converged and bool(finite.any())),
    )


class _Model:
    """logit P = slope * node + intercept, with standard normal nodes."""

    def __init__(self, scores: np.ndarray, rasch: bool) -> None:
        self._rasch = rasch
        self._given = np.isfinite(scores).astype(float)
        self._right = np.nan_to_num(scores).astype(float)
        # A long test pins each ability down, and nodes further apart than that flatten the slopes.
        spacing = np.clip(1.5 / np.sqrt(self._given.sum(axis=1).max()), 0.04, 0.2)
        self.nodes = np.linspace(-6, 6, 1 + round(12 / spacing))
        self._powers = self.nodes[:, None] ** np.arange(3)
        share = (self._right.sum(axis=0) + 0.5) / (self._given.sum(axis=0) + 1)
        self.slope, self.intercept = np.ones_like(share), np.log(share / (1 - share))

    def posterior(self) -> tuple[np.ndarray, float]:
        """[s, q], and the marginal log-likelihood."""
        prior = -(self.nodes**2) / 2
        joint = np.outer(self._right @ self.slope, self.nodes)
        logits = self._logits()
        joint -= self._given @ (logits.clip(0) + np.log1p(np.exp(-np.abs(logits))))  # softplus
        joint += prior - np.logaddexp.reduce(prior)
        peak = joint.max(axis=1, keepdims=True)
        joint = np.exp((joint - peak).clip(-60))  # subnormal numbers are very slow to multiply
        total = joint.sum(axis=1, keepdims=True)
        log_likelihood = (np.log(total) + peak).sum() + (self._right @ self.intercept).sum()
        return joint / total, float(log_likelihood)

    def improve(self) -> float:
        """One round of EM. Returns the largest change in a parameter."""
        posterior, _ = self.posterior()
        ability = posterior @ self.nodes
        expected, (dd, ad, aa) = self._moments(posterior)
        pull_d = self._right.sum(axis=0) - expected[0]
        pull_a = ability @ self._right - expected[1]
        # A Newton step, with the intercept eliminated so that a common slope is just a sum.
        pull, curvature = pull_a - ad / dd * pull_d, aa - ad**2 / dd
        step = pull.sum() / curvature.sum() if self._rasch else pull / curvature.clip(1e-12)
        slope = (self.slope + np.clip(step, -1, 1)).clip(-MAX_SLOPE, MAX_SLOPE)
        intercept = self.intercept + ((pull_d - ad * (slope - self.slope)) / dd).clip(-2, 2)
        # Plain EM takes thousands of rounds to settle a long test's scale. This sets it at once.
        mean = ability.mean()
        spread = np.sqrt((posterior @ self.nodes**2).mean() - mean**2)
        intercept += slope * mean
        slope = np.where(np.abs(slope) < MAX_SLOPE, slope * spread, slope)
        change = np.abs([slope - self.slope, intercept - self.intercept])
        self.slope, self.intercept = slope, intercept
        return change.max(initial=0, where=np.abs(slope) < MAX_SLOPE)

    def covariances(self, posterior: np.ndarray) -> np.ndarray:
        """Each item's var(slope), cov(slope, intercept) and var(intercept).

        From the observed information: what known abilities would give, less what is lost by not
        knowing them (Louis's identity).
        """
        _, (dd, ad, aa) = self._moments(posterior)
        students, items = self._right.shape
        exact, rows = items <= _EXACT_ERRORS, max(1, _CELLS // items)
        lost = np.zeros((2 * items, 2 * items) if exact else (2, 2, items))
        for start in range(0, students, rows):
            for part in self._lost(posterior, slice(start, start + rows), 4 if exact else 1):
                flat = part.reshape(len(part), -1)
                lost += flat.T @ flat if exact else np.einsum("sji,ski->jki", part, part)
        if not exact:
            # Items then depend on each other only through the class's mean and spread.
            (aa, ad), (_, dd) = np.array([[aa, ad], [ad, dd]]) - lost
            own = np.array([0 * dd, 0 * dd, 1 / dd] if self._rasch else [dd, -ad, aa])
            own /= 1 if self._rasch else aa * dd - ad**2
            return own + np.outer([0.5, 0, 1], self.slope**2) / students
        information = np.block([[np.diag(aa), np.diag(ad)], [np.diag(ad), np.diag(dd)]]) - lost
        free = np.diag(np.concatenate([np.abs(self.slope) < MAX_SLOPE, np.ones(items)]))
        if self._rasch:
            free = np.column_stack([free[:, :items].sum(axis=1), free[:, items:]])
        whole = free @ np.linalg.pinv(free.T @ information @ free, hermitian=True) @ free.T
        return np.array([whole.diagonal()[:items], whole.diagonal(items), whole.diagonal()[items:]])

    def _lost(self, posterior: np.ndarray, rows: slice, degrees: int) -> list[np.ndarray]:
        """[s, (slope, intercept), i] factors of each gradient's covariance over a posterior.

        A gradient is smooth in ability, so a few polynomials, orthonormal there, capture it.
        """
        weights, right, given = posterior[rows], self._right[rows], self._given[rows]
        chances = expit(self._logits()).T
        basis, parts = [np.ones_like(weights)], []
        for _ in range(degrees):
            rising = basis[-1] * self.nodes
            for lower in basis:
                rising -= lower * (weights * rising * lower).sum(axis=1, keepdims=True)
            basis.append(rising / np.sqrt((weights * rising**2).sum(axis=1, keepdims=True)))
            sides = (weights * basis[-1] * self.nodes, weights * basis[-1])
            factors = [right * w.sum(axis=1, keepdims=True) - given * (w @ chances) for w in sides]
            parts.append(np.stack(factors, axis=1))
        return parts

    def _logits(self) -> np.ndarray:
        return np.outer(self.slope, self.nodes) + self.intercept[:, None]

    def _moments(self, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Expected right answers, and their variance, times ability to the power 0, 1 and 2."""
        chances = expit(self._logits())
        right = (self._given.T @ posterior) * chances
        return (right @ self._powers).T, ((right * (1 - chances) + 1e-14) @ self._powers).T
