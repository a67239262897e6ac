"""`simulee simulate`: the main job."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from actors.placement import Placement
from cluster.commands.bank_options import (
    BankArgument,
    ColumnOption,
    FormatOption,
    IgnoreMediaOption,
    KeysOption,
    bank_from,
)
from cluster.commands.evaluate import AgainstOption, HigherIsOption
from cluster.launching import AddressOption, DtypeOption, Launcher, resumable
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError
from simulee.items import KeyStyle
from simulee.students import defaults

if TYPE_CHECKING:
    from simulee.students.population import Population


def _option(metavar: str, text: str, default: object = None, **more: Any) -> Any:
    """An option that is None when not given, so that a clash with --population can be seen."""
    return typer.Option(
        metavar=metavar, help=text if default is None else f"{text}  [default: {default}]", **more
    )


def simulate(
    bank: BankArgument,
    out: Annotated[Path, _option("RUN", "The run's folder. Give it again to resume.")],
    upper: Annotated[
        str | None,
        _option("M", "The strong model: a hub name, a folder or an adapter.", defaults.UPPER),
    ] = None,
    lower: Annotated[str | None, _option("M", "The weak model.", defaults.LOWER)] = None,
    population: Annotated[
        Path | None, _option("FILE", "A saved population, in place of models and students.")
    ] = None,
    students: Annotated[int | None, _option("N", "N students, at ratios 1/N, 2/N, ..., 1.")] = None,
    ratios: Annotated[
        str | None,
        _option(
            "R,R,...",
            "A student for each: 0 is the weak model, 1 the strong.",
            ",".join(map(str, defaults.RATIOS)),
        ),
    ] = None,
    temperature: Annotated[float | None, _option("T", "0 is greedy.", 0)] = None,
    seed: Annotated[int | None, _option("S", "For sampled students.", 0)] = None,
    max_tokens: Annotated[
        int | None, _option("N", "The most working.", defaults.MAX_TOKENS)
    ] = None,
    working: Annotated[
        bool | None,
        typer.Option(
            "--working/--no-working", help="Work each item out first.  [default: working]"
        ),
    ] = None,
    limit: Annotated[int | None, _option("N", "Sit only the first N items, as a trial.")] = None,
    anchors: Annotated[
        Path | None, _option("FILE", "Real statistics of some items, to forecast the others'.")
    ] = None,
    by: Annotated[
        str | None, _option("COLUMN", "Link each of its values separately, or `none`.", "grade")
    ] = None,
    topic: Annotated[
        str | None, _option("COLUMN", "Test the link on unseen values of it.", "topic")
    ] = None,
    against: AgainstOption = None,
    higher_is: HigherIsOption = None,
    scorer: Annotated[
        str | None,
        _option("M", "What marks open answers, from `train scorer`.", "the strong model"),
    ] = None,
    second_look: Annotated[
        bool | None,
        typer.Option(
            "--second-look/--no-second-look",
            help="Work disputed keys out at length.  [default: whenever items are sat]",
        ),
    ] = None,
    keys: KeysOption = KeyStyle.AUTO,
    bank_format: FormatOption = None,
    columns: ColumnOption = None,
    ignore_media: IgnoreMediaOption = False,
    dtype: DtypeOption = Precision.AUTO,
    placement: Annotated[
        Placement, typer.Option(help="auto splits the bounds over two or more GPUs.")
    ] = Placement.AUTO,
    pairs: Annotated[int | None, _option("N", "The most pairs to load.", "as fit", min=1)] = None,
    address: AddressOption = None,
) -> None:
    """Have a simulated class sit a bank, and rank its items."""
    import psutil

    from cluster import display
    from simulee import simulation

    chosen = _population(
        population,
        upper=upper,
        lower=lower,
        students=students,
        ratios=None if ratios is None else _parse_ratios(ratios),
        temperature=temperature,
        seed=seed,
        max_tokens=max_tokens,
        working=working,
    )
    if not anchors and (by or topic or against or higher_is):
        raise SimuleeError("--by, --topic, --against and --higher-is describe --anchors. Add it.")
    link = anchors and simulation.Anchors(anchors, by, topic, against, higher_is)
    items = bank_from(bank, keys, bank_format, columns, ignore_media)
    display.show_problems(items)
    with resumable():
        run = simulation.simulate(
            *(items, chosen, out),
            anchors=link,
            scorer=scorer,
            second_look=second_look,
            limit=limit,
            dtype=dtype,
            launch=Launcher(address, placement, pairs).pool,
            began=psutil.Process().create_time(),
        )
    if (run.responses["status"] == "failed").all():
        raise SimuleeError(f"every item failed. The first: {run.items['error'][0]}.")
    display.show_run(run, out)


def _population(file: Path | None, **options: Any) -> "Population":
    from simulee.students.population import Population

    given = {name: value for name, value in options.items() if value is not None}
    if file is None:
        return Population(**given)
    if given:
        names = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        raise SimuleeError(f"--population already settles {names}. Give one or the other.")
    return Population.load(file)


def _parse_ratios(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise SimuleeError(f"--ratios takes numbers such as 0.2,0.6,1, not {text!r}.") from None
