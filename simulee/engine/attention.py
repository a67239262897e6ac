"""Attention over trees of tokens, plugged into transformers' own model code."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from simulee.errors import SimuleeError

ATTENTION = "simulee_tree"
_REFUSED = {"softcap": "attention soft-capping", "s_aux": "attention with sinks"}


class Batch(Protocol):
    """One step's new nodes, and the cache that they join."""

    def attend(
        self, layer: int, query: Tensor, state: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """query: [1, heads, rows, width]; state: [2, key heads, rows, width], which is stored.
        Returns [1, rows, heads, width]."""


@dataclass
class Survey:
    """Stands in for a batch once, to learn what each layer stores."""

    shapes: dict[int, tuple[int, int, int]]  # heads, key heads and their width

    def attend(
        self, layer: int, query: Tensor, state: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        self.shapes[layer] = (query.shape[1], state.shape[1], state.shape[3])
        return query.transpose(1, 2)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_batch: Batch,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    for option, name in _REFUSED.items():
        if options.get(option) is not None:
            raise SimuleeError(f"{name} is not supported")
    if attention_mask is not None:
        raise SimuleeError("attention with a mask of its own is not supported")
    if key.shape != value.shape:
        raise SimuleeError("latent attention is not supported")
    layer: Any = module.layer_idx
    return tree_batch.attend(layer, query, torch.cat((key, value)), scaling, sliding_window), None


AttentionInterface.register(ATTENTION, _attention)
