"""How well a class's liking for each distractor follows real students'."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simulee.analysis.validity import MIN_ITEMS, RESAMPLES, Estimate, estimate
from simulee.errors import SimuleeError
from simulee.items.item import LETTERS
from simulee.tables import Record, read_records

COLUMN = "option_shares"


@dataclass(frozen=True, repr=False)
class Shares:
    """Among wrong answers alone, as a class's accuracy is set and not forecast."""

    n: int  # items
    pearson: Estimate | None  # within items
    likeliest: Estimate | None  # how often its favourite distractor is real students' too
    by_chance: float

    def __repr__(self) -> str:
        hit = self.likeliest and "{value:.0%} [{low:.0%}, {high:.0%}]".format(
            **vars(self.likeliest)
        )
        return (
            f"Distractors' shares, within {self.n:,} items: Pearson {self.pearson or 'none'}. The "
            f"class's favourite is real students' in {hit}, and by chance in {self.by_chance:.0%}."
        )


def compare_shares(items: pl.DataFrame, responses: pl.DataFrame, truth: Path) -> Shares | None:
    """None unless enough single choices of three or more options have real shares."""
    records = [r for r in read_records(truth, ("id", COLUMN)) if r.fields.get(COLUMN)]
    if not records or "probabilities" not in responses:
        return None
    keys = dict(items.filter(type="single_choice").select("id", "key").rows())
    laws = dict(responses.drop_nulls("probabilities").group_by("item").agg("probabilities").rows())
    rows = {}
    for record in records:
        if (id_ := record.text("id")) in keys and id_ in laws:
            law = np.mean(laws[id_], axis=0)
            wrong = [letter not in keys[id_] for letter in LETTERS[: len(law)]]
            pair = np.array([law, _real(truth, record, len(law))])[:, wrong]
            if sum(wrong) > 1 and pair.sum(axis=1).all():
                rows[id_] = _sums(pair)
    if len(rows) < MIN_ITEMS:
        return None
    table, rng = np.array([rows[id_] for id_ in sorted(rows)]), np.random.default_rng(0)
    resampled = (table[rng.integers(len(table), size=len(table))] for _ in range(RESAMPLES))
    ours, theirs, both, hits, chance = np.array([t.mean(0) for t in (table, *resampled)]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return Shares(len(rows), estimate(both / np.sqrt(ours * theirs)), estimate(hits), chance[0])


def _sums(pair: np.ndarray) -> list[float]:
    ours, theirs = pair / pair.sum(axis=1, keepdims=True) - 1 / pair.shape[1]
    favourite = theirs == theirs.max()
    return [ours @ ours, theirs @ theirs, ours @ theirs, favourite[ours.argmax()], favourite.mean()]


def _real(path: Path, record: Record, options: int) -> np.ndarray:
    given = record.fields[COLUMN]
    with suppress(RecursionError, TypeError, ValueError):
        shares = np.array(json.loads(given) if isinstance(given, str) else given, float)
        if shares.shape == (options,) and np.isfinite(shares).all() and shares.min() >= 0:
            return shares
    raise SimuleeError(
        f"{path}, {record.where}: {COLUMN} must list {options} shares, as in [0.5, 0.3, 0.2]. "
        "Correct the cell or leave it empty."
    )
