"""Ways of making a class: the paper's own, and its baselines."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simulee.students.population import Population

SAMPLING = 0.7


class Method(StrEnum):
    PS2 = "ps2"
    VANILLA = "vanilla"

    def applied(self, population: "Population", temperature: float | None) -> "Population":
        """`vanilla` is as many samples of the upper bound alone."""
        if self is Method.PS2:
            return population
        usual = SAMPLING if temperature is None else temperature
        students = tuple(
            replace(student, ratio=1.0, temperature=student.temperature or usual, draws="")
            for student in population.students
        )
        return replace(population, lower=population.upper, students=students, calibration=None)
