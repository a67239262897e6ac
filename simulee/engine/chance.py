"""Random numbers that are a function of their seed alone, and alike on every device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

# SplitMix64's constants, as the signed integers that torch has.
_STRIDE, _FIRST, _SECOND = (
    constant - 2**64 for constant in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def seeds_on(device: torch.device, entropies: Sequence[int]) -> Tensor:
    low = np.array([entropy % 2**64 for entropy in entropies], np.uint64)
    return torch.from_numpy(low.view(np.int64)).to(device)


def uniform(seeds: Tensor, count: int) -> Tensor:
    """[seeds, count] in float64, strictly between 0 and 1."""
    bits = seeds[:, None] + torch.arange(1, count + 1, device=seeds.device) * _STRIDE
    bits = (bits ^ _shifted(bits, 30)) * _FIRST
    bits = (bits ^ _shifted(bits, 27)) * _SECOND
    return (_shifted(bits ^ _shifted(bits, 31), 12).double() + 0.5) / 2**52


def _shifted(bits: Tensor, places: int) -> Tensor:
    return (bits >> places) & (2 ** (64 - places) - 1)
