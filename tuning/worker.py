"""The training loop, as each of Ray Train's workers runs it."""

import json
import math
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import ray.train
import torch.distributed as dist
from ray.util.queue import Queue

from actors.shells import set_threads
from simulee.engine.hardware import survey
from simulee.errors import SimuleeError
from simulee.models.bound import Located
from tuning.recipe import Corpus, Recipe

if TYPE_CHECKING:
    from tuning.learner import Learner

ADAPTER, _PROGRESS = "adapter", "progress.json"
CHECKPOINT_SECONDS = 120
_WARM_UP = 0.05  # the share of the steps


@dataclass(frozen=True)
class Job:
    base: Located
    recipe: Recipe
    corpus: "ray.ObjectRef[Corpus]"  # by reference, or Ray Train would log and store it
    dtype: str
    cpus: float
    news: Queue  # of `Progress` as dictionaries, for the driver's bar


@dataclass
class Progress:
    steps: int
    step: int = 0
    loss: float | None = None
    held_out: list[float] = field(default_factory=list)  # before training, then after each epoch
    seconds: float = 0.0  # in training steps


def work(config: dict[str, Job]) -> None:
    from tuning.learner import Learner  # here, or Ray Train's controller would load it too
    from tuning.packing import batches

    job = config["job"]
    set_threads(job.cpus)
    corpus, settings = ray.get(job.corpus), job.recipe.settings
    learner = Learner(job.base.fetch(), job.recipe, survey(job.dtype))
    seeds = (f"{settings.seed} {epoch}" for epoch in range(settings.epochs))
    plan = [batch for seed in seeds for batch in batches(corpus.train, settings.batch_size, seed)]
    progress = Progress(len(plan))
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            progress = Progress(**json.loads(Path(folder, _PROGRESS).read_bytes()))
            learner.load_state(Path(folder))
    elif corpus.held_out:
        progress.held_out.append(learner.measure(corpus.held_out))
    saved = time.monotonic()
    for batch in plan[progress.step :]:
        began = time.monotonic()
        progress.loss = learner.learn(batch, settings.learning_rate * pace(progress))
        progress.step, progress.seconds = progress.step + 1, progress.seconds + _since(began)
        if not math.isfinite(progress.loss):
            raise SimuleeError(
                "the loss is no longer a number. Lower --learning-rate, with another --out."
            )
        epoch_ended = progress.step % (len(plan) // settings.epochs) == 0
        if corpus.held_out and epoch_ended:
            progress.held_out.append(learner.measure(corpus.held_out))
        if dist.get_rank() == 0:
            job.news.put(asdict(progress))  # plain, or the queue would import this module
        due = [epoch_ended or _since(saved) >= CHECKPOINT_SECONDS]
        dist.broadcast_object_list(due)  # all must save together, and their clocks differ
        if due[0] and progress.step < len(plan):
            _report(learner, progress)
            saved = time.monotonic()
    _report(learner, progress)


def pace(progress: Progress) -> float:
    """The share of the learning rate: up in a line, then down in one."""
    rise = max(1, round(_WARM_UP * progress.steps))
    left = progress.steps - progress.step
    return min((progress.step + 1) / rise, left / max(1, progress.steps - rise + 1))


def _report(learner: "Learner", progress: Progress) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        learner.save_state(folder)
        if progress.step == progress.steps:
            learner.save_adapter(folder / ADAPTER)
        if dist.get_rank() == 0:
            (folder / _PROGRESS).write_text(json.dumps(asdict(progress)))
        ray.train.report(asdict(progress), ray.train.Checkpoint.from_directory(folder))


def _since(moment: float) -> float:
    return time.monotonic() - moment
