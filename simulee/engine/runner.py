"""Runs one bound's side of a step. This is the seam between the two placements."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from simulee.engine.attention import Batch, Survey, TreeCache
from simulee.engine.bounds import load_model, loading
from simulee.engine.hardware import Hardware
from simulee.engine.mixing import MASKED
from simulee.engine.requests import Checkpoint
from simulee.engine.scheduler import Step
from simulee.errors import SimuleeError

CPU_CACHE_BYTES = 2**30
STATE_DEPTHS = (0.5, 0.75, 1.0)  # the layers that make a hidden state, as shares of the model


class Runner(Protocol):
    capacity: int  # how many tokens its cache holds

    def start(self, step: Step) -> Callable[[], Tensor]:
        """Begin a step. Call what comes back for its logits: [wanted rows, tokens]."""


class ModelRunner:
    """A model and its cache, in this process."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._name, self._hardware = checkpoint.name, hardware
        self._caches: dict[int, TreeCache] = {}
        with loading(checkpoint):
            self._model, self._width = load_model(checkpoint, hardware)
            self._no_states = self._survey()
            self._watch_layers()
        self.size_cache(1.0)

    def size_cache(self, share: float) -> None:
        """Set the capacity. On a GPU it takes this share of the memory that is free now."""
        budget: float = CPU_CACHE_BYTES
        if self._hardware.device == "cuda":
            budget = share * 0.6 * torch.cuda.mem_get_info()[0]  # the rest: slack and activations
        layers, two, heads, _, width = self._no_states.shape
        self.capacity = int(budget / (layers * two * heads * width * self._no_states.itemsize))

    def start(self, step: Step) -> Callable[[], Tensor]:
        logits = self.run(step)
        return lambda: logits

    @torch.inference_mode()
    def run(self, step: Step) -> Tensor:
        for tree in step.dropped:
            self._caches.pop(tree, None)
        for tree, donor, nodes in step.planted:
            path = self._caches[donor].path(nodes) if nodes else TreeCache(self._no_states)
            self._caches[tree] = path
        if not step.tokens:
            return torch.empty(0, self._width, device=self._hardware.device)
        positions = []
        for tree, parents in step.parents.items():
            self._caches[tree].grow(parents)
            positions += self._caches[tree].positions[-len(parents) :]
        rows = [len(parents) for parents in step.parents.values()]
        batch = Batch([self._caches[tree] for tree in step.parents], rows)
        logits = self._forward(step.tokens, positions, step.wanted or [0], batch)
        logits = logits[: len(step.wanted), : self._width].float().clamp_(min=MASKED)
        if unwritable := self._width - logits.shape[1]:  # tokens added to the tokenizer alone
            logits = F.pad(logits, (0, unwritable), value=MASKED)
        if not logits.sum().isfinite():
            raise SimuleeError(f"{self._name} gave logits that are not numbers. Check its weights.")
        return logits

    def state(self, row: int) -> bytes:
        """The hidden state behind a row of the latest step's logits."""
        layers = torch.stack([hidden[row] for hidden in self._hidden]).float()
        return F.rms_norm(layers, layers.shape[1:]).half().cpu().numpy().tobytes()

    def _watch_layers(self) -> None:
        def keep(layer: nn.Module, inputs: Any, output: Any) -> None:
            hidden = output[0] if isinstance(output, tuple) else output
            self._hidden.append(hidden[0, self._wanted])

        # Architectures name their list of layers as they like.
        stacks = (m for m in self._model.get_decoder().modules() if isinstance(m, nn.ModuleList))
        layers = max(stacks, key=len)
        for depth in {round(share * (len(layers) - 1)) for share in STATE_DEPTHS}:
            layers[depth].register_forward_hook(keep)

    def _forward(
        self, tokens: list[int], positions: list[int], wanted: list[int], batch: Batch | Survey
    ) -> Tensor:
        device = self._hardware.device
        self._wanted = torch.tensor(wanted, device=device)
        self._hidden: list[Tensor] = []
        return self._model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=self._wanted,
            use_cache=False,
            tree_batch=batch,
        ).logits[0]

    def _survey(self) -> Tensor:
        """An empty cache of the shape that this model's layers store."""
        survey = Survey({})
        self._forward([0], [0], [0], survey)
        if len(set(survey.shapes.values())) != 1:
            raise SimuleeError("layers with different attention shapes are not supported")
        heads, width = next(iter(survey.shapes.values()))
        shape = (max(survey.shapes) + 1, 2, heads, 0, width)
        dtype = getattr(torch, self._hardware.dtype)
        return torch.empty(shape, dtype=dtype, device=self._hardware.device)
