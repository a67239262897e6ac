"""How well anchors forecast items that the link has never seen, and how often its intervals hold.

Each fold is the product's own rerun, on a copy of a finished run, with that fold's truth withheld.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import simulee
from benchmarks.common import rerun_of
from simulee.analysis.folds import deal, families_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("truth", help="JSON Lines")
    parser.add_argument("--against", default="difficulty", choices=["difficulty", "p_correct"])
    parser.add_argument("--anchors", type=int, help="a random sample of this many, in each fold")
    parser.add_argument("--by", help="the column to correlate within")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    truth = pl.read_ndjson(args.truth).select("id", args.against)
    real = pl.col("difficulty") if args.against == "difficulty" else 1 - pl.col("p_correct")
    with rerun_of(args.run) as (items, rerun), tempfile.TemporaryDirectory() as folder:
        file, ids = Path(folder, "anchors.csv"), np.array([item.id for item in items])
        kin, kind = families_of(items, "topic")
        for seed in range(args.seeds):
            parts, helped = [], []
            for held in deal(kin, 14):
                unseen = pl.col("id").is_in(ids[held].tolist())
                known = truth.filter(~unseen)
                known.sample(args.anchors or len(known), seed=seed).write_csv(file)
                run = rerun(items, anchors=file)
                parts.append(run.items.filter(unseen))
                helped += [link["helps"] for link in run.record["analysis"]["links"]]
            forecast = pl.concat(parts).join(truth.select("id", real=real), on="id")
            inside = pl.col("real").is_between("difficulty_low", "difficulty_high").mean()
            width = (pl.col("difficulty_high") - pl.col("difficulty_low")).mean() / 2
            covered, margin = forecast.select(inside, width).row(0)
            print(
                f"{len(parts)} folds of {kind}: {covered:.1%} inside ±{margin:.3f}; "
                f"linking was said to help in {np.mean(helped):.0%}."
            )
            print(simulee.evaluate(forecast, args.truth, args.by, against=args.against))


if __name__ == "__main__":
    main()
