"""The search, as Ray Tune runs it: a trial is a round of many ratios."""

from collections.abc import Sequence
from typing import Any

from ray.tune.search import Searcher

from tuning.calibration.curve import Curve

MOST_ROUNDS = 10  # of refinement, for one command


class Bracketing(Searcher):
    """Tries the `opening` rounds, and then narrows in on any `targets` that they miss."""

    def __init__(self, opening: Sequence[tuple[float, ...]], targets: Sequence[float]) -> None:
        super().__init__(metric="accuracy", mode="max")
        self._opening, self._targets = list(opening), list(targets)
        self._points: dict[float, float] = {}
        self._tolerance, self._left, self._waiting = 0.0, MOST_ROUNDS, False

    def suggest(self, trial_id: str) -> Any:
        if self._waiting:
            return None
        ratios: Sequence[float] = ()
        if self._opening:
            ratios = self._opening.pop(0)
        elif self._targets and self._left:
            self._left -= 1
            wanted = Curve(self._points).refinements(self._targets, self._tolerance)
            ratios = [ratio for ratio in wanted if ratio not in self._points]
        self._waiting = bool(ratios)
        return {"ratios": list(ratios)} if ratios else Searcher.FINISHED

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._points[result["ratio"]], self._tolerance = result["accuracy"], result["tolerance"]

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self._waiting = False
        if error:
            self._opening, self._left = [], 0

    def save(self, checkpoint_path: str) -> None:
        """There is nothing to save: it goes on by trying the stored rounds again."""
