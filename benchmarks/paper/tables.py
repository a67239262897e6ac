"""Prints a finished sweep as a table. Each row is paired with the first of its bank and size."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

import simulee
from benchmarks.common import paired, share_wrong
from benchmarks.paper.similarity import ANSWERS, Marker
from cluster.sweeping.grid import Cell, read_cells
from cluster.sweeping.sweep import SweepFolder, jobs_of
from simulee import Run
from simulee.analysis.validity import RESAMPLES, Estimate, estimate


def scores(run: Run) -> pl.DataFrame:
    """A row for each item and a column for each student, weakest first. No answer earns 0."""
    wide = run.responses.sort("ratio", maintain_order=True)
    return wide.pivot("student", index="item", values="expected").sort("item").fill_null(0)


def rise(run: Run) -> pl.DataFrame:
    """By item: what the class's stronger half scores above its weaker half."""
    wide = scores(run)
    half = (wide.width - 1) // 2 or 1
    weak, strong = map(pl.mean_horizontal, (wide.columns[1 : half + 1], wide.columns[-half:]))
    return wide.select("item", rise=100 * (strong - weak))


def mean_of(values: pl.Series) -> Estimate | None:
    drawn = np.random.default_rng(0).choice(values.to_numpy(), (RESAMPLES, len(values)))
    return estimate(np.r_[values.mean(), drawn.mean(axis=1)])


def ordering(run: Run, first: Run) -> Iterator[tuple[str, object]]:
    levels = 100 * scores(run).drop("item").to_numpy().mean(axis=0)
    both = rise(run).join(rise(first), on="item")
    yield "accuracy", ", ".join(f"{level:.0f}" for level in levels)
    yield "worst fall", f"{(np.maximum.accumulate(levels) - levels).max():.0f}"
    yield "rise", mean_of(rise(run)["rise"])
    yield "less the first's rise", mean_of(both["rise"] - both["rise_right"])


def difficulty(run: Run, first: Run, cell: Cell) -> Iterator[tuple[str, object]]:
    truth = cell.path_of(cell.truth), cell.options.by
    found = paired(share_wrong(run), share_wrong(first), *truth, against=cell.options.against)
    yield "r", found.pearson.forecast
    yield "less the first's r", found.pearson.difference
    yield "Spearman", found.spearman.forecast


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--encoder", help="for open answers: marks them, and measures realism")
    given, rows = parser.parse_args(), []
    folder = SweepFolder(given.out)
    jobs = [job for job in jobs_of(read_cells(given.sweep)) if job.is_finished(folder)]
    if marker := given.encoder and Marker(given.encoder):
        print(f"The marker's macro-F1 on unseen domains: {marker.macro_f1:.2f}")
    for (bank, _), part in groupby(jobs, lambda j: (j.cell.bank, j.cell.varied.get("students"))):
        runs = [(job.cell, simulee.load_run(given.out / job.name)) for job in part]
        runs = [(cell, marker.marked(run) if marker else run) for cell, run in runs]
        for cell, run in runs:
            row = {"bank": bank, **cell.varied, "items": len(run.items)}
            row["ok"] = f"{(run.responses['status'] == 'ok').mean():.0%}"
            row |= ordering(run, runs[0][1])
            row |= difficulty(run, runs[0][1], cell) if cell.truth else {}
            rows.append({name: str(value) for name, value in row.items()})
            if marker and cell.truth:
                print(cell.varied, simulee.realism(run.responses, ANSWERS, given.encoder), sep="\n")
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=-1):
        pl.Config.set_fmt_str_lengths(80)
        print(pl.DataFrame(rows, infer_schema_length=None))


if __name__ == "__main__":
    main()
