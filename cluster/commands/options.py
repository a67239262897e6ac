"""Options that commands share, in groups. A sweep file uses the fields' names."""

import csv
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from actors.placement import Placement
from simulee.engine.backend import Backend, EngineKind
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError
from simulee.items import Bank, KeyStyle, read_bank
from simulee.items.columns import LIST_ROLES
from simulee.items.reading import FORMATS
from simulee.students import defaults
from simulee.students.methods import Method

if TYPE_CHECKING:
    from simulee.students.population import Population


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass as a parameter: each of its fields becomes an option."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    flat = [
        each.replace(kind=each.KEYWORD_ONLY)
        for p in own
        for each in (
            inspect.signature(p.annotation).parameters.values() if p.name in groups else [p]
        )
    ]

    @wraps(command)
    def gathered(**given: Any) -> None:
        made = {n: g(**{f.name: given.pop(f.name) for f in fields(g)}) for n, g in groups.items()}
        command(**given, **made)

    gathered.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in flat}
    return gathered


def option(metavar: str, text: str, default: object = None, *names: str, **more: Any) -> Any:
    """An option that is None when not given. `default` says what happens then."""
    shown = text if default is None else f"{text}  [default: {default}]"
    return typer.Option(*names, metavar=metavar, help=shown, **more)


BankArgument = Annotated[
    Path,
    typer.Argument(
        metavar="BANK",
        help="The item bank: a spreadsheet, JSON, Parquet, a Word file, or a file from Moodle, "
        "Blackboard, Canvas, D2L or Respondus.",
    ),
]
KeysOption = Annotated[
    KeyStyle, typer.Option(help="How choice items' keys are written, if the bank leaves a doubt.")
]
FormatOption = Annotated[
    str | None, option("NAME", f"The bank's format, if it is not recognised: {', '.join(FORMATS)}.")
]
AddressOption = Annotated[
    str | None, option("A", "A Ray cluster to join.", "a private Ray", envvar="RAY_ADDRESS")
]
DtypeOption = Annotated[Precision, typer.Option(help="auto chooses by the hardware.")]
ScorerOption = Annotated[
    str | None, option("M", "What marks open answers, from `train scorer`.", "the strong model")
]
AgainstOption = Annotated[
    Literal["p_correct", "difficulty"] | None,
    typer.Option(help="The real figure to use. Default: difficulty, if every row has it."),
]
HigherIsOption = Annotated[
    Literal["harder", "easier"] | None,
    typer.Option(help="What a higher value in the real figures' difficulty column means."),
]


@dataclass(frozen=True)
class BankOptions:
    keys: KeysOption = KeyStyle.AUTO
    format: FormatOption = None
    column: Annotated[
        list[str] | None,
        option(
            "ROLE=NAME",
            "Which of the bank's columns has a role, as in question=Frage, answer=Loesung or "
            "options=A1,A2. With no header, give positions from 1. Repeat it for each role.",
        ),
    ] = None
    ignore_media: Annotated[
        bool,
        typer.Option(
            "--ignore-media", help="Read the text of items that need a picture, a sound or a video."
        ),
    ] = False

    def read(self, path: Path) -> Bank:
        roles: dict[str, list[str]] = {}
        for column in self.column or ():
            role, equals, name = " ".join(column.split()).partition("=")
            if not equals:
                raise SimuleeError(
                    f"--column {column} names no role. Write it as question={column}."
                )
            role = role.strip().lower()
            # A list is read as a row of CSV, so that quotes can keep a comma in a name.
            names = (
                next(csv.reader([name], skipinitialspace=True)) if role in LIST_ROLES else [name]
            )
            roles.setdefault(role, []).extend(names)
        return read_bank(
            path, keys=self.keys, format=self.format, columns=roles, ignore_media=self.ignore_media
        )


@dataclass(frozen=True)
class ModelOptions:
    """A population, but for its students' ratios."""

    upper: Annotated[
        str | None,
        option("M", "The strong model: a hub name, a folder or an adapter.", defaults.UPPER),
    ] = None
    lower: Annotated[str | None, option("M", "The weak model.", defaults.LOWER)] = None
    population: Annotated[
        str | None, option("FILE", "A saved population, in place of models and students.")
    ] = None
    temperature: Annotated[float | None, option("T", "0 is greedy.", 0)] = None
    seed: Annotated[int | None, option("S", "For sampled students.", 0)] = None
    max_tokens: Annotated[int | None, option("N", "The most working.", defaults.MAX_TOKENS)] = None
    working: Annotated[
        bool | None,
        typer.Option(
            "--working/--no-working", help="Work each item out first.  [default: working]"
        ),
    ] = None

    def chosen(self, **more: Any) -> "Population":
        from simulee.students.population import Population

        options = {field.name: getattr(self, field.name) for field in fields(ModelOptions)} | more
        given = {name: value for name, value in options.items() if value is not None}
        if (file := given.pop("population", None)) is None:
            return Population(**given)
        seed, method = given.pop("seed", None), given.pop("method", None)
        if given:
            names = ", ".join(f"--{name.replace('_', '-')}" for name in given)
            raise SimuleeError(f"--population already settles {names}. Give one or the other.")
        saved = Population.load(file)
        if method not in (None, saved.method):
            if saved.method is not Method.PS2:
                raise SimuleeError(f"{file} is a {saved.method} class already. Leave --method out.")
            students = tuple(replace(student, draws="") for student in saved.students)
            saved = replace(saved, students=students, method=method, calibration=None)
        if seed is None:
            return saved
        return replace(saved, students=tuple(replace(s, seed=seed) for s in saved.students))


@dataclass(frozen=True)
class PopulationOptions(ModelOptions):
    students: Annotated[int | None, option("N", "N students, at ratios 1/N, 2/N, ..., 1.")] = None
    ratios: Annotated[
        str | None,
        option(
            "R,R,...",
            "A student for each: 0 is the weak model, 1 the strong.",
            ",".join(map(str, defaults.RATIOS)),
        ),
    ] = None
    method: Annotated[
        Method | None,
        typer.Option(help="All but ps2 are baselines, of the strong model alone.  [default: ps2]"),
    ] = None

    def chosen(self, **more: Any) -> "Population":
        try:
            parts = None if self.ratios is None else self.ratios.replace(",", " ").split()
            ratios = None if parts is None else list(map(float, parts))
        except ValueError:
            raise SimuleeError(
                f"--ratios takes numbers such as 0.2,0.6,1, not {self.ratios!r}."
            ) from None
        return super().chosen(students=self.students, ratios=ratios, method=self.method, **more)


@dataclass(frozen=True)
class EngineOptions:
    engine: Annotated[
        EngineKind, typer.Option(help="vllm needs a GPU, and bounds that read the same tokens.")
    ] = EngineKind.TORCH
    tensor_parallel: Annotated[int, option("N", "GPUs for each pair, with vllm.", min=1)] = 1

    @property
    def backend(self) -> Backend:
        return Backend(self.engine, self.tensor_parallel)


@dataclass(frozen=True)
class PoolOptions(EngineOptions):
    dtype: DtypeOption = Precision.AUTO
    placement: Annotated[
        Placement, typer.Option(help="auto splits the bounds over two or more GPUs.")
    ] = Placement.AUTO
    pairs: Annotated[int | None, option("N", "The most pairs to load.", "as fit", min=1)] = None
