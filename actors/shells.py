"""The actors. They import torch when they load, so that the driver never has to."""

import gc
import os
import pickle
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import psutil
import ray

from actors.placement import Seat
from simulee.collector import collector_paused
from simulee.engine.backend import Backend
from simulee.engine.hardware import Hardware, survey
from simulee.engine.requests import Checkpoint, Result
from simulee.engine.scheduler import Step
from simulee.models.bound import Located
from simulee.models.memory import free_bytes

if TYPE_CHECKING:
    import numpy as np

    from actors.exchange import RemoteRunner
    from simulee.engine.base import TreeEngine
    from simulee.engine.runner import ModelRunner

TURN_SECONDS = 0.5  # of work before a pair reports back. Each report costs the driver a millisecond


@dataclass(frozen=True)
class Parcel:
    """A bound on its way to a worker. An adapter in a folder travels with it."""

    located: Located
    adapter_files: dict[str, bytes]

    @classmethod
    def pack(cls, located: Located) -> "Parcel":
        folder = located.adapter.folder if located.adapter else None
        patterns = ("adapter_*", "*token*", "*.jinja", "vocab.json", "merges.txt")
        files = [f for pattern in patterns for f in folder.glob(pattern)] if folder else []
        return cls(located, {file.name: file.read_bytes() for file in files if file.is_file()})

    def unpack(self, folder: Path) -> Checkpoint:
        if not self.adapter_files:
            return self.located.fetch()
        # Named by its content, so that two bounds with one adapter are seen to be one model.
        folder /= self.located.adapter.revision if self.located.adapter else ""
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.adapter_files.items():
            (folder / name).write_bytes(content)
        return replace(replace(self.located, adapter=None).fetch(), adapter=folder)


@dataclass(frozen=True)
class Report:
    results: list[Result]
    room: int
    underway: float


@ray.remote(max_calls=1)  # or an idle worker would keep its hold on the GPU
def survey_worker(dtype: str) -> tuple[Hardware, int]:
    hardware = survey(dtype)
    return hardware, free_bytes(hardware)


def set_threads(cpus: float) -> int:
    """Ray counts hardware threads, but two on one core only get in each other's way."""
    import torch

    cores = cpus * (psutil.cpu_count(logical=False) or 1) / (psutil.cpu_count() or 1)
    torch.set_num_threads(max(1, round(cores)))
    return torch.get_num_threads()


def load_together(
    upper: Parcel, lower: Parcel, hardware: Hardware, backend: Backend
) -> "TreeEngine":
    with tempfile.TemporaryDirectory() as folder:
        return backend.load(upper.unpack(Path(folder)), lower.unpack(Path(folder)), hardware)


def import_engine() -> None:
    """A fifth faster than with the collector on, which then never scans those libraries again."""
    with collector_paused():
        import_module("simulee.engine.local")
        gc.freeze()


class _Shell:
    def __init__(self, seat: Seat, dtype: str) -> None:
        import_engine()
        self._threads = set_threads(seat.cpus)
        self._seat, self._hardware = seat, survey(dtype)

    def whereabouts(self) -> dict[str, Any]:
        context = ray.get_runtime_context()
        gpus = context.get_accelerator_ids()["GPU"]
        node = context.get_node_id()
        return {"node": node, "pid": os.getpid(), "gpus": gpus, "threads": self._threads}

    def _load_network(self, checkpoint: Checkpoint) -> int:
        """Returns its logits' width."""
        from simulee.engine.network import Network

        self._network = Network(checkpoint, self._hardware)
        return self._network.width

    def _runner(self, most: int = sys.maxsize) -> "ModelRunner":
        from simulee.engine.runner import ModelRunner, capacity_for

        capacity = capacity_for([self._network], self._seat.gpus)
        return ModelRunner(self._network, min(capacity, most))


@ray.remote
class LowerActor(_Shell):
    """The lower bound's runner, under `split`."""

    def load(self, lower: Parcel) -> int:
        with tempfile.TemporaryDirectory() as folder:
            return self._load_network(lower.unpack(Path(folder)))

    def make_cache(self, most: int) -> int:
        """Returns its capacity."""
        from actors.exchange import ServedRunner

        self._served = ServedRunner(runner := self._runner(most))
        return runner.capacity

    def link(self, meeting: str, seconds: float) -> None:
        self._served.link(meeting, seconds)

    def run(self, step: Step) -> "np.ndarray | None":
        return self._served.run(step)


@ray.remote
class EngineActor(_Shell):
    """The engine with its upper bound, and under `together` its lower bound too."""

    def load(self, upper: Parcel, lower: Parcel, lower_actor: Any, patience: float) -> Report:
        self._remote: RemoteRunner | None = None
        self._seconds = 0.0
        if lower_actor is None:
            self._engine = load_together(upper, lower, self._hardware, self._seat.backend)
        else:
            self._engine = self._load_split(upper, lower, lower_actor, patience)
        return Report([], self._engine.room, 0)

    def _load_split(
        self, upper: Parcel, lower: Parcel, lower_actor: Any, patience: float
    ) -> "TreeEngine":
        from actors.exchange import RemoteRunner
        from simulee.engine.bounds import Reader
        from simulee.engine.local import LocalEngine

        with tempfile.TemporaryDirectory() as folder:
            first, second = upper.unpack(Path(folder)), lower.unpack(Path(folder))
            here, there = self.whereabouts(), ray.get(lower_actor.whereabouts.remote())
            loading = lower_actor.load.remote(lower)
            readers = [Reader(first), Reader(second, lower=True)]
            self._load_network(first)
        # Caches come after both bounds' weights, which may be on one GPU.
        width, runner = ray.get(loading), self._runner()
        capacity = ray.get(lower_actor.make_cache.remote(runner.capacity))
        self._remote = RemoteRunner(lower_actor, capacity, width, self._hardware.device)
        if here["node"] == there["node"] and here["gpus"] != there["gpus"]:
            # In Ray's own folder, as the file must last as long as the link, and then go.
            session = ray._private.worker.global_worker.node.get_session_dir_path()
            self._remote.link(str(Path(session, f"link-{uuid4().hex}")), patience)
        return LocalEngine(readers, (runner, self._remote))

    def advance(self, requests: bytes) -> Report:
        began = time.perf_counter()
        for request in pickle.loads(requests):
            self._engine.submit(request)
        results = self._engine.collect()
        while self._engine.busy and time.perf_counter() - began < TURN_SECONDS:
            results += self._engine.collect()
        self._seconds += time.perf_counter() - began
        # A fast pair needs as many again as it has just finished, or it idles within a turn.
        return Report(results, self._engine.room + len(results), self._engine.underway)

    def seconds(self) -> dict[str, float]:
        return {"steps": self._seconds, "exchange": self._remote.seconds if self._remote else 0.0}
