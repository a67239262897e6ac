"""Ray for as long as a stage of a command needs it, and a pool on it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from actors.placement import Placement
from cluster import runtime
from cluster.terminal import say
from simulee.engine.hardware import Hardware, Precision

if TYPE_CHECKING:
    from simulee.engine.requests import Engine
    from simulee.models.bound import Located

AddressOption = Annotated[
    str | None,
    typer.Option(
        metavar="A", envvar="RAY_ADDRESS", help="A Ray cluster to join.  [default: a private Ray]"
    ),
]
DtypeOption = Annotated[Precision, typer.Option(help="auto chooses by the hardware.")]


@dataclass(frozen=True)
class Launcher:
    address: str | None
    placement: Placement = Placement.AUTO
    pairs: int | None = None

    @property
    def _cluster(self) -> str | None:
        return self.address if self.address != "local" else None

    @contextmanager
    def ray(self) -> Iterator[bool]:
        """Yields whether it is an embedded one."""
        with runtime.joined(self._cluster) if self._cluster else runtime.embedded():
            yield not self._cluster

    @contextmanager
    def pool(
        self, upper: "Located", lower: "Located", dtype: str
    ) -> Iterator[tuple["Engine", Hardware]]:
        names = " over ".join(dict.fromkeys([upper.bound.model, lower.bound.model]))
        say(f"Loading {names}{f' on the cluster at {self._cluster}' if self._cluster else ''}...")
        with self.ray() as embedded:
            from actors.launch import open_pool

            with open_pool(upper, lower, dtype, self.placement, self.pairs, embedded) as opened:
                pairs, hardware = opened[0].pairs, opened[1]
                how = "split" if len(pairs[0].seats) > 1 else "together"
                count = f"{len(pairs)} {'pair' if len(pairs) == 1 else 'pairs'}"
                say(f"Running on {count}, {how}, on {hardware.device} in {hardware.dtype}.")
                yield opened

    @contextmanager
    def model(self, model: "Located", dtype: str) -> Iterator["Engine"]:
        """One model as both bounds, which is loaded once."""
        with Launcher(self.address, Placement.TOGETHER).pool(model, model, dtype) as (engine, _):
            yield engine


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Finished work is saved: run the same command to resume.")
        sys.exit(130)
