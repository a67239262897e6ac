"""Whether a pair fits, worked out before anything is downloaded."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from simulee.engine.hardware import Hardware
from simulee.errors import SimuleeError
from simulee.models.bound import Located
from simulee.models.sources import LOWER_135M

GIB = 2**30
_UPPERS = {  # largest first, with their parameters
    "HuggingFaceTB/SmolLM3-3B": 3.08e9,
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 1.71e9,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 0.36e9,
}
_LOWER_PARAMETERS = 0.135e9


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


def in_one_process(upper: Located, lower: Located) -> list[Located]:
    """The bounds whose weights it loads: one model that is both is loaded once."""
    return (
        [upper] if (upper.model, upper.adapter) == (lower.model, lower.adapter) else [upper, lower]
    )


def needed_bytes(bounds: Sequence[Located], hardware: Hardware) -> int:
    """What these bounds take on one device, with their caches and a step's working memory."""
    weights = 0
    for bound in bounds:
        stored = 4 if bound.adapter else bound.model.stored_bytes  # merging fills every bit
        weights += bound.model.parameters * _width(stored, hardware)
    return _with_overhead(weights)


def check_fit(bounds: Sequence[Located], hardware: Hardware, free: int) -> None:
    if (needed := needed_bytes(bounds, hardware)) <= free:
        return
    lower = _LOWER_PARAMETERS * _width(4, hardware)
    needs = {
        f"--upper {name} --lower {LOWER_135M}": _with_overhead(size * _width(2, hardware) + lower)
        for name, size in _UPPERS.items()
    }
    if fitting := [options for options, need in needs.items() if need <= free]:
        remedy = f"This pair will fit: {fitting[0]}"
    else:
        options, need = needs.popitem()
        remedy = f"Even {options} needs {need / GIB:.1f} GiB: close other programs."
    if needed_bytes(bounds, replace(hardware, dtype="bfloat16")) <= free:
        remedy += " (or keep this pair, with --dtype bfloat16)"
    names = " over ".join(bound.bound.model for bound in bounds)
    memory = "GPU memory" if hardware.device == "cuda" else "memory"
    raise SimuleeError(
        f"{names} needs about {needed / GIB:.1f} GiB of {memory} in {hardware.dtype}, "
        f"and {free / GIB:.1f} GiB is free. {remedy}"
    )


def check_training_fit(base: Located, hardware: Hardware, free: int) -> None:
    """`free` is one worker's. A short row's activations come to about half of the weights."""
    needed = 1.5 * base.model.parameters * (2 if hardware.dtype == "bfloat16" else 4)
    if needed > free:
        raise SimuleeError(
            f"tuning {base.bound.model} needs at least {needed / GIB:.1f} GiB for each worker in "
            f"{hardware.dtype}, and {free / GIB:.1f} GiB is free. Choose a smaller --model."
        )


def _width(stored_bytes: int, hardware: Hardware) -> int:
    halved = hardware.dtype == "bfloat16" or (hardware.half_weights and stored_bytes == 2)
    return 2 if halved else 4


def _with_overhead(weights: float) -> int:
    # A tenth more for a tied embedding's second layout; a cache that small models do not fill.
    return int(1.1 * weights + min(2 * GIB, 2 * weights + GIB / 4))
