"""`simulee calibrate`: the ratios that give the accuracies asked for."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands.options import (
    AddressOption,
    BankArgument,
    BankOptions,
    ModelOptions,
    PoolOptions,
    ScorerOption,
    grouped,
    option,
)
from cluster.launching import Keeper, resumable
from cluster.terminal import printable, say
from simulee.errors import SimuleeError
from simulee.students.methods import Method

if TYPE_CHECKING:
    from tuning.calibration.targets import Targets


@dataclass(frozen=True)
class TargetOptions:
    targets: Annotated[str | None, option("A,A,...", "An accuracy for each student.")] = None
    scores: Annotated[Path | None, option("FILE", "A real class's scores, in their place.")] = None
    groups: Annotated[
        int | None,
        option("N", "Match N ability groups.", "every student", "--groups", "--students", min=1),
    ] = None
    out_of: Annotated[float | None, option("N", "The highest possible score.", 1, min=1)] = None

    def read(self) -> "Targets":
        from tuning.calibration import targets

        if self.targets is not None and not self.scores:
            if self.groups or self.out_of:
                raise SimuleeError("--groups and --out-of describe --scores. Leave them out.")
            return targets.listed(self.targets)
        if self.targets is not None or not self.scores:
            raise SimuleeError("give either --targets, such as 0.4,0.6,0.8, or --scores FILE.")
        scores = targets.read_scores(self.scores, self.out_of)
        shares = scores.shares.values()
        say(
            f"Read {len(shares):,} scores from the column {scores.column}: {min(shares):.0%} to "
            f"{max(shares):.0%}. Rows left out, as absent or as summaries: {scores.left_out:,}."
        )
        return targets.of_class(scores.shares, self.groups)


@grouped
def calibrate(
    bank: BankArgument,
    out: Annotated[str, option("FILE", "The population to write. Give it again to resume.")],
    asked: TargetOptions,
    models: ModelOptions,
    reading: BankOptions,
    pool: PoolOptions,
    grid: Annotated[
        int | None, option("K", "The paper's search: only 1/K, 2/K, ..., 1.", min=1, max=1000)
    ] = None,
    nearest: Annotated[
        bool, typer.Option("--nearest", help="Give an unreachable target the closest ratio.")
    ] = False,
    scorer: ScorerOption = None,
    address: AddressOption = None,
) -> None:
    """Find the ratios that give the accuracies asked for, and save them as a population."""
    from cluster import display
    from simulee.simulation import as_bank
    from simulee.students.population import as_bound
    from tuning.calibration import search
    from tuning.calibration.rounds import Rounds, SearchFolder

    targets, population = asked.read(), models.chosen()
    if population.method not in (Method.PS2, Method.NOISE):
        raise SimuleeError(f"a {population.method} class has no ratio to search. Use another.")
    display.show_problems(items := as_bank(reading.read(bank)))
    _check_replaceable(out)
    marker = as_bound(scorer) if scorer else None
    for bound in filter(None, [population.upper, population.lower, marker]):
        bound.locate()  # a mistyped name is found before anything is written
    place = f"{out.removesuffix('.json')}-search"
    with (
        resumable(),
        SearchFolder.open(place) as folder,
        Keeper(address, pool.placement, pool.pairs, pool.backend) as keeper,
    ):
        rounds = Rounds(folder, items, population, keeper.pool, marker, pool.dtype)
        outcome = search.search(rounds, targets, grid, keeper.ray)
    picture = f"{place}/{search.PICTURE}"
    try:
        if not nearest:
            search.check_hit(outcome, grid)
    except SimuleeError as error:
        raise SimuleeError(f"{error} The curve is in {picture}.") from None
    outcome.population.save(out)
    display.show_calibration(outcome, len(items))
    print(printable(f"Saved in {out}, for --population. The curve is in {picture}."))


def _check_replaceable(out: str) -> None:
    from simulee.stores import Stored
    from simulee.students.population import Population

    if not out.endswith(".json"):
        raise SimuleeError("--out names the population's file. End it with .json.")
    with suppress(SimuleeError):
        if Population.load(out).calibration:
            return
    if Stored.at(out).files():
        raise SimuleeError(f"{out} exists, and no calibration wrote it. Choose another --out.")
