"""The `simulee` command."""

import sys

import typer

from cluster.commands import train
from cluster.commands.analyse import analyse
from cluster.commands.audit import audit
from cluster.commands.calibrate import calibrate
from cluster.commands.check import check
from cluster.commands.evaluate import evaluate
from cluster.commands.examples import examples
from cluster.commands.serve import serve
from cluster.commands.simulate import simulate
from cluster.commands.sweep import sweep
from simulee.errors import SimuleeError

app = typer.Typer(
    help="Let simulated students of controlled ability sit a test before real ones do.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (check, simulate, analyse, evaluate, calibrate, sweep, serve, audit, examples):
    app.command()(command)
app.add_typer(train.app, name="train")


def main() -> None:
    try:
        app(prog_name="simulee")
    except SimuleeError as error:
        print(f"simulee: {error}", file=sys.stderr)
        sys.exit(2)
