"""`simulee sweep`: a grid of simulations."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cluster.commands.options import AddressOption, option
from cluster.launching import Keeper, resumable
from cluster.terminal import printable
from simulee.errors import SimuleeError


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="YAML: banks, options and grid.")],
    out: Annotated[
        str | None, option("DIR", "The folder for every run, or a URI. Give it again to resume.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the cells, and run none.")
    ] = False,
    address: AddressOption = None,
) -> None:
    """Simulate every cell of a grid, and tabulate the results."""
    from cluster.display import show_sweep
    from cluster.sweeping import sweep as sweeping
    from cluster.sweeping.grid import read_cells
    from simulee.stores import fetched

    jobs = sweeping.jobs_of(read_cells(file))
    if dry_run:
        show_sweep(sweeping.preview(jobs, sweeping.SweepFolder(fetched(out)) if out else None))
        return
    if not out:
        raise SimuleeError("give --out, the folder for the runs, or else --dry-run.")
    with resumable(), sweeping.SweepFolder.open(out) as folder, Keeper(address) as keeper:
        table = sweeping.sweep(jobs, folder, keeper)
    show_sweep(table)
    print(printable(f"Saved in {out}. {sweeping.RESULTS} has every figure."))
    if sweeping.FAILED in table["status"]:
        sys.exit(1)
