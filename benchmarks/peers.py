"""What one would write with transformers alone. They write the working and skip the cue."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import UnbatchedClassifierFreeGuidanceLogitsProcessor

Written = dict[tuple[int, int], list[int]]  # tokens, by prompt and student


@dataclass(frozen=True)
class Work:
    prompts: list[list[int]]
    ratios: list[float]
    temperature: float
    max_tokens: int
    ends: list[int]
    script: Written = field(default_factory=dict)  # written in place of the tokens that are picked


@torch.inference_mode()
def loop(upper: Any, lower: Any, work: Work, batch: int, read_once: bool = False) -> Written:
    """Both models in step over length-sorted batches, dropping rows as they finish.

    With `read_once`, each prompt is read once and its cache copied to its students.
    """
    rows = [(p, s) for p in _by_length(work.prompts) for s in range(len(work.ratios))]
    written: Written = {row: [] for row in rows}
    for live in _batches(rows, batch):
        owners = [prompt for prompt, _ in live]
        read = list(dict.fromkeys(owners)) if read_once else owners
        ids, mask = _pad([work.prompts[prompt] for prompt in read], upper.device)
        spread = [read.index(prompt) for prompt in owners] if read_once else None
        caches = [None, None]
        for step in range(work.max_tokens):
            outputs = [
                _forward(m, ids, mask, c) for m, c in zip((upper, lower), caches, strict=True)
            ]
            caches = [output.cache for output in outputs]
            strong, weak = (output.logits[:, -1].float() for output in outputs)
            if spread:
                strong, weak, mask = strong[spread], weak[spread], _select(caches, mask, spread)
                spread = None
            ratios = strong.new_tensor([[work.ratios[student]] for _, student in live])
            mixed = torch.lerp(weak, strong, ratios)
            if work.temperature:
                ids = torch.multinomial((mixed / work.temperature).softmax(-1), 1)
            else:
                ids = mixed.argmax(-1, keepdim=True)
            tokens = ids[:, 0].tolist()
            if work.script:
                ids = ids.new_tensor(tokens := [work.script[row][step] for row in live])[:, None]
            keep = [n for n, token in enumerate(tokens) if token not in work.ends]
            for n in keep:
                written[live[n]].append(tokens[n])
            if not keep:
                break
            if len(keep) < len(live):
                live, ids, mask = [live[n] for n in keep], ids[keep], _select(caches, mask, keep)
            mask = torch.cat([mask, torch.ones_like(ids)], 1)
    return written


@torch.inference_mode()
def oracle(upper: Any, lower: Any, work: Work, batch: int, to_beat: float) -> tuple[float, bool]:
    """Seconds for `generate` with the guidance processor, which takes one ratio at a time.

    Also whether that is projected: it stops after seven ratios, or after two if it is on course
    to lose by a quarter.
    """
    began = time.perf_counter()
    sampling = {"temperature": work.temperature, "top_k": 0} if work.temperature else {}
    for done, ratio in enumerate(work.ratios, 1):
        for prompts in _batches(_by_length(work.prompts), batch):
            ids, mask = _pad([work.prompts[prompt] for prompt in prompts], upper.device)
            guidance = UnbatchedClassifierFreeGuidanceLogitsProcessor(ratio, lower, ids, mask)
            upper.generate(
                ids,
                attention_mask=mask,
                logits_processor=[guidance],
                max_new_tokens=work.max_tokens,
                eos_token_id=work.ends,
                pad_token_id=work.ends[0],
                do_sample=bool(sampling),
                **sampling,
            )
        projected = (time.perf_counter() - began) * len(work.ratios) / done
        if 2 <= done < len(work.ratios) and (done == 7 or projected > 1.25 * to_beat):
            return projected, True
    return projected, False


@torch.inference_mode()
def forward(upper: Any, lower: Any, work: Work, options: list[int], batch: int) -> Tensor:
    """Option probabilities from one pass of each model: [prompts, students, options]."""
    laws = torch.empty(len(work.prompts), len(work.ratios), len(options), device=upper.device)
    for prompts in _batches(_by_length(work.prompts), batch):
        ids, mask = _pad([work.prompts[prompt] for prompt in prompts], upper.device)
        strong, weak = (
            _forward(model, ids, mask, None, False).logits[:, :, options].float()
            for model in (upper, lower)
        )
        laws[prompts] = torch.lerp(weak, strong, laws.new_tensor(work.ratios)[:, None]).softmax(-1)
    return laws


def _forward(model: Any, ids: Tensor, mask: Tensor, cache: Any, use_cache: bool = True) -> Any:
    positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
    return model(
        ids, mask, position_ids=positions, cache=cache, use_cache=use_cache, logits_to_keep=1
    )


def _select(caches: list[Any], mask: Tensor, rows: list[int]) -> Tensor:
    for cache in caches:
        cache.batch_select_indices(torch.tensor(rows, device=mask.device))
    return mask[rows]


def _by_length(prompts: list[list[int]]) -> list[int]:
    return sorted(range(len(prompts)), key=lambda prompt: len(prompts[prompt]))


def _batches(rows: list[Any], most: int) -> Iterator[list[Any]]:
    count = -(-len(rows) // most)  # of even size, so that none is left nearly empty
    return (rows[n * len(rows) // count : (n + 1) * len(rows) // count] for n in range(count))


def _pad(prompts: list[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    longest = max(map(len, prompts))
    ids = [[0] * (longest - len(prompt)) + prompt for prompt in prompts]
    mask = [[0] * (longest - len(prompt)) + [1] * len(prompt) for prompt in prompts]
    return torch.tensor(ids, device=device), torch.tensor(mask, device=device)
