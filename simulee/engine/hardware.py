"""Chooses the device and the precision. Importing this does not import torch."""

import gc
from dataclasses import dataclass
from enum import StrEnum


class Precision(StrEnum):
    AUTO = "auto"
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"


@dataclass(frozen=True)
class Hardware:
    device: str
    dtype: str
    native_bfloat16: bool
    half_weights: bool  # whether float32 products can be taken from 16-bit weights
    free_gpu_bytes: int = 0
    pooled: bool = False  # whether the cache and attention are those of `gpu/`


def survey(precision: str = Precision.AUTO) -> Hardware:
    """CUDA, else CPU; bfloat16 where there are instructions for it, else float32."""
    import torch

    cuda = torch.cuda.is_available()
    if cuda:
        gc.collect()  # an earlier engine's cache would count as in use
        torch.cuda.empty_cache()
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        flags = torch.cpu.get_capabilities()
        native = torch.backends.mkldnn.is_available() and any(
            flags.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16")
        )
    if precision == Precision.AUTO:
        precision = Precision.BFLOAT16 if native else Precision.FLOAT32
    return Hardware(
        device="cuda" if cuda else "cpu",
        dtype=str(precision),
        native_bfloat16=native,
        half_weights=not cuda
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and torch.backends.cpu.get_cpu_capability().startswith("AVX"),
        free_gpu_bytes=torch.cuda.mem_get_info()[0] if cuda else 0,
        pooled=cuda and _has_triton(),
    )


def _has_triton() -> bool:
    """Windows has none, and elsewhere it needs a C compiler for its launcher."""
    try:
        from triton.runtime import driver

        return driver.active.utils is not None
    except Exception:
        return False
