"""Attention over trees of tokens, plugged into transformers' own model code."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface

from simulee.errors import SimuleeError

ATTENTION = "simulee_tree"
_REFUSED = {"softcap": "attention soft-capping", "s_aux": "attention with sinks"}


class TreeCache:
    """The keys and values of one tree's nodes, side by side, so attention copies nothing."""

    def __init__(self, states: Tensor, student_mode: list[bool]) -> None:
        """Start as a single path. states: [layers, 2, heads, nodes, head width]."""
        self.states = states
        self.student_mode = student_mode  # whether each node is [hal] or follows it
        self.positions = list(range(states.shape[3]))
        # Bit j of a node's lineage is set if node j is the node itself or an ancestor.
        self._lineages = [(2 << position) - 1 for position in self.positions]

    def path(self, nodes: list[int]) -> "TreeCache":
        """A new tree that starts as a copy of one of this tree's paths."""
        return TreeCache(self.states[:, :, :, nodes], [self.student_mode[n] for n in nodes])

    def grow(self, parents: list[int], are_hal: list[bool]) -> None:
        for parent, is_hal in zip(parents, are_hal, strict=True):
            self.student_mode.append(is_hal or (parent >= 0 and self.student_mode[parent]))
            ancestors = self._lineages[parent] if parent >= 0 else 0
            self._lineages.append(ancestors | 1 << len(self._lineages))
            self.positions.append(ancestors.bit_count())
        size, old = len(self.positions), self.states
        if size > old.shape[3]:
            self.states = old.new_empty(*old.shape[:3], size + size // 4 + 16, old.shape[4])
            self.states[:, :, :, : old.shape[3]] = old

    def visible(self, rows: int, window: int | None) -> np.ndarray:
        """Which nodes each of the newest nodes attends to: [rows, nodes]."""
        size = len(self.positions)
        packed = b"".join(bits.to_bytes(-(-size // 8), "little") for bits in self._lineages[-rows:])
        octets = np.frombuffer(packed, np.uint8).reshape(rows, -1)
        visible = np.unpackbits(octets, axis=1, count=size, bitorder="little").view(bool)
        if window is not None and size > window:
            positions = np.array(self.positions)
            visible &= positions[-rows:, None] - positions < window
        return visible


class Batch:
    """One step's new nodes: the last `rows[i]` of each cache, laid end to end with no padding."""

    def __init__(self, caches: list[TreeCache], rows: list[int]) -> None:
        self._caches, self._rows = caches, rows
        live = [cache.states[:, :, None, :, : len(cache.positions)] for cache in caches]
        # Sliced once a step, not once a layer; each is [tree][layer].
        self._keys = [states[:, 0].unbind() for states in live]
        self._values = [states[:, 1].unbind() for states in live]
        self._new = [s[:, :, 0, :, -n:].unbind() for s, n in zip(live, rows, strict=True)]
        self._masks: dict[int | None, list[Tensor]] = {}

    @property
    def student_mode(self) -> list[bool]:
        trees = zip(self._caches, self._rows, strict=True)
        return [mode for cache, rows in trees for mode in cache.student_mode[-rows:]]

    def attend(
        self, layer: int, query: Tensor, state: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """query: [1, heads, tokens, width]; state: [2, key heads, tokens, width]."""
        for new, part in zip(self._new, state.split(self._rows, 2), strict=True):
            new[layer].copy_(part)
        # Heads that share keys become extra rows, so that those keys are read once.
        shared = query.shape[1] // state.shape[1]
        query = query.unflatten(1, (-1, shared)).transpose(2, 3).flatten(2, 3)
        if window not in self._masks:
            self._masks[window] = self._make_masks(query, shared, window)
        queries = query.split([rows * shared for rows in self._rows], 2)
        trees = zip(queries, self._keys, self._values, self._masks[window], strict=True)
        outputs = [
            F.scaled_dot_product_attention(part, keys[layer], values[layer], mask, scale=scale)
            for part, keys, values, mask in trees
        ]
        return torch.cat(outputs, 2).unflatten(2, (-1, shared)).transpose(1, 2).flatten(2, 3)

    def _make_masks(self, query: Tensor, shared: int, window: int | None) -> list[Tensor]:
        return [
            query.new_tensor(cache.visible(rows, window)).log_().repeat_interleave(shared, 0)
            for cache, rows in zip(self._caches, self._rows, strict=True)
        ]


@dataclass
class Survey:
    """Stands in for a batch once, to learn what each layer stores."""

    shapes: dict[int, tuple[int, int]]

    def attend(self, layer: int, query: Tensor, state: Tensor, *_: object) -> Tensor:
        self.shapes[layer] = (state.shape[1], state.shape[3])
        return query.transpose(1, 2)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_batch: Batch | Survey,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    for option, name in _REFUSED.items():
        if options.get(option) is not None:
            raise SimuleeError(f"{name} is not supported")
    if key.shape != value.shape:
        raise SimuleeError("latent attention is not supported")
    layer: Any = module.layer_idx
    return tree_batch.attend(layer, query, torch.cat((key, value)), scaling, sliding_window), None


AttentionInterface.register(ATTENTION, _attention)
