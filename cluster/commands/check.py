"""`simulee check`: what was read from a bank, and what was skipped."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from cluster.commands.options import BankArgument, BankOptions, grouped
from cluster.terminal import clipped, printable
from simulee.items import Bank

_ITEMS_SHOWN = 3


@grouped
def check(
    bank: BankArgument,
    reading: BankOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print every item, as JSON.")] = False,
) -> None:
    """Show what is read from a bank and what is skipped. Loads no model."""
    read = reading.read(bank)
    if as_json:
        typer.echo(json.dumps(_as_json(read), indent=2))
    else:
        typer.echo("\n".join(map(printable, _summary(read))))


def _as_json(bank: Bank) -> dict[str, Any]:
    names = ("id", "type", "question", "options", "keys")
    return {
        "items": [{name: getattr(item, name) for name in names} for item in bank],
        "skipped": [{"where": entry.where, "reason": entry.reason} for entry in bank.skipped],
        "warnings": bank.warnings,
    }


def _summary(bank: Bank) -> Iterator[str]:
    counts = Counter(item.type.replace("_", " ") for item in bank)
    types = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    noun = "item" if len(bank) == 1 else "items"
    read = f"{len(bank):,} {noun} read" + (f" ({types})" if types else "")
    yield f"{bank.path}: {read}, {len(bank.skipped):,} skipped."
    for item in bank.items[:_ITEMS_SHOWN]:
        yield ""
        yield f"{clipped(item.id)}: {clipped(item.question)}"
        for letter, option in zip(item.letters, item.options, strict=True):
            yield f"  {'*' if letter in item.keys else ' '} {letter}. {clipped(option)}"
        if not item.options:
            yield f"  * {clipped(' | '.join(item.keys))}"
    if len(bank) > _ITEMS_SHOWN:
        yield from ("", f"And {len(bank) - _ITEMS_SHOWN:,} more; --json prints them all.")
    if bank.skipped:
        yield from ("", "Skipped:")
        yield from (f"  {entry.where}: {entry.reason}." for entry in bank.skipped)
    if bank.warnings:
        yield from ("", "Warnings:")
        yield from (f"  {warning}" for warning in bank.warnings)
