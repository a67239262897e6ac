"""Faster matrix products on a CPU, from weights laid out once for the kernel that reads them."""

import ctypes
import platform
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from simulee.engine.hardware import Hardware


class HalfLinear(nn.Module):
    """Float32 arithmetic on weights kept in 16 bits: half the memory, and half the reading."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        bias = None if bias is None else bias.float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight.float(), bias)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x.float(), self._packed).to(x.dtype)

    @staticmethod
    def holds(weight: Tensor) -> bool:
        """Whether float16 loses no more of these weights than float32's own rounding would."""
        peak = max(abs(end.item()) for end in weight.aminmax())
        if weight.dtype != torch.float32:
            return 2**-4 <= peak < 2**15  # float16 drops only bits below 2 ** -24
        return torch.equal(weight.half().float(), weight)


class BlockedLinear(nn.Module):
    """Weights in oneDNN's blocked layout."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, 128)
        self._bias = bias

    def forward(self, x: Tensor) -> Tensor:
        rows = x.shape[-2]
        if spare := -rows % 8:  # oneDNN builds and keeps a kernel for each shape
            x = F.pad(x, (0, 0, 0, spare))
        y = torch.ops.mkldnn._linear_pointwise(x, self._packed, self._bias, "none", [], "")
        return y[..., :rows, :]


class StoredEmbedding(nn.Module):
    """Widens the rows that are looked up, not the whole table."""

    def __init__(self, table: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self._table, self._dtype = table, dtype

    def forward(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self._table).to(self._dtype)


def pack(model: nn.Module, hardware: Hardware) -> None:
    """Swap in the fastest kernel for each layer, and bring the rest to the chosen precision."""
    dtype = getattr(torch, hardware.dtype)
    emulated = dtype == torch.bfloat16 and not hardware.native_bfloat16
    half = hardware.half_weights and (dtype == torch.float32 or emulated)
    blocked = torch.backends.mkldnn.is_available() and not emulated

    # Fresh memory for each layer's float32 copy would cost ten times what filling it does.
    scratch: dict[int, Tensor] = defaultdict(lambda: torch.empty(0, dtype=torch.float32))

    def swap(name: str) -> None:
        layer = model.get_submodule(name)
        if type(layer) is nn.Embedding:
            model.set_submodule(name, StoredEmbedding(layer.weight.data, dtype))
        elif scale := getattr(layer, "scalar_embed_scale", None):  # Gemma's, rounded as stored
            layer.embed_scale = torch.tensor(scale, dtype=dtype)
        elif type(layer) is nn.Linear:
            weight = layer.weight.data
            bias = None if layer.bias is None else layer.bias.data.to(dtype)
            if half and (emulated or HalfLinear.holds(weight)):
                wide = scratch[threading.get_ident()].resize_(weight.shape).copy_(weight)
                model.set_submodule(name, HalfLinear(wide, bias))
            elif blocked:
                model.set_submodule(name, BlockedLinear(weight.to(dtype), bias))

    # The output layer goes first, while there is the most room for its float32 copy.
    names = [name for name, _ in model.named_modules()][::-1]
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(swap, names))
    scratch.clear()
    for parameter in model.parameters():  # not buffers: rotary frequencies stay in float32
        parameter.data = parameter.data.to(dtype, copy=True)
    if platform.libc_ver()[0] == "glibc":  # it would keep a gigabyte of the freed weights
        ctypes.CDLL(None).malloc_trim(0)
