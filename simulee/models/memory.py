"""Whether a pair fits, worked out before anything is downloaded."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from simulee.engine.hardware import Hardware
from simulee.errors import SimuleeError
from simulee.models.bound import Located

GIB = 2**30
_PAIRS = [  # largest first, with their parameters, stored in 16 bits
    ("HuggingFaceTB/SmolLM3-3B", 3.08e9),
    ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.71e9),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", 0.36e9),
]
_LOWER = ("HuggingFaceTB/SmolLM2-135M-Instruct", 0.135e9)


def free_bytes(hardware: Hardware) -> int:
    """What is free on the device that would hold the models, within a container's limit."""
    if hardware.device == "cuda":
        return hardware.free_gpu_bytes
    available = psutil.virtual_memory().available
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        limit = Path("/sys/fs/cgroup", file)
        if limit.exists() and (text := limit.read_text().strip()).isdigit():
            available = min(available, int(text))
    return available


def needed_bytes(bounds: Sequence[Located], hardware: Hardware) -> int:
    """What these bounds take on one device, with their caches and a step's working memory."""
    return _total(
        sum(
            bound.model.parameters
            * _width(4 if bound.adapter else bound.model.stored_bytes, hardware)
            for bound in bounds
        )
    )


def check_fit(bounds: Sequence[Located], hardware: Hardware, free: int) -> None:
    if (needed := needed_bytes(bounds, hardware)) <= free:
        return
    width = _width(2, hardware)
    smaller = next(
        (name for name, size in _PAIRS if _total((size + _LOWER[1]) * width) <= free), None
    )
    remedy = (
        f"This pair will fit: --upper {smaller} --lower {_LOWER[0]}"
        if smaller
        else f"Even the smallest pair, --upper {_PAIRS[-1][0]} --lower {_LOWER[0]}, needs "
        f"{_total((_PAIRS[-1][1] + _LOWER[1]) * width) / GIB:.1f} GiB: close other programs."
    )
    raise SimuleeError(
        f"{' over '.join(bound.bound.model for bound in bounds)} needs about {needed / GIB:.1f} GiB "
        f"of {'GPU ' * (hardware.device == 'cuda')}memory in {hardware.dtype}, and "
        f"{free / GIB:.1f} GiB is free. {remedy}"
    )


def _width(stored_bytes: int, hardware: Hardware) -> int:
    halved = hardware.dtype == "bfloat16" or (hardware.half_weights and stored_bytes == 2)
    return 2 if halved else 4


def _total(weights: float) -> int:
    # A tenth more for a tied embedding's second layout; a cache that small models do not fill.
    return int(1.1 * weights + min(2 * GIB, 2 * weights + GIB / 4))
