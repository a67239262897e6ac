"""`simulee simulate`: the main job."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands.options import (
    AddressOption,
    AgainstOption,
    BankArgument,
    BankOptions,
    HigherIsOption,
    PoolOptions,
    PopulationOptions,
    ScorerOption,
    grouped,
    option,
)
from cluster.launching import Launcher, resumable
from simulee.errors import SimuleeError
from simulee.items import Bank

if TYPE_CHECKING:
    from simulee.analysis.anchors import Anchors
    from simulee.runs import Run
    from simulee.stores import Place


@dataclass(frozen=True)
class RunOptions:
    limit: Annotated[int | None, option("N", "Sit only the first N items, as a trial.")] = None
    anchors: Annotated[
        Path | None, option("FILE", "Real statistics of some items, to forecast the others'.")
    ] = None
    by: Annotated[
        str | None, option("COLUMN", "Link each of its values separately, or `none`.", "grade")
    ] = None
    topic: Annotated[
        str | None, option("COLUMN", "Test the link on unseen values of it.", "topic")
    ] = None
    against: AgainstOption = None
    higher_is: HigherIsOption = None
    scorer: ScorerOption = None
    second_look: Annotated[
        bool | None,
        typer.Option(
            "--second-look/--no-second-look",
            help="Work disputed keys out at length.  [default: whenever items are sat]",
        ),
    ] = None


@dataclass(frozen=True)
class SimulateOptions(PoolOptions, BankOptions, RunOptions, PopulationOptions):
    """Those of the command, and of a sweep's cell."""

    def anchors_in(self, file: Path) -> "Anchors":
        from simulee.analysis.anchors import Anchors

        return Anchors(file, self.by, self.topic, self.against, self.higher_is)

    def run(self, bank: Bank, out: "Place", launcher: Launcher, began: float | None) -> "Run":
        from simulee import simulation

        launcher.placement, launcher.pairs = self.placement, self.pairs
        launcher.backend = self.backend
        run = simulation.simulate(
            *(bank, self.chosen(), out),
            anchors=self.anchors and self.anchors_in(self.anchors),
            scorer=self.scorer,
            second_look=self.second_look,
            limit=self.limit,
            dtype=self.dtype,
            engine=self.engine,
            launch=launcher.pool,
            began=began,
        )
        simulation.check_some_answered(run)
        return run


@grouped
def simulate(
    bank: BankArgument,
    out: Annotated[str, option("RUN", "The run's folder, or a URI. Give it again to resume.")],
    given: SimulateOptions,
    address: AddressOption = None,
) -> None:
    """Have a simulated class sit a bank, and rank its items."""
    import psutil

    from cluster import display

    if not given.anchors and (given.by or given.topic or given.against or given.higher_is):
        raise SimuleeError("--by, --topic, --against and --higher-is describe --anchors. Add it.")
    display.show_problems(items := given.read(bank))
    with resumable():
        run = given.run(items, out, Launcher(address), psutil.Process().create_time())
    display.show_run(run, out)
