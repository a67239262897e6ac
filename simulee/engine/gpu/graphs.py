"""Small steps are replayed as CUDA graphs, since launching their kernels would outlast them."""

from collections.abc import Callable

import torch
from torch import Tensor

from simulee.engine.gpu.plan import Layout, Plan
from simulee.engine.network import Output

SIZES = (8, 16, *range(32, 256, 32), *range(256, 1025, 128))  # a step is padded to one of them
_ROOM = 2**22  # for a packed plan


class Graphs:
    """A graph reads and writes the same memory each time, so every size uses these buffers."""

    def __init__(self, forward: Callable[[Tensor, Layout], Output], device: torch.device) -> None:
        self._forward = forward
        self._input = torch.zeros(_ROOM, dtype=torch.int32, device=device)
        self._outputs: list[Tensor] = []
        self._replays: dict[int, Callable[[], None]] = {}
        self._possible = True
        self._memory = torch.cuda.graph_pool_handle() if device.type == "cuda" else None

    def replay(self, plan: Plan) -> Output | None:
        """None if the step must run plainly. What comes back holds until the next step."""
        size = next((size for size in SIZES if size >= len(plan.rows)), 0)
        if not (size and self._possible):
            return None
        layout = Layout(size, size, size)
        if len(packed := layout.pack(plan)) > _ROOM:
            return None
        self._input[: len(packed)].copy_(torch.from_numpy(packed))
        if size not in self._replays:
            try:
                self._replays[size] = self._captured(lambda: self._run(layout))
            except torch.OutOfMemoryError:  # a smaller batch would need the same buffers
                self._possible, self._replays, self._outputs, self._memory = False, {}, [], None
                return None
        self._replays[size]()
        return Output(*(buffer[:size] for buffer in self._outputs))

    def _run(self, layout: Layout) -> None:
        outputs = self._forward(self._input, layout)
        self._outputs = self._outputs or [
            each.new_empty(SIZES[-1], each.shape[1], dtype=torch.float32) for each in outputs
        ]
        for buffer, each in zip(self._outputs, outputs, strict=True):
            buffer[: len(each)].copy_(each)

    def _captured(self, run: Callable[[], None]) -> Callable[[], None]:
        """Running a step again does no harm: it writes the same keys to the same slots."""
        run()  # which compiles kernels and makes buffers
        if self._memory is None:
            return run
        self._possible = not _waits_for_the_host(run)
        if not self._possible:
            return run
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        # On the bound's own stream, or two bounds' graphs would share cuBLAS's scratch memory.
        with torch.cuda.graph(graph, self._memory, stream, capture_error_mode="thread_local"):
            run()
        return graph.replay


def _waits_for_the_host(run: Callable[[], None]) -> bool:
    """Some models do, such as those that rescale their rotations. No graph can hold that."""
    torch.cuda.set_sync_debug_mode("error")
    try:
        run()
    except RuntimeError as error:
        if "synchronizing" not in str(error):
            raise
        return True
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return False
