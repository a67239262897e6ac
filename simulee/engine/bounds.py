"""Loads a bound: a model, an optional adapter, and its own tokenizer and chat template."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel

from simulee.engine.attention import ATTENTION
from simulee.engine.hardware import Hardware
from simulee.engine.kernels import pack
from simulee.engine.rendering import Renderer
from simulee.engine.requests import Checkpoint
from simulee.engine.student_mode import OPEN, Activation
from simulee.errors import SimuleeError

_WINDOW_IN_MASK = ("phimoe", "qwen2_moe")  # they never tell the attention function
_EMBEDDING = re.compile(r"(embed_tokens|lm_head)(\.base_layer)?\.weight$")


class Reader:
    """A bound without its weights: how it reads a prompt, and where it stops."""

    def __init__(self, checkpoint: Checkpoint, *, lower: bool = False) -> None:
        """As a lower bound, a [hal] model replies in student mode."""
        with loading(checkpoint):
            self.tokenizer = load_tokenizer(checkpoint)
            self.has_modes = OPEN in self.tokenizer.get_added_vocab()
            opens = lower and self.has_modes
            self.renderer = Renderer(self.tokenizer, checkpoint.prefix or OPEN * opens)
            config = AutoConfig.from_pretrained(checkpoint.model, trust_remote_code=False)
            self.ends = self.renderer.end_of_turn() | _declared_ends(checkpoint.model, config)
        self.context = _context(config.get_text_config())
        self.heads: int = getattr(config.get_text_config(), "num_attention_heads", 0)
        self.window: int | None = getattr(config.get_text_config(), "sliding_window", None)


def load_model(
    checkpoint: Checkpoint, hardware: Hardware, tokenizer: Any, activation: Activation
) -> PreTrainedModel:
    """The model, ready for tree attention. An activated adapter goes into `activation`."""
    config = AutoConfig.from_pretrained(checkpoint.model, trust_remote_code=False)
    cpu = hardware.device == "cpu"
    weights = _read_weights(checkpoint.model) if cpu else None
    model, report = _model_class(config).from_pretrained(
        None if weights else checkpoint.model,
        config=config,
        state_dict=weights or None,
        # On a CPU, weights are read as they were stored and converted a layer at a time.
        dtype="auto" if cpu and not checkpoint.adapter else hardware.dtype,
        attn_implementation=ATTENTION,
        output_loading_info=True,
    )
    del weights
    if missing := report["missing_keys"]:  # transformers would fill them with random numbers
        raise SimuleeError(f"it lacks weights for {min(missing)}")
    model.to(hardware.device)
    if checkpoint.adapter:
        adapted = with_adapter(model, checkpoint.adapter, tokenizer)
        activated = _is_activated(adapted.active_peft_config, tokenizer)
        model = activation.take(adapted) if activated else adapted.merge_and_unload()
    if cpu:
        pack(model, hardware)
    activation.attach(model)
    return model.eval()


@contextmanager
def loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Keep transformers quiet, and say which bound a failure belongs to."""
    transformers.logging.disable_progress_bar()
    try:
        with torch.no_grad():
            yield
    except Exception as error:  # a damaged folder fails in as many ways as it has files
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise SimuleeError(f"cannot load {checkpoint.name}: {reason}") from error


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    own = checkpoint.adapter and (checkpoint.adapter / "tokenizer_config.json").exists()
    folder = checkpoint.adapter if own else checkpoint.model
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, mistral_format=False)


def _read_weights(folder: Path) -> dict[str, torch.Tensor]:
    """Read, not mapped: a mapped file would stay in memory beside the packed weights."""
    files, index = {folder / "model.safetensors"}, folder / "model.safetensors.index.json"
    if not (folder / "model.safetensors").exists():
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
        files = {folder / shard for shard in shards}
    return {k: v for file in files for k, v in load_file(file, backend="pread").items()}


def _model_class(config: Any) -> Any:
    """Refuses, by name, a model that tree attention would not reproduce."""
    kind: Any = transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    if kind is None or config.is_encoder_decoder:
        raise SimuleeError(f"{config.model_type} is not a causal language model")
    layers = set(getattr(config.get_text_config(), "layer_types", None) or ())
    if others := layers - {"full_attention", "sliding_attention"}:
        raise SimuleeError(
            f"recurrent or chunked layers ({', '.join(sorted(others))}) are not supported"
        )
    window = getattr(config, "sliding_window", None) or math.inf
    if config.model_type in _WINDOW_IN_MASK and window < config.max_position_embeddings:
        raise SimuleeError(f"{config.model_type}'s sliding window is not supported")
    if not kind._supports_attention_backend:
        raise SimuleeError(f"{config.model_type}'s own attention code is not supported")
    return kind


def with_adapter(model: Any, adapter: Path, tokenizer: Any) -> Any:
    from peft import PeftModel, load_peft_weights
    from peft.tuners.lora import LoraLayer

    tokens = max(tokenizer.get_vocab().values()) + 1
    # One that was trained with resized embeddings saves them whole, or else adds tokens.
    weights = load_peft_weights(str(adapter), device="cpu")
    saved = (len(weight) for name, weight in weights.items() if _EMBEDDING.search(name))
    rows = next(saved, max(tokens, model.get_input_embeddings().num_embeddings))
    model.resize_token_embeddings(rows, mean_resizing=False)
    adapted = PeftModel.from_pretrained(model, str(adapter))
    tables = model.get_input_embeddings(), model.get_output_embeddings()
    if any(isinstance(table, LoraLayer) for table in tables):
        # If the two are tied, merging into one would change both.
        head = getattr(tables[1], "base_layer", tables[1])
        head.weight = torch.nn.Parameter(head.weight.clone())
        model.config.tie_word_embeddings = False
    return adapted


def _is_activated(config: Any, tokenizer: Any) -> bool:
    if config.is_prompt_learning:
        raise SimuleeError("prompt-tuned adapters are not supported")
    invocation = getattr(config, "alora_invocation_tokens", None)
    if invocation and invocation != [tokenizer.get_added_vocab().get(OPEN)]:
        raise SimuleeError(f"an activated adapter is supported only if {OPEN} invokes it")
    return bool(invocation)


def _declared_ends(folder: Path, config: Any) -> set[int]:
    file = folder / "generation_config.json"
    ends = json.loads(file.read_bytes()).get("eos_token_id") if file.exists() else None
    ends = ends or getattr(config.get_text_config(), "eos_token_id", None) or []
    return {ends} if isinstance(ends, int) else set(ends)


def _context(config: Any) -> int:
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        # Past this length, one long prompt would change the rotation of every row in its batch.
        return rope["original_max_position_embeddings"]
    return config.max_position_embeddings
