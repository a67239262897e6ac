"""Two bounds, the prompt settings and the students: all it takes to get the same answers again."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from simulee.engine.requests import Student
from simulee.errors import SimuleeError
from simulee.models.bound import Bound
from simulee.stores import Stored, fetched
from simulee.students.defaults import LOWER, MAX_TOKENS, RATIOS, UPPER
from simulee.students.methods import SAMPLING, Method, voiced
from simulee.students.wording import Wording

FORMAT_VERSION = 1
MAX_STUDENTS = 10_000
COLDEST = 1e-6  # the lowest temperature above 0

BoundLike = str | PathLike[str] | Bound


@dataclass(frozen=True)
class Standing:
    """A calibrated student's accuracy: as asked for, on the bank, and on held-out items."""

    target: float
    accuracy: float
    scored: int  # items, which `accuracy` is the mean over
    held_out: float | None = None
    low: float | None = None  # the 95% interval of `held_out`
    high: float | None = None


@dataclass(frozen=True)
class Calibration:
    bank: str
    items: int
    students: dict[str, Standing]


@dataclass(frozen=True, init=False)
class Population:
    upper: Bound
    lower: Bound
    students: tuple[Student, ...]
    working: bool
    max_tokens: int
    wording: Wording
    method: Method
    concepts: tuple[str, ...]  # the pool of the `knowledge` method, once it has been made
    calibration: Calibration | None = field(compare=False)

    def __init__(
        self,
        upper: BoundLike = UPPER,
        lower: BoundLike = LOWER,
        students: int | Iterable[Student] | None = None,
        *,
        ratios: Iterable[float] | None = None,
        temperature: float = 0.0,
        seed: int = 0,
        working: bool = True,
        max_tokens: int = MAX_TOKENS,
        wording: Wording = Wording(),  # noqa: B008
        method: Method | str = Method.PS2,
        concepts: Iterable[str] = (),
        calibration: Calibration | None = None,
    ) -> None:
        """`students=N` gives the ratios 1/N, 2/N, ..., 1; `ratios` gives a student for each."""
        if method not in list(Method):
            raise SimuleeError(f"method cannot be {method!r}. Choose from: {', '.join(Method)}.")
        if students is None and ratios is None and method != Method.PS2:
            students = len(RATIOS)  # the default ratios are spaced for mixing alone
        if students is not None and ratios is not None:
            raise SimuleeError("give a number of students or their ratios, not both.")
        if isinstance(students, Iterable):
            students = list(students)
            if temperature or seed or not all(isinstance(s, Student) for s in students):
                raise SimuleeError(
                    "a list of students must hold Student objects, each with its own temperature "
                    "and seed. To make them from numbers, use `ratios`."
                )
        else:
            if students is not None:
                _check_size(students)
                ratios = [i / students for i in range(1, students + 1)]
            students = [
                Student(f"s{number}", float(ratio), float(temperature), int(seed))
                for number, ratio in enumerate(RATIOS if ratios is None else ratios, 1)
            ]
        _check(students)
        if method == Method.VANILLA:
            students = [
                replace(s, ratio=1.0, temperature=s.temperature or SAMPLING) for s in students
            ]
        if max_tokens < 1:
            raise SimuleeError("max tokens must be at least 1. For no working, use --no-working.")
        self.__dict__.update(
            upper=as_bound(upper),
            lower=as_bound(lower if method == Method.PS2 else upper),
            students=tuple(students),
            working=working,
            max_tokens=int(max_tokens),
            wording=wording,
            method=Method(method),
            concepts=(concepts,) if isinstance(concepts, str) else tuple(concepts),
            calibration=calibration,
        )

    @cached_property
    def voices(self) -> tuple[Student, ...]:
        return voiced(self, self.students)

    @property
    def lacks_concepts(self) -> bool:
        return self.method is Method.KNOWLEDGE and not self.concepts

    def to_json(self) -> dict[str, Any]:
        """What settles the answers, so without the calibration."""
        settings = {name: v for name, v in asdict(self).items() if name != "calibration"}
        return json.loads(json.dumps({"format_version": FORMAT_VERSION, **settings}))

    @classmethod
    def from_json(cls, stored: object, folder: Path = Path()) -> "Population":
        """Models in folders are looked for relative to `folder`."""
        try:
            parsed = _File.model_validate(stored)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "top level"
            raise SimuleeError(
                f"not a population that this version reads: {place}: {first['msg']}"
            ) from None
        return cls(
            as_bound(parsed.upper, folder),
            as_bound(parsed.lower, folder),
            parsed.students,
            working=parsed.working,
            max_tokens=parsed.max_tokens,
            wording=parsed.wording,
            method=parsed.method,
            concepts=parsed.concepts,
            calibration=parsed.calibration,
        )

    def save(self, path: str | PathLike[str]) -> None:
        figures = {"calibration": asdict(self.calibration)} if self.calibration else {}
        Stored.at(path).put(json.dumps(self.to_json() | figures, indent=2).encode())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Population":
        file = fetched(path)
        try:
            return cls.from_json(json.loads(file.read_bytes()), file.parent)
        except (OSError, RecursionError, SimuleeError, ValueError) as error:
            raise SimuleeError(f"cannot load the population {path}: {error}") from None


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1]
    upper: Bound | str = UPPER
    lower: Bound | str = LOWER
    students: list[Student]
    working: bool = True
    max_tokens: int = MAX_TOKENS
    wording: Wording = Wording()
    method: Method = Method.PS2
    concepts: list[str] = []
    calibration: Calibration | None = None


def as_bound(given: BoundLike, folder: Path = Path()) -> Bound:
    return (given if isinstance(given, Bound) else Bound(str(given))).resolved(folder)


def _check_size(count: int) -> None:
    if not 1 <= count <= MAX_STUDENTS:
        raise SimuleeError(f"a class has 1 to {MAX_STUDENTS:,} students, not {count:,}.")


def _check(students: Sequence[Student]) -> None:
    _check_size(len(students))
    for student in students:
        if not 0 <= student.ratio <= 1:
            raise SimuleeError(
                f"the ratio {student.ratio:g} is outside 0 to 1. "
                "Use 0 for the lower bound, 1 for the upper, or a number between."
            )
        if not (student.temperature == 0 or COLDEST <= student.temperature < math.inf):
            raise SimuleeError(
                f"the temperature {student.temperature:g} is not valid. "
                "Use 0 for greedy students, or a positive number such as 0.7."
            )
    name, count = Counter(student.id for student in students).most_common(1)[0]
    if count > 1:
        raise SimuleeError(f"{count} students have the id {name!r}. Give each its own.")
