"""Targets in, a calibrated population out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError
from simulee.models.bound import Bound
from simulee.models.sources import find, is_own
from simulee.report.curve import curve_picture
from simulee.runs.spreadsheet import to_csv
from simulee.stores import remove_folder, send_folder
from simulee.students.population import Calibration, Population, Standing
from tuning.calibration import curve as curves
from tuning.calibration.held_out import standings
from tuning.calibration.rounds import Ratios, Rounds
from tuning.calibration.targets import Targets
from tuning.training import Cluster

PICTURE, POINTS, EXPERIMENT = "curve.svg", "curve.csv", "tune"


@dataclass(frozen=True)
class Outcome:
    population: Population
    curve: curves.Curve
    tolerance: float

    @property
    def missed(self) -> list[Standing]:
        assert self.population.calibration
        figures = self.population.calibration.students.values()
        return [s for s in figures if abs(s.accuracy - s.target) > self.tolerance + 1e-9]


def search(rounds: Rounds, targets: Targets, grid: int | None, cluster: Cluster) -> Outcome:
    """With `grid`, only the paper's ratios k / grid are tried."""
    wanted = list(targets.values())
    ladder = grid and tuple(round(k / grid, curves.DIGITS) for k in range(1, grid + 1))
    _explore(rounds, ladder or curves.FIRST, [] if grid else wanted, cluster)
    ratios = np.array(
        [r for r in sorted(ladder or rounds.expected) if not np.isnan(rounds.expected[r]).all()]
    )
    expected = np.transpose([rounds.expected[ratio] for ratio in ratios])
    curve = curves.Curve(dict(zip(ratios, rounds.measure(tuple(ratios)), strict=True)))
    found = dict(zip(targets, standings(rounds.bank.items, ratios, expected, wanted), strict=True))
    students = tuple(
        # A sampled student scores what was measured only if it makes the same draws.
        replace(tried, id=name, draws=tried.id if tried.temperature else "")
        for name, (ratio, _) in found.items()
        for tried in [rounds.student(ratio)]
    )
    name, items = rounds.bank.path.name if rounds.bank.path else "", rounds.scored_items
    calibration = Calibration(name, items, {name: figures for name, (_, figures) in found.items()})
    upper, lower = (_pinned(b, rounds) for b in (rounds.population.upper, rounds.population.lower))
    population = replace(
        rounds.population, upper=upper, lower=lower, students=students, calibration=calibration
    )
    _draw(rounds, curve, population)
    return Outcome(population, curve, curves.tolerance(items))


def check_hit(outcome: Outcome, grid: int | None) -> None:
    """A grid is allowed to miss a target that lies inside its range."""
    curve = outcome.curve
    low, high = curve.accuracies.min(), curve.accuracies.max()
    beyond = sorted({s.target for s in outcome.missed if not low <= s.target <= high})
    between = sorted({s.target for s in outcome.missed} - set(beyond))
    if beyond:
        remedies = {
            "Without --grid, the search tries ratios that it leaves out.": bool(grid),
            "To go lower, use a weaker --lower (see `train lower`), a --temperature above 0, or "
            "--no-working.": beyond[0] < low,
            "To go higher, use a stronger --upper or more --max-tokens.": beyond[-1] > high,
        }
        cause = (
            f"no ratio reaches {_some(beyond)}: on this bank the pair scores from {low:.1%} to "
            f"{high:.1%}. {' '.join(remedy for remedy, apt in remedies.items() if apt)}"
        )
    elif between and not grid:
        cause = (
            f"no ratio comes within {outcome.tolerance:.1%} of {_some(between)}: accuracy jumps "
            "there, as many items turn at one ratio. A --temperature above 0 would smooth it."
        )
    else:
        return
    raise SimuleeError(
        f"{cause} The search is kept, so other targets cost little, and --nearest takes the "
        "closest ratios."
    )


def _explore(rounds: Rounds, first: Ratios, targets: list[float], cluster: Cluster) -> None:
    def measure(ratios: list[float]) -> list[dict[str, float]]:
        accuracies = rounds.measure(tuple(ratios))
        # Short of what is allowed, as a fresh run rounds otherwise, and in bfloat16 by more.
        margin = 0.999 if rounds.folder.record["dtype"] == Precision.FLOAT32 else 0.5
        tolerance = curves.tolerance(rounds.scored_items) * margin
        points = zip(ratios, accuracies, strict=True)
        return [{"ratio": r, "accuracy": a, "tolerance": tolerance} for r, a in points]

    stored, experiment = rounds.folder.rounds, rounds.folder.path / EXPERIMENT
    new = tuple(ratio for ratio in first if not any(ratio in each for each in stored))
    if stored:  # other settings are refused here, before anything is replaced
        rounds.measure(stored[0])
    with cluster():
        from tuning.calibration.searcher import Bracketing
        from tuning.calibration.trials import run_trials

        rounds.folder.update()
        remove_folder(experiment)  # the stored rounds are trials again, so that it stays whole
        run_trials(Bracketing([*stored, new] if new else stored, targets), measure, experiment)
        send_folder(experiment)


def _pinned(bound: Bound, rounds: Rounds) -> Bound:
    """An update on the hub must not undo the calibration."""
    revisions = {n: r for n, r in rounds.folder.record["revisions"].items() if not is_own(n)}
    if (base := find(bound.model, revisions.get(bound.model)).base or "") in revisions:
        bound = replace(bound, model=base, adapter=bound.model)
    return replace(
        bound, revision=revisions.get(bound.model), adapter_revision=revisions.get(bound.adapter)
    )


def _draw(rounds: Rounds, curve: curves.Curve, population: Population) -> None:
    points = pl.DataFrame({"ratio": curve.ratios, "accuracy": curve.accuracies})
    files = {PICTURE: curve_picture(points.rows(), population), POINTS: to_csv(points)}
    rounds.folder.update(written=rounds.folder.write(files))


def _some(targets: list[float]) -> str:
    if len(targets) > 4:
        return f"{len(targets):,} targets, from {targets[0]:.1%} to {targets[-1]:.1%}"
    return ", ".join(f"{target:.1%}" for target in targets)
