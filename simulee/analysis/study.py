"""The analysis of a sitting. Real and simulated students differ only in what may be concluded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from simulee.analysis import classical, irt, real_flags, simulated_flags
from simulee.analysis.anchors import Linked, Matched, link_items
from simulee.analysis.evidence import caution
from simulee.analysis.flags import Finding, Flag, repeated_key
from simulee.analysis.forecast import forecast
from simulee.analysis.matrix import Matrix
from simulee.analysis.signals import Glimpses, signals
from simulee.analysis.sitting import Sitting
from simulee.analysis.statistics import MIN_CLASSICAL, MIN_ITEMS, Statistics, measure
from simulee.analysis.summary import by_item, by_student, with_bank_columns
from simulee.analysis.verdicts import incompetence
from simulee.students.population import Population

_MOST_GROUPS = 5


@dataclass(frozen=True)
class Simulation:
    """What is known of a simulated sitting and not of a real one."""

    population: Population
    glimpses: Glimpses
    anchors: Matched | None = None


@dataclass(frozen=True)
class Groups:
    """The class in bands of ability, weakest first."""

    names: list[str]
    correct: np.ndarray  # [group, item]
    picked: np.ndarray  # [group, option]


@dataclass(frozen=True)
class Study:
    sitting: Sitting
    simulation: Simulation | None
    matrix: Matrix
    statistics: Statistics
    items: pl.DataFrame
    students: pl.DataFrame
    findings: list[list[Finding]]  # by item, worst first
    picked: np.ndarray  # each option's share of the whole class
    groups: Groups
    linked: Linked | None
    sketch: irt.Fit | None  # where a simulated class stands, if it is too small for a Rasch fit

    @cached_property
    def caution(self) -> str | None:
        """A link reports its own worth, so only a forecast without one needs this."""
        if not self.simulation or (self.linked and self.linked.links):
            return None
        return caution([entry.item for entry in self.sitting.entries if entry.item])

    @cached_property
    def notes(self) -> list[str]:
        linking = self.linked.notes if self.linked else []
        items = [entry.item for entry in self.sitting.entries if entry.item]
        keys = incompetence(items, self.simulation.glimpses.votes if self.simulation else {})
        notes = self.caution, *self.sitting.notes, *self.statistics.caveats, *linking, keys
        return [note for note in notes if note]


def study(sitting: Sitting, simulation: Simulation | None = None) -> Study:
    entries, responses = sitting.entries, sitting.responses
    matrix, sums, students = Matrix.of(sitting), by_item(entries, responses), by_student(responses)
    students = students.with_columns(pl.Series("score", classical.totals(matrix)).fill_nan(None))
    greedy = simulation is not None and np.mean(students["temperature"].to_numpy() == 0) > 0.5
    statistics = measure(matrix, greedy=bool(greedy))
    columns = {"difficulty": 1 - sums["p_correct"].to_numpy()}
    linked = sketch = None
    if simulation:
        items = [entry.item for entry in entries if entry.item]
        columns = forecast(signals(items, responses, simulation.glimpses))
        if simulation.anchors:
            states = simulation.glimpses.state_matrix(items, np.isfinite(columns["difficulty"]))
            linked = link_items(simulation.anchors, items, columns["difficulty"], states)
            unlinked = {} if linked.links else columns
            columns = linked.columns | unlinked
        found = simulated_flags.findings(items, simulation.glimpses, columns["difficulty"], linked)
        sketch = None if statistics.rasch else _sketch(matrix)
    else:
        found = real_flags.findings(entries, matrix, statistics)
    for entry, of_item, scored in zip(entries, found, matrix.given.sum(axis=0), strict=True):
        of_item += repeated_key(entry)
        if not scored:
            of_item.append(Finding(Flag.NOT_SCORED, "No answer to it could be scored."))
        of_item.sort(key=lambda finding: finding.rank)

    frame = _item_frame(sums, columns, found, statistics)
    picked = classical.option_shares(matrix, np.ones((1, len(students))))[0]
    return Study(
        *(sitting, simulation, matrix, statistics, with_bank_columns(frame, entries)),
        *(_with_abilities(students, statistics), found, picked, _groups(matrix, students)),
        *(linked, sketch),
    )


def _item_frame(
    sums: pl.DataFrame,
    forecasts: dict[str, np.ndarray],
    found: Sequence[list[Finding]],
    statistics: Statistics,
) -> pl.DataFrame:
    rasch, two, nothing = statistics.rasch, statistics.two_parameter, np.full(len(sums), np.nan)
    figures = {
        "point_biserial": statistics.point_biserial,
        "upper_lower": statistics.upper_lower,
        "rasch_b": rasch.difficulty if rasch else nothing,
        "rasch_b_se": rasch.difficulty_se if rasch else nothing,
        "two_pl_a": two.slope if two else nothing,
        "two_pl_a_se": two.slope_se if two else nothing,
        "two_pl_b": two.difficulty if two else nothing,
        "two_pl_b_se": two.difficulty_se if two else nothing,
    }
    words = {
        "flags": [" ".join(dict.fromkeys(f.flag for f in fs)) or None for fs in found],
        "likelier_key": [fs[0].likelier_key if fs else None for fs in found],
        "flag_reasons": [" ".join(f.reason for f in fs) or None for fs in found],
        "irt_note": statistics.unfitted,
    }
    frame = sums.with_columns(
        *(pl.Series(name, values).fill_nan(None) for name, values in (forecasts | figures).items()),
        *(pl.Series(name, values, pl.String) for name, values in words.items()),
    )
    first = "id", "p_correct", "difficulty", "flags", "likelier_key", "flag_reasons"
    return frame.select(*first, pl.exclude(first))


def _with_abilities(students: pl.DataFrame, statistics: Statistics) -> pl.DataFrame:
    for name, fit in ("rasch", statistics.rasch), ("two_pl", statistics.two_parameter):
        if fit:
            columns = {f"{name}_ability": fit.ability, f"{name}_ability_se": fit.ability_se}
            students = students.with_columns(**columns)
    return students


def _groups(matrix: Matrix, students: pl.DataFrame) -> Groups:
    """Simulated students are ranked by ratio, which no key can disturb, and real ones by score."""
    if "ratio" in students and (levels := students["ratio"].n_unique()) > 1:
        ratios = students["ratio"].to_numpy()
        weights = classical.groups(ratios, classical.equal_bands(_MOST_GROUPS))
        if levels <= _MOST_GROUPS:
            weights = (np.unique(ratios)[:, None] == ratios).astype(float)
        names = [f"Ratio {ratio:.2g}" for ratio in weights @ ratios / weights.sum(axis=1)]
    else:
        names = ["All"] if len(students) < MIN_CLASSICAL else ["Weak", "Middling", "Strong"]
        if len(students) >= 100:
            names = ["Weakest", *names, "Strongest"]
        weights = classical.groups(classical.totals(matrix), classical.equal_bands(len(names)))
    correct = classical.share_correct(matrix.expected, weights)
    return Groups(names, correct, classical.option_shares(matrix, weights))


def _sketch(matrix: Matrix) -> irt.Fit | None:
    """Exact chances hold no sampling noise, so a few students can place the items among them."""
    if len(matrix.students) < 2 or irt.varies(matrix.expected).sum() < MIN_ITEMS:
        return None
    fit = irt.fit(matrix.expected, rasch=True)
    return fit if fit.converged else None
