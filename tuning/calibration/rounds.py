"""A search's folder. Each round is a run in which the bank is sat at some ratios."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from simulee.analysis.signals import Glimpses
from simulee.analysis.summary import response_frame
from simulee.engine.hardware import Hardware
from simulee.engine.requests import Engine, Student
from simulee.errors import SimuleeError
from simulee.folders import Folder
from simulee.items import Bank
from simulee.models.bound import Bound, Located
from simulee.runs.shelf import Shelf
from simulee.simulation import Launcher, sit
from simulee.students.population import Population
from simulee.students.prompts import digest
from tuning.calibration.inference import Inferring

Ratios = tuple[float, ...]


class SearchFolder(Folder):
    RECORD, KIND = "search.json", "a search"

    @property
    def rounds(self) -> list[Ratios]:
        """Those that are finished. The same command asks for an unfinished one again."""
        return [tuple(ratios) for ratios in self.record.get("rounds", [])]


@dataclass
class Rounds:
    folder: SearchFolder
    bank: Bank
    population: Population  # its first student's temperature and seed are everyone's
    launch: Launcher
    scorer: Bound | None
    dtype: str
    expected: dict[float, np.ndarray] = field(default_factory=dict)  # by ratio, over the items
    _earlier: list[tuple[Sequence[Student], Shelf]] = field(default_factory=list)

    def student(self, ratio: float) -> Student:
        first = self.population.students[0]
        return Student(f"{ratio:g}", ratio, first.temperature, first.seed)

    @property
    def scored_items(self) -> int:
        return int((~np.isnan(list(self.expected.values()))).any(axis=0).sum())

    def measure(self, ratios: Ratios) -> list[float]:
        """Their accuracies, which are NaN where no answer was scored."""
        if not self.expected.keys() >= set(ratios):
            self._sit(ratios)
        columns = (pl.Series(self.expected[ratio], nan_to_null=True) for ratio in ratios)
        return np.array([column.mean() for column in columns], float).tolist()

    def _sit(self, ratios: Ratios) -> None:
        self.folder.update()  # first, so that the folder is known for a search
        population = replace(self.population, students=tuple(map(self.student, ratios)))
        begun = self.folder.record  # every round keeps the first's precision and revisions
        with sit(
            *(self.bank, population, self.folder.path / f"round-{digest(ratios)[:8]}"),
            launch=self._inferring,
            scorer=self.scorer,
            dtype=begun["dtype"] if self._earlier else self.dtype,
            pinned=begun.get("revisions"),
        ) as sat:
            responses = response_frame(population, sat.needs.met(sat.items, Glimpses()))
            run = sat.needs.folder
        table = responses["expected"].to_numpy().reshape(len(self.bank), len(ratios))
        self.expected |= dict(zip(ratios, table.T, strict=True))
        if not self.scored_items:
            why = responses["error"].drop_nulls().first() or "no answer could be read"
            raise SimuleeError(f"no item was scored: {why!s}.")
        self._earlier.append((population.students, run.replies))
        self.folder.update(
            rounds=list(dict.fromkeys([*self.folder.rounds, ratios])),
            dtype=run.record["dtype"],
            revisions=run.record["revisions"],
        )

    @contextmanager
    def _inferring(
        self, upper: Located, lower: Located, dtype: str
    ) -> Iterator[tuple[Engine, Hardware]]:
        with self.launch(upper, lower, dtype) as (engine, hardware):
            yield Inferring(engine, list(self._earlier)), hardware
