"""`simulee evaluate`: a run against real students."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from cluster.commands.options import AgainstOption, HigherIsOption, option
from simulee.errors import SimuleeError


def evaluate(
    run: Annotated[str, typer.Argument(metavar="RUN", help="The folder that a run wrote.")],
    truth: Annotated[
        Path | None, option("FILE", "Real statistics: id, and p_correct or difficulty.")
    ] = None,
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
    answers: Annotated[
        Path | None, option("FILE", "Real written answers, with item and text, for realism.")
    ] = None,
    encoder: Annotated[
        str | None, option("M", "What embeds answers.", "multi-qa-mpnet-base-dot-v1")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Correlate a run's forecast with real difficulty, beside the text-length baseline."""
    from simulee.analysis import realism, shares, validity
    from simulee.runs import load_run

    if not (truth or answers):
        raise SimuleeError("give --truth FILE, --answers FILE or both.")
    stored, parts = load_run(run), dict[str, Any]()
    found = truth and validity.evaluate(
        stored.items, truth, by, against=against, higher_is=higher_is
    )
    if truth:
        parts["option_shares"] = shares.compare_shares(stored.items, stored.responses, truth)
    if answers:
        parts["realism"] = realism.realism(stored.responses, answers, encoder or realism.ENCODER)
    if as_json:
        fields = (asdict(found) if found else {}) | {n: p and asdict(p) for n, p in parts.items()}
        typer.echo(json.dumps({"format_version": 1, **fields}, indent=2, allow_nan=False))
    else:
        typer.echo("\n\n".join(str(part) for part in (found, *parts.values()) if part))
