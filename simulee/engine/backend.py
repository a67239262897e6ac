"""Which engine runs a pair. Importing this does not import torch."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from simulee.engine.hardware import Hardware
from simulee.engine.requests import Checkpoint
from simulee.errors import SimuleeError

if TYPE_CHECKING:
    from simulee.engine.base import TreeEngine


class EngineKind(StrEnum):
    TORCH = "torch"
    VLLM = "vllm"


@dataclass(frozen=True)
class Backend:
    engine: EngineKind | str = EngineKind.TORCH
    tensor_parallel: int = 1  # the GPUs that each model is spread over

    def __post_init__(self) -> None:
        if self.engine not in list(EngineKind):
            kinds = ", ".join(EngineKind)
            raise SimuleeError(f"engine cannot be {self.engine!r}. Choose from: {kinds}.")
        if self.tensor_parallel != 1 and not self.is_vllm:
            raise SimuleeError("--tensor-parallel needs --engine vllm.")

    @property
    def is_vllm(self) -> bool:
        return self.engine == EngineKind.VLLM

    def load(self, upper: Checkpoint, lower: Checkpoint, hardware: Hardware) -> "TreeEngine":
        """Both bounds, in this process."""
        if self.is_vllm:
            from simulee.engine.vllm.loading import load_vllm

            return load_vllm(upper, lower, hardware.dtype, self.tensor_parallel)
        from simulee.engine.local import LocalEngine

        return LocalEngine.load(upper, lower, hardware)


TORCH = Backend()
