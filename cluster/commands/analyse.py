"""`simulee analyse`: the report, from real students' answers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cluster.commands.options import BankOptions, FormatOption, KeysOption
from simulee.errors import SimuleeError
from simulee.items import KeyStyle


def analyse(
    responses: Annotated[
        Path,
        typer.Argument(
            metavar="RESPONSES", help="A table with a row a student, or a row an answer."
        ),
    ],
    out: Annotated[str, typer.Option(metavar="RUN", help="The folder for the report.")],
    bank: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The items, for their text and keys.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="KEY", help="Letters such as ABDC, or a file of id and key."),
    ] = None,
    blank: Annotated[
        Literal["omitted", "absent"] | None,
        typer.Option(help="Whether an empty cell was left unanswered, or its item not given."),
    ] = None,
    values: Annotated[
        Literal["scores", "letter", "from-0", "from-1", "text"] | None,
        typer.Option(help="What the cells hold, if the table leaves a doubt."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column", metavar="ROLE=NAME", help="The column of student, item, choice or score."
        ),
    ] = None,
    keys: KeysOption = KeyStyle.AUTO,
    format: FormatOption = None,
    bank_columns: Annotated[
        list[str] | None,
        typer.Option("--bank-column", metavar="ROLE=NAME", help="As --column is for `check`."),
    ] = None,
) -> None:
    """Make the report from real students' answers. Loads no model."""
    import psutil

    from cluster import display
    from simulee import analysing

    if bare := next((column for column in columns or () if "=" not in column), None):
        raise SimuleeError(f"--column {bare} names no role. Write it as student={bare}.")
    run = analysing.analyse(
        responses,
        out,
        bank=bank and BankOptions(keys, format, bank_columns, ignore_media=True).read(bank),
        key=key,
        blank=blank,
        columns=dict(column.split("=", 1) for column in columns or ()),
        values=values,
        began=psutil.Process().create_time(),
    )
    display.show_analysis(run, out)
