"""A bound's keys and values on a CPU: each tree's side by side, so attention copies nothing."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from simulee.engine.lineage import Lineage
from simulee.engine.network import Network, Output, Rows


class TreeCaches:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._states: dict[int, Tensor] = {}  # [layers, 2, heads, nodes, head width]

    def plant(self, tree: int, donor: int, nodes: list[int]) -> None:
        states = self._states[donor][:, :, :, nodes] if nodes else self._network.no_states
        self._states[tree] = states

    def drop(self, tree: int) -> None:
        self._states.pop(tree, None)

    def read(self, rows: Rows) -> Output:
        for tree, lineage in rows.lineages.items():
            size, old = len(lineage), self._states[tree]
            if size > old.shape[3]:
                wider = old.new_empty(*old.shape[:3], size + size // 4 + 16, old.shape[4])
                wider[:, :, :, : old.shape[3]] = old
                self._states[tree] = wider
        trees = [(self._states[t], rows.lineages[t], len(new)) for t, new in rows.parents.items()]
        tokens, positions, wanted = (
            torch.tensor(values, device=self._network.hardware.device)
            for values in (rows.tokens, rows.positions, rows.wanted)
        )
        return self._network.forward(tokens, positions, wanted, Batch(trees))


class Batch:
    """One step's new nodes, which are the last of each tree, laid end to end with no padding."""

    def __init__(self, trees: list[tuple[Tensor, Lineage, int]]) -> None:
        self._lineages = [lineage for _, lineage, _ in trees]
        self._rows = [rows for _, _, rows in trees]
        live = [states[:, :, None, :, : len(lineage)] for states, lineage, _ in trees]
        # Sliced once a step, not once a layer; each is [tree][layer].
        self._keys = [states[:, 0].unbind() for states in live]
        self._values = [states[:, 1].unbind() for states in live]
        self._new = [s[:, :, 0, :, -n:].unbind() for s, n in zip(live, self._rows, strict=True)]
        self._masks: dict[int | None, list[Tensor]] = {}

    def attend(
        self, layer: int, query: Tensor, state: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        for new, part in zip(self._new, state.split(self._rows, 2), strict=True):
            new[layer].copy_(part)
        # Heads that share keys become extra rows, so that those keys are read once.
        shared = query.shape[1] // state.shape[1]
        query = query.unflatten(1, (-1, shared)).transpose(2, 3).flatten(2, 3)
        if window not in self._masks:
            self._masks[window] = [
                query.new_tensor(_visible(*tree, window)).log_().repeat_interleave(shared, 0)
                for tree in zip(self._lineages, self._rows, strict=True)
            ]
        queries = query.split([rows * shared for rows in self._rows], 2)
        trees = zip(queries, self._keys, self._values, self._masks[window], strict=True)
        outputs = [
            F.scaled_dot_product_attention(part, keys[layer], values[layer], mask, scale=scale)
            for part, keys, values, mask in trees
        ]
        return torch.cat(outputs, 2).unflatten(2, (-1, shared)).transpose(1, 2).flatten(2, 3)


def _visible(lineage: Lineage, rows: int, window: int | None) -> np.ndarray:
    """Which nodes each of the newest attends to: [rows, nodes]."""
    visible = lineage.seen_by(range(len(lineage) - rows, len(lineage)))
    if window is not None and len(lineage) > window:
        positions = np.array(lineage.positions)
        visible &= positions[-rows:, None] - positions < window
    return visible
