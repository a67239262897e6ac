"""Runs one bound's side of a step. This is the seam between the two placements."""

from collections.abc import Callable
from itertools import islice
from typing import Protocol

import torch
from torch import Tensor

from simulee.engine.attention import Batch, TreeCache
from simulee.engine.network import Network
from simulee.engine.scheduler import Step

CPU_CACHE_BYTES = 2**30


class Runner(Protocol):
    capacity: int  # how many tokens its cache holds

    def start(self, step: Step) -> Callable[[], Tensor]:
        """Begin a step. Call what comes back for its logits: [wanted rows, tokens]."""


class ModelRunner:
    """A network and a bound's cache, in this process."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._caches: dict[int, TreeCache] = {}
        self.size_cache(1.0)

    def size_cache(self, share: float) -> None:
        """Set the capacity. On a GPU it takes this share of the memory that is free now."""
        budget: float = CPU_CACHE_BYTES
        if self.network.hardware.device == "cuda":
            budget = share * 0.6 * torch.cuda.mem_get_info()[0]  # the rest: slack and activations
        layers, two, heads, _, width = (empty := self.network.no_states).shape
        self.capacity = int(budget / (layers * two * heads * width * empty.itemsize))

    def start(self, step: Step) -> Callable[[], Tensor]:
        logits = self.run(step)
        return lambda: logits

    @torch.inference_mode()
    def run(self, step: Step) -> Tensor:
        network = self.network
        for tree in step.dropped:
            self._caches.pop(tree, None)
        for tree, donor, nodes in step.planted:
            path = self._caches[donor].path(nodes) if nodes else TreeCache(network.no_states, [])
            self._caches[tree] = path
        if not step.tokens:
            return torch.empty(0, network.width, device=network.hardware.device)
        opener = network.markers.open if network.markers else None
        positions, opens = [], (token == opener for token in step.tokens)
        for tree, parents in step.parents.items():
            self._caches[tree].grow(parents, list(islice(opens, len(parents))))
            positions += self._caches[tree].positions[-len(parents) :]
        rows = [len(parents) for parents in step.parents.values()]
        batch = Batch([self._caches[tree] for tree in step.parents], rows)
        return network.logits(step.tokens, positions, step.wanted, batch)
