"""The options of every command that reads a bank."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from simulee.errors import SimuleeError
from simulee.items import Bank, KeyStyle, read_bank
from simulee.items.columns import LIST_ROLES
from simulee.items.reading import FORMATS

_PANEL = "Reading the bank"

BankArgument = Annotated[
    Path,
    typer.Argument(
        metavar="BANK",
        help="The item bank: a spreadsheet, JSON, Parquet, a Word file, or a file from Moodle, "
        "Blackboard, Canvas, D2L or Respondus.",
    ),
]
KeysOption = Annotated[
    KeyStyle,
    typer.Option(
        "--keys",
        help="How choice items' keys are written, if the bank leaves a doubt.",
        rich_help_panel=_PANEL,
    ),
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help=f"The bank's format, if it is not recognised: {', '.join(FORMATS)}.",
        rich_help_panel=_PANEL,
    ),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Which of the bank's columns has a role, as in question=Frage, answer=Loesung or "
        "options=A1,A2. With no header, give positions from 1. Repeat it for each role.",
        rich_help_panel=_PANEL,
    ),
]
IgnoreMediaOption = Annotated[
    bool,
    typer.Option(
        "--ignore-media",
        help="Read the text of items that need a picture, a sound or a video.",
        rich_help_panel=_PANEL,
    ),
]


def bank_from(
    path: Path,
    keys: KeyStyle = KeyStyle.AUTO,
    bank_format: str | None = None,
    columns: list[str] | None = None,
    ignore_media: bool = False,
) -> Bank:
    roles: dict[str, list[str]] = {}
    for column in columns or ():
        role, equals, name = " ".join(column.split()).partition("=")
        if not equals:
            raise SimuleeError(f"--column {column} names no role. Write it as question={column}.")
        role = role.strip().lower()
        # A list is read as a row of CSV, so that quotes can keep a comma in a name.
        names = next(csv.reader([name], skipinitialspace=True)) if role in LIST_ROLES else [name]
        roles.setdefault(role, []).extend(names)
    return read_bank(path, keys=keys, format=bank_format, columns=roles, ignore_media=ignore_media)
