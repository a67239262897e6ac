"""A `[hal]` model is a student after that token and itself before. Callers see neither token."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from simulee.engine.mixing import MASKED
from simulee.errors import SimuleeError

OPEN, CLOSE = MARKERS = ("[hal]", "[/hal]")


@dataclass(frozen=True)
class Markers:
    """The ids of the two tokens, and of the one that ends a turn."""

    open: int
    close: int
    end: int

    def hide(self, logits: Tensor, students: Tensor) -> None:
        """In place: in student mode's rows closing counts as ending, and no row writes a marker."""
        either = torch.logaddexp(logits[:, self.end], logits[:, self.close])
        logits[:, self.end] = either.where(students, logits[:, self.end])
        logits[:, self.open] = logits[:, self.close] = MASKED


class Activation:
    """An activated adapter cannot be merged, so it is added to the chosen rows of each layer."""

    def __init__(self) -> None:
        self.rows = torch.empty(0, dtype=torch.long)  # of the step, that are in student mode
        self.layers: dict[str, tuple[Tensor, Tensor]] = {}

    def take(self, peft_model: Any) -> nn.Module:
        """Lift the adapter off its model, and leave the new tokens' embeddings in."""
        for name, layer in peft_model.get_base_model().named_modules():
            if "default" in getattr(layer, "lora_A", ()):
                down, up = layer.lora_A["default"], layer.lora_B["default"]
                if up.bias is not None or layer.use_dora["default"]:
                    raise SimuleeError("an activated adapter with biases or DoRA is not supported")
                self.layers[name] = down.weight.data, up.weight.data * layer.scaling["default"]
            elif hasattr(layer, "trainable_tokens_delta"):
                layer.merge()
        return peft_model.unload()

    def attach(self, model: nn.Module) -> None:
        for name, weights in self.layers.items():
            model.get_submodule(name).register_forward_hook(partial(self._add, *weights))

    def _add(self, down: Tensor, up: Tensor, _: nn.Module, inputs: Any, output: Tensor) -> None:
        if len(self.rows):
            change = inputs[0][0, self.rows].to(down.dtype) @ down.T @ up.T
            output[0].index_add_(0, self.rows, change.to(output.dtype))
