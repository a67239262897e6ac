"""Ways of making a class: the paper's own, and its baselines, which use the upper bound alone."""

import random
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING

from simulee.engine.requests import Noise, Student

if TYPE_CHECKING:
    from simulee.students.population import Population

SAMPLING = 0.7
# At ratio 0 this swamps a confident model's lead over the rest of a large vocabulary.
NOISE = 5.0


class Method(StrEnum):
    PS2 = "ps2"
    VANILLA = "vanilla"
    PROMPTED = "prompted"
    KNOWLEDGE = "knowledge"
    NOISE = "noise"

    @property
    def has_personas(self) -> bool:
        return self in (Method.PROMPTED, Method.KNOWLEDGE)


def voiced(population: "Population", students: Sequence[Student]) -> tuple[Student, ...]:
    """As the engine is to run them. Where a method has personas, a ratio only sets the persona."""
    if not population.method.has_personas:
        return tuple(students)
    levels = sorted({student.ratio for student in population.students})

    def persona(student: Student) -> str:
        if population.method is Method.PROMPTED:
            level = max(1, sum(ratio <= student.ratio for ratio in levels))
            told = population.wording.level.replace("{level}", str(level))
            return told.replace("{levels}", str(len(levels)))
        # One order for each seed, so that an abler student knows all that a weaker one does.
        pool = random.Random(student.seed).sample(population.concepts, len(population.concepts))
        known = sorted(pool[: round(student.ratio * len(pool))])
        return population.wording.knowledge.replace("{concepts}", "; ".join(known) or "none")

    return tuple(
        replace(s, ratio=1.0, persona=f"{persona(s)} {s.persona}".strip()) for s in students
    )


def noise_of(population: "Population") -> Noise | None:
    return Noise(NOISE, population.students[0].seed) if population.method is Method.NOISE else None
