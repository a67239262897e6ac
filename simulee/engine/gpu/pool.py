"""A bound's keys and values on a GPU: one pool of slots, which trees share and never copy."""

import numpy as np
import torch
from torch import Tensor

from simulee.engine.gpu.graphs import Graphs
from simulee.engine.gpu.kernel import TILE, tree_attention
from simulee.engine.gpu.plan import SCRATCH, Layout, Plan
from simulee.engine.network import Network, Output, Rows


class SlotPool:
    def __init__(self, network: Network, slots: int) -> None:
        layers, two, heads, _, width = network.no_states.shape
        self._network = network
        self._states = network.no_states.new_empty(layers, two, slots, heads, width)
        self._holders = np.zeros(slots, np.int32)  # how many trees have each slot
        self._holders[SCRATCH] = 1
        self._free = np.flatnonzero(self._holders == 0).tolist()
        self._slots: dict[int, np.ndarray] = {}  # by tree and node
        # An activated adapter's rows differ from step to step, which a graph cannot follow.
        self._graphs = None if network.is_activated else Graphs(self._forward, self._states.device)

    def plant(self, tree: int, donor: int, nodes: list[int]) -> None:
        self._slots[tree] = self._slots[donor][nodes] if nodes else np.empty(0, np.int64)
        self._holders[self._slots[tree]] += 1

    def drop(self, tree: int) -> None:
        if (slots := self._slots.pop(tree, None)) is not None:
            self._holders[slots] -= 1
            self._free += slots[self._holders[slots] == 0].tolist()

    def read(self, rows: Rows) -> Output:
        if len(rows.tokens) > len(self._free):
            raise torch.OutOfMemoryError("the cache is full")
        for tree, parents in rows.parents.items():
            taken = np.array(self._free[-len(parents) :])
            del self._free[-len(parents) :]
            self._holders[taken] = 1
            self._slots[tree] = np.concatenate([self._slots[tree], taken])
        plan = Plan.of(rows, self._slots, TILE // self._network.heads_sharing)
        if self._graphs and (output := self._graphs.replay(plan)):
            return output
        layout = Layout(len(rows.tokens), len(rows.wanted), len(plan.tiles))
        return self._forward(torch.from_numpy(layout.pack(plan)).to(self._states.device), layout)

    def _forward(self, packed: Tensor, layout: Layout) -> Output:
        rows, wanted, tiles, nodes = layout.unpack(packed)
        tokens, positions, slots, _ = rows.T.long().contiguous()
        batch = _Batch(self._states, slots, (rows, tiles, nodes))
        return self._network.forward(tokens, positions, wanted.long(), batch)


class _Batch:
    def __init__(self, states: Tensor, slots: Tensor, tables: tuple[Tensor, ...]) -> None:
        self._states, self._slots, self._tables = states, slots, tables

    def attend(
        self, layer: int, query: Tensor, state: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        keys, values = self._states[layer].index_copy_(1, self._slots, state.transpose(1, 2))
        return tree_attention(query[0].transpose(0, 1), keys, values, self._tables, scale, window)
