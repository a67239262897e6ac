"""How often a choice written in the working contradicts the one that is read after the cue.

Usage: python -m benchmarks.readout RUN
"""

import sys
from string import ascii_uppercase

import polars as pl

from simulee.runs import load_run
from simulee.scoring.letters import written_choice


def main() -> None:
    responses = load_run(sys.argv[1]).responses.drop_nulls("probabilities")
    written = [
        written_choice(text, ascii_uppercase[: len(law)])
        for text, law in responses.select("text", "probabilities").rows()
    ]
    named = responses.with_columns(written=pl.Series(written, dtype=pl.String)).drop_nulls(
        "written"
    )
    contradicts = (pl.col("written") != pl.col("choice")).sum().alias("contradicted")
    print(named.group_by("ratio").agg(pl.len().alias("named a letter"), contradicts).sort("ratio"))


if __name__ == "__main__":
    main()
