"""How well anchors forecast items that the link has never seen, and how often its intervals hold.

It calls the product's own link on what a finished run saw, with each fold's truth withheld.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

import simulee
from benchmarks.common import paired
from simulee.analysis import linking
from simulee.analysis.folds import MIN_FAMILIES, deal, families_of
from simulee.analysis.forecast import forecast
from simulee.analysis.signals import Glimpses, signals
from simulee.analysis.validity import Correlations
from simulee.runs import RunFolder
from simulee.runs.needs import Needs

COUNTS = (10, 20, 40, 80, 150)


@dataclass(frozen=True)
class Known:
    unanchored: np.ndarray
    states: np.ndarray
    real: np.ndarray
    groups: np.ndarray  # each is linked by itself
    kin: np.ndarray

    def held_out(self, folds: list[np.ndarray], most: int = 10**6, seed: int = 0) -> np.ndarray:
        """[(forecast, margin, whether linking was said to help), item]"""
        found, rng = np.zeros((3, len(self.real))), np.random.default_rng(seed)
        for group in np.unique(self.groups):
            rows = np.flatnonzero(self.groups == group)
            for held in filter(np.any, (fold[rows] for fold in folds)):
                anchors = np.sort(rng.permutation(np.flatnonzero(~held))[:most])
                real, kin = np.full(len(rows), np.nan), self.kin[rows[anchors]]
                real[anchors] = self.real[rows[anchors]]
                kin = kin if len(set(kin)) >= MIN_FAMILIES else anchors
                link = linking.link(self.unanchored[rows], self.states[rows], real, kin)
                found[:, rows[held]] = np.broadcast_arrays(
                    link.forecast[held], link.margin, link.helps
                )
        return found

    def one_draw(self, count: int, seed: int) -> tuple[float, float]:
        """As a user would: one set of anchors, and then r and the miss over all the other items."""
        rest = np.random.default_rng(seed).permutation(len(self.real)) >= count
        linked, real = self.held_out([rest])[0, rest], self.real[rest]
        return np.corrcoef(linked, real)[0, 1], _miss(linked, real)


def known_of(folder: Path, truth: Path, against: str, by: str | None) -> tuple[Known, list]:
    run, glimpses = simulee.load_run(folder), Glimpses(with_states=True)
    items = list(simulee.read_bank(run.record["bank"]))
    needs = Needs(simulee.Population.from_json(run.record["population"]), RunFolder(folder), ())
    list(needs.met(items, glimpses))
    real = dict(pl.read_ndjson(truth).select("id", against).rows())
    values = np.array([real[item.id] for item in items])
    return Known(
        forecast(signals(items, run.responses, glimpses))["difficulty"],
        glimpses.state_matrix(items, np.ones(len(items), bool)),
        values if against == "difficulty" else 1 - values,
        np.array([item.extra.get(by, "") for item in items]),
        families_of(items, "topic")[0],
    ), items


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("truth", type=Path, help="JSON Lines")
    parser.add_argument("--against", default="difficulty", choices=["difficulty", "p_correct"])
    parser.add_argument("--by", help="the column to link and correlate within")
    parser.add_argument("--encoder", default="sentence-transformers/all-mpnet-base-v2")
    parser.add_argument("--seeds", type=int, default=5, help="draws of each number of anchors")
    given = parser.parse_args()
    known, items = known_of(given.run, given.truth, given.against, given.by)
    from sentence_transformers import SentenceTransformer

    texts = ["\n".join([item.question, *item.options]) for item in items]
    embedded = SentenceTransformer(given.encoder).encode(texts)
    rival = replace(known, unanchored=np.zeros(len(items)), states=embedded)

    def pearson(linked: np.ndarray, other: np.ndarray) -> Correlations:
        frame = pl.DataFrame({"id": [item.id for item in items], given.by or "all": known.groups})
        ours, theirs = (frame.with_columns(difficulty=pl.Series(x)) for x in (linked, other))
        return paired(ours, theirs, given.truth, given.by, against=given.against).pearson

    shuffled = np.random.default_rng(0).permutation(len(items))
    topics = deal(known.kin, 14)
    for name, folds in ("Unseen topics", topics), ("Random", deal(shuffled, 10)):
        linked, margin, helps = known.held_out(folds)
        r = pearson(linked, rival.held_out(folds)[0])
        print(
            f"{name}, {len(folds)} folds: r {r.forecast}; embeddings {r.baseline}; difference "
            f"{r.difference}. {np.mean(abs(linked - known.real) < margin):.0%} inside "
            f"±{margin.mean():.2f}. Said to help: {helps.mean():.0%}."
        )
    if given.by:
        return
    print("Anchors; r and miss on the rest of the bank; miss on unseen topics")
    for count in (count for count in COUNTS if count < len(items) - 10):
        r, miss = np.mean([known.one_draw(count, seed) for seed in range(10 * given.seeds)], axis=0)
        drawn = [known.held_out(topics, count, seed)[0] for seed in range(given.seeds)]
        print(f"{count:7}  {r:.2f}  {miss:.2f}  {_miss(np.array(drawn), known.real):.2f}")
    print(f"The real figures' spread is {known.real.std():.2f}.")


def _miss(linked: np.ndarray, real: np.ndarray) -> float:
    return np.sqrt(np.mean((linked - real) ** 2))


if __name__ == "__main__":
    main()
