"""`simulee audit`: what tuning cost a model."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from cluster.commands.options import DtypeOption
from simulee.engine.hardware import Precision
from simulee.errors import SimuleeError


def audit(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Adapters or models.")],
    base: Annotated[
        str | None, typer.Option(metavar="MODEL", help="[default: the adapter's own base]")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            "--tasks",
            "--task",
            metavar="T,T,...",
            help="Harness tasks by name, its YAML files, or banks.  [default: the paper's]",
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Questions from each task.")] = None,
    dtype: DtypeOption = Precision.AUTO,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Benchmark a tuned model beside its base, and print each loss with a paired interval."""
    from cluster.display import show_losses
    from simulee.models.bound import Bound
    from tuning import audit as auditing

    tuned = [Bound(model).locate() for model in models]
    if not (base or tuned[0].adapter):
        raise SimuleeError(f"{models[0]} does not name its base. Give it with --base.")
    if not base and len({model.model.name for model in tuned if model.adapter}) > 1:
        raise SimuleeError("these adapters have different bases. Audit each base's separately.")
    names = [name for given in tasks or auditing.PAPER for name in given.split(",") if name]
    original = Bound(base or tuned[0].model.name).locate()
    losses = auditing.audit(tuned, original, names, limit, dtype)
    if as_json:
        print(json.dumps({"format_version": 1, "losses": list(map(asdict, losses))}, indent=2))
    else:
        show_losses(losses)
