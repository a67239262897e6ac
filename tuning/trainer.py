"""The one trainer: examples in, a PEFT folder out, by way of Ray Train."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
import torch.distributed as dist
from ray.train import CheckpointConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.v2.api.config import FailureConfig
from ray.util.queue import Queue

from actors.nodes import PLACING_SECONDS, most_gpus, worker_hardware
from actors.placement import training_seat
from simulee.errors import SimuleeError, gist
from simulee.models.bound import Located
from simulee.models.memory import check_training_fit
from simulee.progress import progress_bar
from simulee.stores import Stored
from tuning.recipe import Corpus, Recipe
from tuning.worker import ADAPTER, Job, Progress, work


def fit(
    corpus: Corpus, base: Located, recipe: Recipe, storage: Path, dtype: str, embedded: bool
) -> tuple[dict[str, bytes], Progress, dict[str, str]]:
    """Train, or go on from the checkpoint in `storage`. Returns the adapter's files."""
    stored = Stored.at(storage.parent)  # workers write to an object store themselves
    workers, zero = recipe.settings.workers, recipe.settings.zero
    nodes, hardware, free = worker_hardware(dtype, embedded)
    if hardware.device == "cuda":
        seat = training_seat(nodes, workers, 0 if embedded else most_gpus())
    else:
        seat = training_seat([node | {"GPU": 0} for node in nodes], workers)
    alone = all(node["NodeManagerAddress"].startswith("127.") for node in ray.nodes())
    sharers = workers if embedded and not seat.gpus else 1
    check_training_fit(base, hardware, free * (workers if zero == 3 else 1) // sharers)
    with _watched() as news, tempfile.TemporaryDirectory() as meeting:
        job = Job(base, recipe, ray.put(corpus), hardware.dtype, seat.cpus, news)
        trainer = _Trainer(
            work,
            train_loop_config={"job": job},
            torch_config=_OneMachine(folder=meeting) if alone else TorchConfig(),
            scaling_config=ScalingConfig(
                num_workers=workers, use_gpu=bool(seat.gpus), resources_per_worker=seat.bundle
            ),
            run_config=RunConfig(
                name=storage.name,
                storage_path=stored.path,
                storage_filesystem=stored.filesystem,
                # A try lasts a minute. Ray itself would wait for a place for ever.
                failure_config=FailureConfig(controller_failure_limit=PLACING_SECONDS // 60),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
            ),
        )
        try:
            result = trainer.fit()
        except TrainingFailedError as error:
            raise _explained(error) from None
    assert result.checkpoint is not None and result.metrics is not None
    machine = {"device": hardware.device, "dtype": hardware.dtype}
    with result.checkpoint.as_directory() as saved:
        adapter = {file.name: file.read_bytes() for file in Path(saved, ADAPTER).iterdir()}
    return adapter, Progress(**result.metrics), machine


@contextmanager
def _watched() -> Iterator[Queue]:
    """A queue whose `Progress` is shown as a bar."""

    def watch() -> None:
        with ExitStack() as stack:
            bar = None
            for progress in (Progress(**fields) for fields in iter(news.get, None)):
                if bar is None:
                    bar = stack.enter_context(
                        progress_bar(progress.steps, progress.step - 1, "steps")
                    )
                held = "".join(f", held out {loss:.3f}" for loss in progress.held_out[-1:])
                bar.set_postfix_str(f"loss {progress.loss:.3f}{held}", refresh=False)
                bar.update(progress.step - bar.n)

    news = Queue(actor_options={"num_cpus": 0})
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield news
    finally:
        news.put(None)
        watcher.join()
        news.shutdown()


def _explained(error: TrainingFailedError) -> SimuleeError:
    failures = getattr(error, "worker_failures", {}).values()
    causes = [*failures, getattr(error, "controller_failure", error)]
    if mistake := next((cause for cause in causes if isinstance(cause, SimuleeError)), None):
        return SimuleeError(str(mistake))
    reason = gist(f"{type(causes[0]).__name__}: {causes[0]}")
    return SimuleeError(
        f"training stopped ({reason}). The same command goes on from the last checkpoint. If it "
        "never started, stop other jobs. If memory is short, choose another --out, and lower "
        "--max-length or use --zero 3 on more workers."
    )


class _Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray's own would end the command as a success."""


@dataclass
class _OneMachine(TorchConfig):
    """Workers meet through a file. Torch's usual store listens on every interface, unguarded."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _MeetAtFile


class _MeetAtFile(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_join, Path(tempfile.mkdtemp(dir=backend_config.folder), "store"))


def _join(file: Path) -> None:
    context, device = ray.train.get_context(), get_device()
    rank, size = context.get_world_rank(), context.get_world_size()
    loopback = "lo" if Path("/sys/class/net/lo").exists() else "lo0"
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size))
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    backend = torch.distributed.get_default_backend_for_device(device)
    dist.init_process_group(backend, init_method=file.as_uri(), rank=rank, world_size=size)
