"""The actors. They import torch when they load, so that the driver never has to."""

import gc
import os
import pickle
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
import ray

from actors.placement import Seat
from simulee.collector import collector_paused
from simulee.engine.hardware import Hardware, survey
from simulee.engine.requests import Checkpoint, Result
from simulee.engine.scheduler import Step
from simulee.models.bound import Located
from simulee.models.memory import free_bytes

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from simulee.engine.local import LocalEngine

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


def load_together(upper: Parcel, lower: Parcel, hardware: Hardware) -> "LocalEngine":
    from simulee.engine.local import LocalEngine

    with tempfile.TemporaryDirectory() as folder:
        return LocalEngine.load(upper.unpack(Path(folder)), lower.unpack(Path(folder)), hardware)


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


@ray.remote
class LowerActor(_Shell):
    """The lower bound's runner, under `split`."""

    def load(self, lower: Parcel) -> int:
        from simulee.engine.network import Network
        from simulee.engine.runner import ModelRunner

        with tempfile.TemporaryDirectory() as folder:
            self._runner = ModelRunner(Network(lower.unpack(Path(folder)), self._hardware))
        self._runner.size_cache(self._seat.gpus)
        return self._runner.capacity

    def run(self, step: Step) -> "np.ndarray":
        # Ray sends a NumPy array through shared memory, where it would pickle a tensor.
        return self._runner.run(step).cpu().numpy()


class RemoteRunner:
    """Stands in for a runner that lives in a `LowerActor`."""

    def __init__(self, actor: Any, capacity: int) -> None:
        self._actor = actor
        self.capacity = capacity
        self.seconds = 0.0  # spent sending steps and waiting for logits

    def start(self, step: Step) -> Callable[[], "Tensor"]:
        import torch

        began = time.perf_counter()
        logits = self._actor.run.remote(step)
        self.seconds += time.perf_counter() - began

        def wait() -> "Tensor":
            began = time.perf_counter()
            received = torch.tensor(ray.get(logits))
            self.seconds += time.perf_counter() - began
            return received

        return wait


@ray.remote
class EngineActor(_Shell):
    """The engine with its upper bound, and under `together` its lower bound too."""

    def load(self, upper: Parcel, lower: Parcel, lower_actor: Any) -> Report:
        from simulee.engine.bounds import Reader
        from simulee.engine.local import LocalEngine
        from simulee.engine.network import Network
        from simulee.engine.runner import ModelRunner

        self._remote, self._seconds = None, 0.0
        if lower_actor is None:
            self._engine = load_together(upper, lower, self._hardware)
        else:
            with tempfile.TemporaryDirectory() as folder:
                first, second = upper.unpack(Path(folder)), lower.unpack(Path(folder))
                capacity = lower_actor.load.remote(lower)
                readers = [Reader(first), Reader(second, lower=True)]
                runner = ModelRunner(Network(first, self._hardware))
                self._remote = RemoteRunner(lower_actor, ray.get(capacity))
                runner.size_cache(self._seat.gpus)
                self._engine = LocalEngine(readers, (runner, self._remote), self._hardware.device)
        return Report([], self._engine.room, 0)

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
