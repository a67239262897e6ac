"""Runs one bound's side of a step. This is the seam between the two placements."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from simulee.engine.cache import TreeCaches
from simulee.engine.lineage import Lineage
from simulee.engine.network import Network, Output, Rows
from simulee.engine.scheduler import Step
from simulee.errors import SimuleeError

CPU_CACHE_BYTES = 2**30


class Runner(Protocol):
    capacity: int  # how many tokens its cache holds

    def start(self, step: Step) -> Callable[[], Tensor]:
        """Begin a step. Call what comes back for its logits: [wanted rows, tokens]."""


class Cache(Protocol):
    def plant(self, tree: int, donor: int, nodes: list[int]) -> None:
        """Start a tree as one of the donor's paths."""

    def drop(self, tree: int) -> None: ...

    def read(self, rows: Rows) -> Output:
        """The forward pass, which stores the rows' keys and values."""


def capacity_for(networks: Sequence[Network], share: float = 1.0) -> int:
    """The tokens that each can hold. On a GPU, they take this share of what is free now."""
    if networks[0].hardware.device != "cuda":
        return CPU_CACHE_BYTES // max(network.token_bytes for network in networks)
    torch.cuda.empty_cache()
    budget = share * 0.6 * torch.cuda.mem_get_info()[0]  # the rest: slack, activations and logits
    return int(budget / sum(network.token_bytes for network in networks))


class ModelRunner:
    """A network and a bound's cache, in this process."""

    def __init__(self, network: Network, capacity: int) -> None:
        self.network, self.capacity = network, capacity
        self._lineages: dict[int, Lineage] = {}
        self._device = torch.get_device_module(network.hardware.device)
        self._stream = self._device.Stream()  # its own, so that two bounds overlap on one GPU
        self._cache: Cache = TreeCaches(network)
        if network.hardware.pooled:
            from simulee.engine.gpu.pool import SlotPool

            self._cache = SlotPool(network, capacity + capacity // 8)
        self._device.synchronize()

    @torch.inference_mode()
    def start(self, step: Step) -> Callable[[], Tensor]:
        with self._device.stream(self._stream):
            logits = self._run(step)

        def wait() -> Tensor:
            with self._device.stream(self._stream):
                if not logits.sum().isfinite():
                    raise SimuleeError(
                        f"{self.network.name} gave logits that are not numbers. Check its weights."
                    )
            return logits

        return wait

    def states(self, rows: list[int]) -> list[bytes]:
        """The middle layer's output for rows of the latest logits."""
        hidden = self._hidden[rows].float()
        return [row.tobytes() for row in F.rms_norm(hidden, hidden.shape[1:]).half().cpu().numpy()]

    def _run(self, step: Step) -> Tensor:
        network, lineages = self.network, self._lineages
        for tree in [*lineages] if step.afresh else step.dropped:
            lineages.pop(tree, None)
            self._cache.drop(tree)
        for tree, donor, nodes in step.planted:
            lineages[tree] = lineages[donor].path(nodes) if nodes else Lineage([])
            self._cache.plant(tree, donor, nodes)
        if not step.tokens:
            return torch.empty(0, network.width, device=network.hardware.device)
        opener = network.markers.open if network.markers else None
        positions, modes, opens = [], [], (token == opener for token in step.tokens)
        for tree, parents in step.parents.items():
            lineages[tree].grow(parents, list(islice(opens, len(parents))))
            positions += lineages[tree].positions[-len(parents) :]
            modes += lineages[tree].student_mode[-len(parents) :]
        grown = {tree: lineages[tree] for tree in step.parents}
        students = network.activate(modes, step.wanted)
        logits, self._hidden = self._cache.read(
            Rows(step.tokens, positions, step.wanted or [0], step.parents, grown)
        )
        return network.cleaned(logits[: len(step.wanted)], students)
