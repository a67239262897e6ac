"""Two runs of one bank, such as with a stock and a trained lower bound, on the items they share.

Usage: python -m benchmarks.lower_bound STOCK_RUN TRAINED_RUN truth.jsonl [--by grade]
"""

import argparse

import numpy as np
import polars as pl

from benchmarks.common import share_wrong
from simulee import load_run
from simulee.analysis.truth import read_truth
from simulee.analysis.validity import compare

WEAKEST = 2  # students, whose working is judged


def repeats(text: str) -> bool:
    """Whether some run of four words comes three times."""
    words = text.split()
    runs = [tuple(words[n : n + 4]) for n in range(len(words) - 3)]
    return any(runs.count(run) > 2 for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs=2)
    parser.add_argument("truth")
    parser.add_argument("--by")
    given = parser.parse_args()
    runs, truth = list(map(load_run, given.runs)), read_truth(given.truth)
    sign = 1 if truth.higher_is == "harder" else -1
    real = [{"id": item.id, "real": sign * item.value} for item in truth.items]
    stock, trained = map(share_wrong, runs)
    both = stock.join(trained, on="id", suffix="_trained").join(pl.DataFrame(real), on="id")
    for name, run in zip(given.runs, runs, strict=True):
        responses = run.responses.filter(pl.col("item").is_in(both["id"].to_list()))
        students = responses.group_by("ratio").agg(pl.mean("expected", "score")).sort("ratio")
        weak = responses.filter(pl.col("ratio") <= students["ratio"][WEAKEST - 1])
        print(
            f"{name}: accuracy {students['expected'].to_numpy().round(2)}, "
            f"score {students['score'].to_numpy().round(2)}. The weakest's working: "
            f"{weak['cut_off'].mean():.1%} cut off, {np.mean([*map(repeats, weak['text'])]):.1%} "
            f"repetitive, {weak['tokens'].mean():.0f} tokens."
        )
    columns = pl.col("real", "difficulty_trained", "difficulty")
    centred = both.sort("id").select(columns - columns.mean().over(given.by or pl.lit(0)))
    r = compare(*centred.to_numpy().T).pearson
    print(f"{len(both)} items. r: stock {r.baseline}, trained {r.forecast}, gain {r.difference}")


if __name__ == "__main__":
    main()
