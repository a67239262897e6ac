"""What a simulation saw of each item, besides its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import logit

from simulee.analysis.sitting import characters
from simulee.analysis.verdicts import Vote, vote
from simulee.engine.requests import Glimpse, Reply, Result
from simulee.items import Item, ItemType
from simulee.students.population import Population
from simulee.students.prompts import CALLED, GRADE, GRADES, HARD, HASTY


@dataclass
class Glimpses:
    """What the upper bound made of each item, by id. A bound may not be able to answer an aside."""

    with_states: bool = False  # they are large, and only a link needs them
    hasty: dict[str, list[float]] = field(default_factory=dict)
    grades: dict[str, float] = field(default_factory=dict)
    hard: dict[str, float] = field(default_factory=dict)  # the chance of calling it so, not easy
    states: dict[str, bytes] = field(default_factory=dict)
    votes: dict[str, Vote] = field(default_factory=dict)
    looks: dict[str, Reply] = field(default_factory=dict)  # second looks

    def add(self, item: Item, population: Population, result: Result) -> None:
        if found := vote(item, population, result):
            self.votes[item.id] = found
        if law := result.glimpses.get(HASTY, Glimpse()).probabilities:
            self.hasty[item.id] = law
        if law := result.glimpses.get(GRADE, Glimpse()).probabilities:
            self.grades[item.id] = float(np.dot(law, GRADES))
        if law := result.glimpses.get(CALLED, Glimpse()).probabilities:
            self.hard[item.id] = sum(law[-len(HARD) :])
        if self.with_states and (state := result.glimpses.get(GRADE, Glimpse()).state):
            self.states[item.id] = state

    def state_matrix(self, items: Sequence[Item], scored: np.ndarray) -> np.ndarray | None:
        """[item, width], if every scored item has a state."""
        lacking = (item.id not in self.states for item in items)
        if not self.states or (np.fromiter(lacking, bool) & scored).any():
            return None
        blank = bytes(len(next(iter(self.states.values()))))
        joined = b"".join(self.states.get(item.id, blank) for item in items)
        return np.frombuffer(joined, np.float16).reshape(len(items), -1)


def signals(
    items: Sequence[Item], responses: pl.DataFrame, glimpses: Glimpses
) -> dict[str, np.ndarray]:
    """By item, each rising with difficulty, and NaN where it was not seen."""
    ratio = pl.col("ratio")
    sums = (
        responses.drop_nulls("expected")
        .group_by(id="item")
        .agg(
            whole=pl.col("expected").mean(),
            effort=pl.col("tokens").log1p().filter(ratio >= ratio.median()).mean(),
        )
    )
    ids = pl.DataFrame({"id": [item.id for item in items]})
    whole, effort = (
        ids.join(sums, on="id", how="left", maintain_order="left").drop("id").to_numpy().T
    )
    hasty = [
        sum(law[item.letters.index(key)] for key in item.keys)
        if (law := glimpses.hasty.get(item.id))
        else np.nan
        for item in items
    ]
    grades, hard = (
        np.array([said.get(item.id, np.nan) for item in items])
        for said in (glimpses.grades, glimpses.hard)
    )
    references = [len(item.keys[0]) if item.type is ItemType.OPEN else np.nan for item in items]
    return {
        "class": -_odds(whole, 0.01),
        "hasty": -_odds(hasty, 1e-4),  # of facts, the strong model is nearly always past 99%
        "effort": np.where(effort > 0, effort, np.nan),  # with no working it says nothing
        "length": np.log1p([characters(item) for item in items]),
        "reference": np.log1p(references),
        "grade": grades,
        "called": _odds(hard, 1e-4),
    }


def _odds(chances: ArrayLike, least: float) -> np.ndarray:
    return logit(np.clip(chances, least, 1 - least))
