"""`simulee evaluate`: a run's forecast against real statistics."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands.options import AgainstOption, HigherIsOption


def evaluate(
    run: Annotated[str, typer.Argument(metavar="RUN", help="The folder that a run wrote.")],
    truth: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Real statistics: id, and p_correct or difficulty."),
    ],
    by: Annotated[
        str | None,
        typer.Option(
            "--by",
            "--within",
            "--group",
            metavar="COLUMN",
            help="Correlate within each value of this column of the bank or the truth file.",
        ),
    ] = None,
    against: AgainstOption = None,
    higher_is: HigherIsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Correlate a run's forecast with real difficulty, beside the text-length baseline."""
    from simulee.analysis import validity
    from simulee.runs import read_items
    from simulee.stores import fetched

    items = read_items(fetched(run))
    result = validity.evaluate(items, truth, by, against=against, higher_is=higher_is)
    typer.echo(result.to_json() if as_json else str(result))
