"""Ray for as long as a stage of a command needs it, and a pool on it."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from actors.placement import Placement
from cluster import runtime
from cluster.terminal import say
from simulee.engine.backend import TORCH, Backend
from simulee.engine.hardware import Hardware
from simulee.errors import SimuleeError

if TYPE_CHECKING:
    from simulee.engine.requests import Engine
    from simulee.models.bound import Located


@dataclass
class Launcher:
    address: str | None
    placement: Placement = Placement.AUTO
    pairs: int | None = None
    backend: Backend = TORCH

    @property
    def cluster(self) -> str | None:
        return self.address if self.address != "local" else None

    @contextmanager
    def ray(self) -> Iterator[bool]:
        """Yields whether it is an embedded one."""
        with runtime.joined(self.cluster) if self.cluster else runtime.embedded():
            yield not self.cluster

    def pool(
        self, upper: "Located", lower: "Located", dtype: str
    ) -> AbstractContextManager[tuple["Engine", Hardware]]:
        return self._pool_of(upper, lower, dtype, self.placement)

    @contextmanager
    def _pool_of(
        self, upper: "Located", lower: "Located", dtype: str, placement: Placement
    ) -> Iterator[tuple["Engine", Hardware]]:
        self.announce(upper, lower)
        with self.ray() as embedded:
            from actors.launch import open_pool

            how = placement, self.pairs, embedded, self.backend
            with open_pool(upper, lower, dtype, *how) as opened:
                pairs, hardware = opened[0].pairs, opened[1]
                placed = "split" if len(pairs[0].seats) > 1 else "together"
                placed += " in vLLM" * self.backend.is_vllm
                count = f"{len(pairs)} {'pair' if len(pairs) == 1 else 'pairs'}"
                say(f"Running on {count}, {placed}, on {hardware.device} in {hardware.dtype}.")
                yield opened

    def announce(self, upper: "Located", lower: "Located") -> None:
        from simulee.models.bound import check_runnable

        if self.backend.is_vllm and self.placement is Placement.SPLIT:
            raise SimuleeError("vLLM holds both bounds together. For split, use --engine torch.")
        check_runnable(upper, lower, self.backend)
        names = " over ".join(dict.fromkeys([upper.bound.model, lower.bound.model]))
        say(f"Loading {names}{f' on the cluster at {self.cluster}' if self.cluster else ''}...")

    @contextmanager
    def model(self, model: "Located", dtype: str) -> Iterator["Engine"]:
        """One model as both bounds, which is loaded once."""
        with self._pool_of(model, model, dtype, Placement.TOGETHER) as (engine, _):
            yield engine


class Keeper(Launcher):
    """For a job of many runs. It keeps Ray, once started, and the latest pool for the next run."""

    def __enter__(self) -> "Keeper":
        self._ray, self._pool = ExitStack(), ExitStack()
        self._embedded: bool | None = None
        self._loaded: tuple[object, tuple[Engine, Hardware], set[str]] | None = None
        self._refused: dict[object, SimuleeError] = {}
        return self

    def __exit__(self, *_: object) -> None:
        with self._ray:
            self._unload()

    @contextmanager
    def ray(self) -> Iterator[bool]:
        if self._embedded is None:
            self._embedded = self._ray.enter_context(super().ray())
        yield self._embedded

    @contextmanager
    def pool(
        self, upper: "Located", lower: "Located", dtype: str
    ) -> Iterator[tuple["Engine", Hardware]]:
        key = upper.identity, lower.identity, self.placement, self.pairs, self.backend
        if not (self._loaded and self._loaded[0] == key and dtype in self._loaded[2]):
            self._unload()
            if key in self._refused:  # finding that out again could take minutes
                raise self._refused[key]
            try:
                opened = self._pool.enter_context(super().pool(upper, lower, dtype))
            except SimuleeError as error:
                self._refused[key] = error
                raise
            self._loaded = key, opened, {dtype, opened[1].dtype}
        try:
            yield self._loaded[1]
        except BaseException:
            self._unload()  # it may still hold this run's requests
            raise

    def _unload(self) -> None:
        self._loaded = None
        self._pool.close()


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Finished work is saved: run the same command to resume.")
        sys.exit(130)
