"""What runs inside vLLM: a model that holds both bounds, and a processor that mixes them."""

import copy
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from vllm import SamplingParams
from vllm.config import ModelConfig, VllmConfig
from vllm.model_executor.model_loader.default_loader import DefaultModelLoader
from vllm.model_executor.model_loader.utils import initialize_model
from vllm.model_executor.models.utils import AutoWeightsLoader
from vllm.v1.worker.gpu.sample.logits_processor.interface import (
    LogitsContext,
    LogitsProcessor,
    LogitsProcRequestState,
)

from simulee.engine.mixing import mix, perturbed
from simulee.engine.requests import Noise


class Pair(nn.Module):
    """Its logits are the upper bound's and the lower's, side by side, for `Mix` to take apart."""

    def __init__(self, *, vllm_config: VllmConfig, prefix: str = "") -> None:
        super().__init__()
        own: Any = vllm_config.model_config
        lower = _settings(vllm_config)["lower"]
        self._widths: list[int] = []
        self.upper = self._bound(vllm_config, own.model, "upper")
        self.lower = self._bound(vllm_config, lower, "lower")
        self.secondary_weights = [DefaultModelLoader.Source(lower, None, prefix="lower.")]
        # Its warm-up would try penalties, which read past their tables on logits this wide.
        plain = partial(SamplingParams, temperature=0.9, top_p=0.9, logprobs=5)
        SamplingParams.for_sampler_warmup = staticmethod(plain)

    def _bound(self, whole: Any, folder: str, name: str) -> Any:
        config, own = copy.copy(whole), whole.model_config
        config.model_config = ModelConfig(  # or it would have the upper bound's count of heads
            folder,
            dtype=own.dtype,
            max_model_len=own.max_model_len,
            enforce_eager=own.enforce_eager,
            skip_tokenizer_init=True,
        )
        self._widths.append(config.model_config.get_hidden_size())
        return initialize_model(config, prefix=name)

    def embed_input_ids(self, input_ids: Tensor) -> Tensor:
        return self.upper.embed_input_ids(input_ids)

    def forward(self, input_ids: Tensor, positions: Tensor, **_: object) -> Tensor:
        # vLLM frees a model's output when it captures a graph, so the lower's may write over it.
        first = self.upper(input_ids, positions).clone()
        return torch.cat([first, self.lower(input_ids, positions)], -1)

    def compute_logits(self, hidden_states: Tensor) -> Tensor:
        first, second = hidden_states.split(self._widths, -1)
        upper, lower = self.upper.compute_logits(first), self.lower.compute_logits(second)
        return torch.cat([upper, F.pad(lower, (0, upper.shape[1] - lower.shape[1]))], -1)

    def load_weights(self, weights: Iterable[tuple[str, Tensor]]) -> set[str]:
        named = ((n if n.startswith("lower.") else f"upper.{n}", w) for n, w in weights)
        return AutoWeightsLoader(self).load_weights(named)


class Mix(LogitsProcessor):
    """A request's `extra_args` hold its `ratio` and, for the noise baseline, what keys that.

    They hold its `temperature` too, as vLLM's own takes only 0.01 to 2.
    """

    def __init__(self, vllm_config: VllmConfig, req_states: LogitsProcRequestState) -> None:
        self._requests, self._real = req_states, _settings(vllm_config)["real_tokens"]
        self._staged = torch.ones(req_states.max_num_reqs, 2)
        self._settings = self._staged.to(req_states.device, copy=True)
        self._noises: dict[int, dict[str, Any]] = {}

    def add_request(self, req_idx: int, sampling_params: SamplingParams) -> bool:
        given = sampling_params.extra_args or {}
        self._staged[req_idx] = torch.tensor([given.get(n, 1.0) for n in ("ratio", "temperature")])
        self._noises.pop(req_idx, None)
        if "noise" in given:
            self._noises[req_idx] = given
        return True

    def apply_staged_writes(self) -> None:
        self._settings.copy_(self._staged, non_blocking=True)

    def apply(self, logits: Tensor, ctx: LogitsContext) -> Tensor:
        width = self._requests.vocab_size
        upper, lower = logits[:, :width], logits[:, -width:]  # the same, with one model
        if self._noises:
            lower = self._perturbed(lower, ctx)
        ratios, temperatures = self._settings[ctx.expanded_idx_mapping].split(1, 1)
        mixed = mix(upper, lower, ratios).div_(temperatures)
        mixed[:, self._real :] = -torch.inf
        return mixed

    def _perturbed(self, logits: Tensor, ctx: LogitsContext) -> Tensor:
        rows, met = [], []
        for row, slot in enumerate(ctx.idx_mapping_np.tolist()):
            if given := self._noises.get(slot):
                key, prompt, offset = given["occasion"]
                step = int(ctx.seq_lens_upper_bound_np[row]) + offset
                rows.append(row)
                met.append((Noise(*given["noise"]), (key, prompt, step)))
        logits = logits.clone()
        if rows:
            logits[rows] = perturbed(logits[rows], met)
        return logits


def _settings(config: Any) -> dict[str, Any]:
    return config.additional_config
