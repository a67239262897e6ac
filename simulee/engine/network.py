"""A model's weights, ready to read a step. Two bounds that are one model share them."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from simulee.engine.attention import Batch, Survey
from simulee.engine.bounds import load_model, load_tokenizer, loading
from simulee.engine.hardware import Hardware
from simulee.engine.lineage import Lineage
from simulee.engine.mixing import MASKED
from simulee.engine.rendering import Renderer
from simulee.engine.requests import Checkpoint
from simulee.engine.student_mode import CLOSE, OPEN, Activation, Markers
from simulee.engine.vocabulary import width
from simulee.errors import SimuleeError


class Rows(NamedTuple):
    """A step's tokens, which are the newest nodes of their trees."""

    tokens: list[int]
    positions: list[int]
    wanted: list[int]  # the rows whose logits are used
    parents: dict[int, list[int]]  # by tree
    lineages: dict[int, Lineage]


class Output(NamedTuple):
    logits: Tensor
    hidden: Tensor  # at the middle layer. Later ones say less of the item, and more of the token


class Network:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, tokenizer: Any = None) -> None:
        self.name, self.hardware = checkpoint.name, hardware
        self._activation = Activation()
        with loading(checkpoint):
            tokenizer = tokenizer or load_tokenizer(checkpoint)
            self._model = load_model(checkpoint, hardware, tokenizer, self._activation)
            self.width, added = width(tokenizer), tokenizer.get_added_vocab()
            self.markers = None
            if OPEN in added and CLOSE in added:
                self.markers = Markers(added[OPEN], added[CLOSE], Renderer(tokenizer).end())
            self.is_activated = bool(self._activation.layers)
            self._watch_middle()
            self._survey()

    def activate(self, student_mode: list[bool], wanted: list[int]) -> Tensor | None:
        """For a [hal] model, set the next step's rows in student mode, and say which wanted are."""
        if not self.markers:
            return None
        students = torch.tensor(student_mode)
        self._activation.rows = students.nonzero()[:, 0].to(self.hardware.device)
        return students[wanted].to(self.hardware.device)

    def forward(self, tokens: Tensor, positions: Tensor, wanted: Tensor, batch: Batch) -> Output:
        """For the wanted rows. It leaves nothing on the host, so a CUDA graph can hold it."""
        self._wanted = wanted
        logits = self._model(
            input_ids=tokens[None],
            position_ids=positions[None],
            logits_to_keep=wanted,
            use_cache=False,
            tree_batch=batch,
        ).logits[0]
        return Output(logits, self._hidden)

    def cleaned(self, logits: Tensor, students: Tensor | None) -> Tensor:
        """[rows, real tokens], in float32. `students` are the rows in student mode."""
        logits = logits.float()
        if self.markers and students is not None:
            self.markers.hide(logits, students)
        logits = logits[:, : self.width].clamp_(min=MASKED)
        if unwritable := self.width - logits.shape[1]:  # tokens added to the tokenizer alone
            logits = F.pad(logits, (0, unwritable), value=MASKED)
        return logits

    def _watch_middle(self) -> None:
        def keep(layer: nn.Module, inputs: Any, output: Any) -> None:
            hidden = output[0] if isinstance(output, tuple) else output
            self._hidden = hidden[0, self._wanted]

        # Architectures name their list of layers as they like.
        stacks = (m for m in self._model.get_decoder().modules() if isinstance(m, nn.ModuleList))
        layers = max(stacks, key=len)
        layers[len(layers) // 2].register_forward_hook(keep)

    def _survey(self) -> None:
        """Learn what this model's layers store."""
        survey, zero = Survey({}), torch.zeros(1, dtype=torch.long, device=self.hardware.device)
        self.forward(zero, zero, zero, survey)
        if len(set(survey.shapes.values())) != 1:
            raise SimuleeError("layers with different attention shapes are not supported")
        query_heads, heads, head_width = next(iter(survey.shapes.values()))
        layers, dtype = max(survey.shapes) + 1, getattr(torch, self.hardware.dtype)
        self.no_states = zero.new_empty((layers, 2, heads, 0, head_width), dtype=dtype)
        self.token_bytes = layers * 2 * heads * head_width * dtype.itemsize
        self.heads_sharing = query_heads // heads
