"""Runs a sweep's cells into one folder, which holds a run for each and a table of them all."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl

from cluster.commands.options import BankOptions
from cluster.display import show_problems
from cluster.launching import Keeper
from cluster.sweeping.grid import Cell
from cluster.terminal import say
from simulee.analysis import validity
from simulee.analysis.anchors import NO_GROUPS, match
from simulee.errors import SimuleeError
from simulee.folders import Folder
from simulee.items import Bank
from simulee.models.sources import find, is_own
from simulee.runs import Run, RunFolder, load_run
from simulee.runs.outputs import RESPONSES, read_items, read_record
from simulee.runs.spreadsheet import to_csv
from simulee.students.population import Population, as_bound
from simulee.students.prompts import digest

RESULTS = "results.csv"
FINISHED, FAILED, PENDING = "finished", "failed", "pending"
_WRITE_SECONDS = 5  # between writings of the table
_HARDWARE = ("placement", "pairs", "tensor_parallel")  # they change no result
_OF_ANALYSIS = ("anchors", "by", "topic", "against", "higher_is", "second_look", "limit", "scorer")

Row = dict[str, Any]


class SweepFolder(Folder):
    RECORD, KIND = "sweep.json", "a sweep"


@dataclass
class Job:
    cell: Cell

    @cached_property
    def name(self) -> str:
        """Its run's folder. It follows the settings, so that an edited sweep finds its old runs."""
        cell = self.cell
        # Options that a run can change in place name it only if they tell two cells apart.
        passing = {*_HARDWARE, *_OF_ANALYSIS} - cell.varied.keys()
        settings = sorted(each for each in cell.written.items() if each[0] not in passing)
        stem = re.sub(r"\W+", "-", Path(cell.bank).stem, flags=re.ASCII).strip("-")[:40]
        return f"{stem or 'bank'}-{digest(cell.bank, settings, self._contents())[:10]}"

    @cached_property
    def _population(self) -> Population:
        return self.cell.options.chosen()

    def _contents(self) -> object:
        """What is in the files that it names. A retrained adapter makes another cell."""
        with suppress(SimuleeError):
            population = self._population
            bounds = population.upper, population.lower
            names = filter(None, (name for b in bounds for name in (b.model, b.adapter)))
            models = [find(name).revision if is_own(name) else name for name in names]
            rest = [
                (bound.prefix, bound.revision, *filter(None, [bound.adapter_revision]))
                for bound in bounds
            ]
            return population.to_json() | {"upper": models, "lower": rest}
        return None

    @property
    def models(self) -> str:
        """Cells that agree in this can share a pool."""
        with suppress(SimuleeError):
            options, population = self.cell.options, self._population
            return repr(
                (
                    population.upper,
                    population.lower,
                    options.dtype,
                    options.placement,
                    options.pairs,
                    options.backend,
                )
            )
        return ""

    @property
    def bank(self) -> Bank:
        given, path = self.cell.options, self.cell.path_of(self.cell.bank)
        return _bank(path, given.keys, given.format, tuple(given.column or ()), given.ignore_media)

    def check(self) -> Row:
        """What can be seen to be wrong without a model is raised."""
        options = self.cell.options
        for file in filter(None, [options.anchors, self._truth]):
            match(options.anchors_in(file), self.bank.items)
        return {"items": len(self.bank), "class_size": len(self._population.students)}

    def is_finished(self, folder: SweepFolder) -> bool:
        with suppress(SimuleeError, OSError, pl.exceptions.PolarsError):
            read_items(path := folder.path / self.name)  # or its table is written again
            return (path / RESPONSES).exists() and read_record(path).get("cell") == self._inputs()
        return False

    def run(self, folder: SweepFolder, keeper: Keeper) -> None:
        self.check()
        if (earlier := RunFolder(path := folder.path / self.name)).record:
            earlier.update(cell=None)
        run = self.cell.options.run(self.bank, path, keeper, None)
        if not run.record["counts"]["failed"]:  # or the next sweep tries those items again
            RunFolder(path).update(cell=self._inputs())

    @property
    def _truth(self) -> Path | None:
        return self.cell.path_of(self.cell.truth) if self.cell.truth else None

    def _inputs(self) -> str:
        """With its name, all that could change its tables."""
        options = self.cell.options
        scorer = options.scorer and as_bound(options.scorer).locate().identity
        anchors = options.anchors and options.anchors.read_bytes()
        written = sorted(each for each in self.cell.written.items() if each[0] not in _HARDWARE)
        return digest(repr(self.bank.items), scorer, repr(anchors), written)

    def figures(self, run: Run) -> Row:
        accuracy = run.students["accuracy"]
        return {
            **{"items": len(run.items), "class_size": len(accuracy), "accuracy": accuracy.mean()},
            **{"weakest": accuracy.min(), "strongest": accuracy.max()},
            **{"unscored": len(run.responses) - run.record["counts"]["ok"]},
            **{"seconds": round(run.record["seconds"]["generate"], 1)},
        }

    def validity(self, run: Run) -> Row:
        if not self._truth:
            return {}
        options = self.cell.options
        found, plain = (
            validity.evaluate(
                items,
                self._truth,
                None if options.by == NO_GROUPS else options.by,
                against=options.against,
                higher_is=options.higher_is,
            )
            for items in (run.items, run.items.with_columns(difficulty=1 - pl.col("p_correct")))
        )
        row: Row = {"truth_items": found.n, "note": found.why_missing}
        for measure in "pearson", "spearman":
            kinds = vars(getattr(found, measure)) | {"p_correct": getattr(plain, measure).forecast}
            for kind, estimate in kinds.items():
                name = measure if kind == "forecast" else f"{measure}_{kind}"
                for part, ending in ("value", ""), ("low", "_low"), ("high", "_high"):
                    row[name + ending] = estimate and getattr(estimate, part)
        return row


def jobs_of(cells: Sequence[Cell]) -> list[Job]:
    jobs = [Job(cell) for cell in cells]
    if len({job.name for job in jobs}) < len(jobs):
        raise SimuleeError("the sweep has two cells alike. List each bank and each value once.")
    return jobs


def sweep(jobs: Sequence[Job], folder: SweepFolder, keeper: Keeper) -> pl.DataFrame:
    """The table is in the file's order, and is written as it fills."""
    rows = {job.name: _heading(job) for job in jobs}
    finished = {job.name for job in jobs if job.is_finished(folder)}
    queue = sorted(jobs, key=lambda job: (job.name not in finished, job.models))
    folder.update()
    written = -math.inf
    for number, job in enumerate(queue, 1):
        row, done = rows[job.name], job.name in finished
        say(f"Cell {number:,} of {len(jobs):,}: {job.name}{', finished already' * done}.")
        try:
            if not done:
                job.run(folder, keeper)
            row |= job.figures(run := load_run(folder.path / job.name))
            row |= job.validity(run) | {"status": FINISHED}
        except Exception as error:  # whatever it is, the other cells go on
            # Only our own messages are known not to quote an item.
            reason = str(error) if isinstance(error, SimuleeError) else type(error).__name__
            row |= {"status": FAILED, "note": reason}
            say(f"Failed: {reason}")
        if number == len(jobs) or (not done and time.monotonic() - written > _WRITE_SECONDS):
            table, written = _table(list(rows.values())), time.monotonic()
            folder.update(written=folder.write({RESULTS: to_csv(table)}))
    return table


def preview(jobs: Sequence[Job], folder: SweepFolder | None) -> pl.DataFrame:
    """The cells, and what can be seen to be wrong with any of them without a model."""
    rows = [_heading(job) for job in jobs]
    for job, row in zip(jobs, rows, strict=True):
        try:
            row |= job.check()
        except SimuleeError as error:
            row |= {"status": "would fail", "note": str(error)}
        if folder and job.is_finished(folder):
            row["status"] = FINISHED
    return _table(rows)


def _heading(job: Job) -> Row:
    varied = {n: ", ".join(v) if isinstance(v, list) else v for n, v in job.cell.varied.items()}
    return {"cell": job.name, "bank": job.cell.bank, **varied, "status": PENDING, "note": None}


def _table(rows: list[Row]) -> pl.DataFrame:
    """Settings, status, figures and note."""
    settings = [name for row in rows for name in takewhile("status".__ne__, row)]
    first = [*dict.fromkeys(settings), "status"]
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.select(*first, pl.exclude(*first, "note"), pl.col("note").cast(pl.String))


@cache
def _bank(path: Path, keys: Any, form: str | None, columns: tuple[str, ...], media: bool) -> Bank:
    show_problems(bank := BankOptions(keys, form, list(columns), media).read(path))
    return bank
