"""Under `split`: the lower bound in an actor of its own, and its stand-in beside the engine."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import ray
import torch
from torch import Tensor

from simulee.engine.gpu.link import RECEIVER, SENDER, Link
from simulee.engine.runner import ModelRunner
from simulee.engine.scheduler import Step


class ServedRunner:
    """The lower actor's side."""

    def __init__(self, runner: ModelRunner) -> None:
        self._runner = runner
        self._link: Link | None = None

    def link(self, meeting: str, seconds: float) -> None:
        self._link = Link(meeting, SENDER, self._runner.network.hardware.device, seconds)

    def run(self, step: Step) -> np.ndarray | None:
        if self._link:
            self._link.settle()
        logits = self._runner.start(step)()
        if self._link and len(logits):
            self._link.send(logits)
            return None
        # Ray sends a NumPy array through shared memory, where it would pickle a tensor.
        return logits.cpu().numpy()


class RemoteRunner:
    """The engine's side. A step always goes by a call, so that any error comes back by it too."""

    def __init__(self, actor: Any, capacity: int, width: int, device: str) -> None:
        self._actor, self._width, self._device = actor, width, device
        self._link: Link | None = None
        self._patience: float | None = None
        self.capacity = capacity
        self.seconds = 0.0  # spent sending steps and waiting for logits

    def link(self, meeting: str, seconds: float) -> None:
        """From now on, logits go from device to device."""
        joining = self._actor.link.remote(meeting, seconds)
        self._link, self._patience = Link(meeting, RECEIVER, self._device, seconds), seconds
        ray.get(joining, timeout=seconds)

    def start(self, step: Step) -> Callable[[], Tensor]:
        began = time.perf_counter()
        # Made first: once logits are on their way, they must have somewhere to land.
        room = torch.empty(len(step.wanted) if self._link else 0, self._width, device=self._device)
        call = self._actor.run.remote(step)
        self.seconds += time.perf_counter() - began

        def wait() -> Tensor:
            began = time.perf_counter()
            sent = ray.get(call, timeout=self._patience)
            logits = self._link.receive(room) if self._link and sent is None else torch.tensor(sent)
            self.seconds += time.perf_counter() - began
            return logits

        return wait
