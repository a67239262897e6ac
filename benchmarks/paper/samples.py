"""Cuts the sweeps' banks from the public sets, into data/ beside this file."""

import argparse
import shutil
from pathlib import Path

import polars as pl

from benchmarks import made_up

HERE = Path(__file__).parent
DATA = HERE / "data"
SAMPLE = 60
UNSEEN = "test-unseen-domains"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="holds eedi/, naep_history/ and scientsbank/")
    sets = parser.parse_args().sets
    DATA.mkdir(exist_ok=True)
    made_up.sums(DATA / "sums.jsonl", 40)
    items = {}
    for name, folder in ("maths", "eedi"), ("history", "naep_history"), ("science", "scientsbank"):
        shutil.copyfile(sets / folder / "truth.jsonl", DATA / f"{name}-truth.jsonl")
        read = pl.read_ndjson(sets / folder / "items.jsonl", infer_schema_length=None)
        items[name] = read.sample(fraction=1, shuffle=True, seed=0)
    shutil.copyfile(sets / "scientsbank/answers.jsonl", DATA / "science-answers.jsonl")
    errors = pl.read_ndjson(HERE.parents[1] / "examples/errors.jsonl", infer_schema_length=None)
    banks = {
        "all-maths": items["maths"],
        "all-history": items["history"],
        "maths": items["maths"].head(SAMPLE),
        "maths-training": items["maths"].tail(SAMPLE // 2),
        "history": items["history"].group_by("grade", maintain_order=True).head(SAMPLE // 6),
        "all-science": items["science"],
        "domains": items["science"].filter(split=UNSEEN),
        "questions": items["science"].filter(split="test-unseen-questions"),
        **{kind: errors.filter(kind=kind) for kind in ("conceptual", "procedural")},
    }
    for name, bank in banks.items():
        bank.write_ndjson(DATA / f"{name}.jsonl")
        print(f"{name}: {len(bank)}")


if __name__ == "__main__":
    main()
