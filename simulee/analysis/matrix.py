"""A sitting as arrays. Axes: s students, i items, o the options of all items, end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from simulee.analysis.sitting import Sitting


@dataclass(frozen=True)
class Matrix:
    students: list[str]
    scores: np.ndarray  # [s, i]; NaN where the item was not given, or the reply not scored
    expected: np.ndarray  # [s, i]; a simulated student's exact chance, else the score
    picks: csc_array  # [s, o]; a simulated student's probability for the option, else 0 or 1
    starts: np.ndarray  # [i + 1]; item i's options are starts[i] to starts[i + 1]
    points: np.ndarray  # [i]; what a score of 1 adds to a total

    @classmethod
    def of(cls, sitting: Sitting) -> "Matrix":
        frame, ids = sitting.responses, [entry.id for entry in sitting.entries]
        students = frame["student"].unique(maintain_order=True).to_list()
        frame = frame.with_columns(
            s=pl.col("student").cast(pl.Enum(students)).to_physical(),
            i=pl.col("item").cast(pl.Enum(ids)).to_physical().cast(pl.Int64),
        ).drop_nulls("score")
        starts = np.cumsum([0, *(len(entry.labels) for entry in sitting.entries)])

        def spread(column: str) -> np.ndarray:
            cells = np.full((len(students), len(ids)), np.nan)
            cells[frame["s"].to_numpy(), frame["i"].to_numpy()] = frame[column].to_numpy()
            return cells

        scores = spread("score")
        expected = spread("expected") if "expected" in frame else scores
        s, i, place, weight = (column.to_numpy() for column in _picks(frame, sitting))
        picks = csc_array((weight, (s, starts[i] + place)), shape=(len(students), starts[-1]))
        points = np.array([entry.points for entry in sitting.entries])
        return cls(students, scores, expected, picks, starts, points)

    @cached_property
    def given(self) -> np.ndarray:
        return np.isfinite(self.scores)

    @property
    def owners(self) -> np.ndarray:
        """[o]: the item of each option."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def options(self, item: int) -> slice:
        return slice(self.starts[item], self.starts[item + 1])


def _picks(frame: pl.DataFrame, sitting: Sitting) -> pl.DataFrame:
    """A row for each option that a student picked: s, i, its place in the item, and a weight."""
    if "probabilities" in frame:
        laws = frame.drop_nulls("probabilities").select("s", "i", weight="probabilities")
        laws = laws.with_columns(place=pl.int_ranges(pl.col("weight").list.len()))
        return laws.explode("place", "weight").select("s", "i", "place", "weight")
    places = pl.DataFrame(
        [(i, x, n) for i, entry in enumerate(sitting.entries) for n, x in enumerate(entry.labels)],
        {"i": pl.Int64, "choice": pl.String, "place": pl.Int64},
        orient="row",
    )
    ticks = frame.drop_nulls("choice").select("s", "i", pl.col("choice").str.split(","))
    ticks = ticks.explode("choice").join(places, on=["i", "choice"])
    return ticks.select("s", "i", "place", pl.lit(1.0).alias("weight"))
