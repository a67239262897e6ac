"""A LoRA adapter learning under DeepSpeed ZeRO, on one of the workers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers import AutoModelForCausalLM
from transformers.modeling_layers import GradientCheckpointingLayer

from simulee.engine.bounds import load_tokenizer, loading
from simulee.engine.hardware import Hardware
from simulee.engine.rendering import Renderer
from simulee.engine.requests import Checkpoint
from tuning.encoding import add_markers
from tuning.packing import deal, lay_out
from tuning.recipe import Encoded, Recipe

ROW_TOKENS = {"cpu": 512, "cuda": 4096}
_IDLE = [Encoded([0, 0], 1, "")]  # ZeRO needs as many passes from every worker


class Learner:
    def __init__(self, base: Checkpoint, recipe: Recipe, hardware: Hardware) -> None:
        import deepspeed

        # It would compile this for minutes. With our own optimizer too, no compiler is needed.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self._name, self._budget = base.name, ROW_TOKENS[hardware.device]
        with loading(base):
            self._tokenizer = load_tokenizer(base)
            self._model = adapted(base, self._tokenizer, recipe, hardware.dtype)
        self._opener = (self._model.active_peft_config.alora_invocation_tokens or [None])[0]
        self._offsets: dict[str, list[int]] = {}  # where the current row's student mode begins
        if recipe.settings.zero == 2:  # stage 3 lets go of the weights that a replay would need
            self._replay_long_rows()
        self._trained = {n: p for n, p in self._model.named_parameters() if p.requires_grad}
        settings = {
            "train_micro_batch_size_per_gpu": 1,
            "managed_gradient_accumulation": False,  # a batch fills a varying number of rows
            "gradient_clipping": 1.0,
            "bf16": {"enabled": hardware.dtype == "bfloat16"},
            "zero_optimization": {"stage": recipe.settings.zero, "reduce_bucket_size": 2**24},
        }
        optimizer = torch.optim.AdamW(self._trained.values(), weight_decay=0, fused=True)
        self._engine, self._optimizer, *_ = deepspeed.initialize(
            model=self._model, optimizer=optimizer, config=settings
        )

    def learn(self, batch: Sequence[Encoded], rate: float) -> float:
        """One step. Returns the mean loss of the batch's labels."""
        self._engine.train()
        total = torch.zeros((), device=self._engine.device)
        for row, weight in self._rows(batch):
            loss = self._loss(row) * weight
            self._engine.backward(loss * dist.get_world_size())  # DeepSpeed averages the workers
            total += loss.detach()
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        self._engine.step()
        dist.all_reduce(total)
        return total.item()

    @torch.no_grad()
    def measure(self, examples: Sequence[Encoded]) -> float:
        self._engine.eval()
        total = torch.stack(
            [self._loss(row) * weight for row, weight in self._rows(examples)]
        ).sum()
        dist.all_reduce(total)
        return total.item()

    def save_state(self, folder: Path) -> None:
        self._engine.save_checkpoint(folder, exclude_frozen_parameters=True)

    def load_state(self, folder: Path) -> None:
        self._engine.load_checkpoint(folder, load_module_strict=False)

    def save_adapter(self, folder: Path) -> None:
        """Every worker must call this: under ZeRO each holds only a part of every weight."""
        from deepspeed.utils import safe_get_full_fp32_param

        whole = {name: safe_get_full_fp32_param(p).cpu() for name, p in self._trained.items()}
        if dist.get_rank() == 0:
            self._model.active_peft_config.base_model_name_or_path = self._name
            self._model.save_pretrained(folder, state_dict=whole, save_embedding_layers=False)
            if self._model.active_peft_config.trainable_token_indices:
                self._tokenizer.save_pretrained(folder)

    def _replay_long_rows(self) -> None:
        """Work their layers out again on the way back, as keeping it all would fill the memory."""

        def run(forward: Any, states: Tensor, *more: Any, **named: Any) -> Any:
            if states.shape[1] <= 2 * self._budget:
                return forward(states, *more, **named)
            return checkpoint(partial(forward, **named), states, *more, use_reentrant=False)

        for layer in self._model.modules():
            if isinstance(layer, GradientCheckpointingLayer):
                layer.forward = partial(run, layer.forward)
            elif isinstance(layer, LoraLayer) and isinstance(layer, torch.nn.Module):
                # PEFT's own hook is gone by then.
                layer.register_forward_pre_hook(
                    lambda _, given, named: (given, named | self._offsets), with_kwargs=True
                )

    def _rows(self, batch: Sequence[Encoded]) -> list[tuple[list[Encoded], float]]:
        """This worker's, each with the weight that makes the sum of losses the batch's mean."""
        shares = deal(batch, dist.get_world_size(), self._budget)
        weight = 1 / sum(len(example.tokens) - example.start for example in batch)
        mine = shares[dist.get_rank()]
        return [(row, weight) for row in mine] + [(_IDLE, 0)] * (max(map(len, shares)) - len(mine))

    def _loss(self, examples: list[Encoded]) -> Tensor:
        row = lay_out(examples, None if examples is _IDLE else self._opener, self._engine.device)
        self._offsets = {} if self._opener is None else {"alora_offsets": [row.active]}
        logits = self._engine(
            input_ids=row.tokens,
            position_ids=row.positions,
            attention_mask=row.visible,
            logits_to_keep=row.askers,
            use_cache=False,
            **self._offsets,
        ).logits[0]
        return F.cross_entropy(logits.float(), row.labels, reduction="sum")


def adapted(base: Checkpoint, tokenizer: Any, recipe: Recipe, dtype: str) -> Any:
    """The base model under a fresh adapter, which is the same on every worker."""
    model = AutoModelForCausalLM.from_pretrained(
        base.model, dtype=dtype, attn_implementation="sdpa", trust_remote_code=False
    )
    torch.manual_seed(recipe.settings.seed)
    rank, rows = recipe.settings.rank, None
    markers = add_markers(tokenizer) if recipe.hal else []
    if markers:
        rows = dict.fromkeys(_seed_markers(model, markers, Renderer(tokenizer)), markers)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=rank,
        lora_alpha=2 * rank,
        target_modules="all-linear",
        trainable_token_indices=rows,
        alora_invocation_tokens=markers[:1] if recipe.activated else None,
    )
    return get_peft_model(model, config)


def _seed_markers(model: Any, markers: list[int], renderer: Renderer) -> list[str]:
    """[hal] starts as a line break and [/hal] as the end of a turn. Returns the tables to train."""
    if max(markers) >= model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(max(markers) + 1, mean_resizing=False)
    tables = {t.weight: t for t in (model.get_output_embeddings(), model.get_input_embeddings())}
    for weight in tables:  # one, if they are tied
        weight.data[markers] = weight.data[[renderer.encode("\n")[-1], renderer.end()]]
    return [name for name, module in model.named_modules() if module in tables.values()]
