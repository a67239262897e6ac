"""A model's weights, ready to read a step. Two bounds that are one model share them."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from simulee.engine.attention import Batch, Survey
from simulee.engine.bounds import load_model, load_tokenizer, loading
from simulee.engine.hardware import Hardware
from simulee.engine.mixing import MASKED
from simulee.engine.rendering import Renderer
from simulee.engine.requests import Checkpoint
from simulee.engine.student_mode import CLOSE, OPEN, Activation, Markers
from simulee.engine.vocabulary import width
from simulee.errors import SimuleeError


class Network:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.name, self.hardware = checkpoint.name, hardware
        self._activation = Activation()
        with loading(checkpoint):
            tokenizer = load_tokenizer(checkpoint)
            self._model = load_model(checkpoint, hardware, tokenizer, self._activation)
            self.width, added = width(tokenizer), tokenizer.get_added_vocab()
            self.markers = None
            if OPEN in added and CLOSE in added:
                self.markers = Markers(added[OPEN], added[CLOSE], Renderer(tokenizer).end())
            self.no_states = self._survey()
            self._watch_middle()

    def logits(
        self, tokens: list[int], positions: list[int], wanted: list[int], batch: Batch
    ) -> Tensor:
        """[wanted, real tokens], in float32."""
        if self.markers:
            students = torch.tensor(batch.student_mode, device=self.hardware.device)
            self._activation.rows = students.nonzero()[:, 0]
        logits = self._forward(tokens, positions, wanted or [0], batch)[: len(wanted)].float()
        if self.markers:
            self.markers.hide(logits, students[wanted])
        logits = logits[:, : self.width].clamp_(min=MASKED)
        if unwritable := self.width - logits.shape[1]:  # tokens added to the tokenizer alone
            logits = F.pad(logits, (0, unwritable), value=MASKED)
        if not logits.sum().isfinite():
            raise SimuleeError(f"{self.name} gave logits that are not numbers. Check its weights.")
        return logits

    def state(self, row: int) -> bytes:
        """The middle layer's output for a row of the latest logits. Later layers say less of the
        item, and more of the next token."""
        hidden = self._hidden[row].float()
        return F.rms_norm(hidden, hidden.shape).half().cpu().numpy().tobytes()

    def _forward(
        self, tokens: list[int], positions: list[int], wanted: list[int], batch: Batch | Survey
    ) -> Tensor:
        device = self.hardware.device
        self._wanted = torch.tensor(wanted, device=device)
        return self._model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=self._wanted,
            use_cache=False,
            tree_batch=batch,
        ).logits[0]

    def _watch_middle(self) -> None:
        def keep(layer: nn.Module, inputs: Any, output: Any) -> None:
            hidden = output[0] if isinstance(output, tuple) else output
            self._hidden = hidden[0, self._wanted]

        # Architectures name their list of layers as they like.
        stacks = (m for m in self._model.get_decoder().modules() if isinstance(m, nn.ModuleList))
        layers = max(stacks, key=len)
        layers[len(layers) // 2].register_forward_hook(keep)

    def _survey(self) -> Tensor:
        """An empty cache of the shape that this model's layers store."""
        survey = Survey({})
        self._forward([0], [0], [0], survey)
        if len(set(survey.shapes.values())) != 1:
            raise SimuleeError("layers with different attention shapes are not supported")
        heads, head_width = next(iter(survey.shapes.values()))
        shape = (max(survey.shapes) + 1, 2, heads, 0, head_width)
        dtype = getattr(torch, self.hardware.dtype)
        return torch.empty(shape, dtype=dtype, device=self.hardware.device)
