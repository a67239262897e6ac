"""Llamas with random weights, and a tokenizer in which each token is its own number."""

from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from simulee.engine.requests import Checkpoint

END = 0
# Width, inner width, layers, heads, key heads, vocabulary, and whether embeddings are tied.
SHAPES = {
    "8B": (4096, 14336, 32, 32, 8, 128_256, False),
    "3B": (3072, 8192, 28, 24, 8, 128_256, True),
    "1B": (2048, 8192, 16, 32, 8, 128_256, True),
    "small": (96, 128, 2, 6, 2, 2000, False),
    "tiny": (32, 64, 1, 2, 1, 2000, False),
}


def config_of(shape: str, most_layers: int = 99) -> LlamaConfig:
    width, inner, layers, heads, key_heads, vocabulary, tied = SHAPES[shape]
    return LlamaConfig(
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=min(layers, most_layers),
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        vocab_size=vocabulary,
        tie_word_embeddings=tied,
        max_position_embeddings=8192,
        eos_token_id=END,
    )


def made(config: LlamaConfig, folder: Path, device: str, dtype: str) -> tuple[Checkpoint, object]:
    """Saved for the engine, and in memory for transformers' loop."""
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    model.save_pretrained(folder)
    backend = Tokenizer(models.WordLevel({f"<{n}>": n for n in range(config.vocab_size)}, "<1>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token=text_of([END]), chat_template=template
    ).save_pretrained(folder)
    return Checkpoint(folder.name, folder), model


def text_of(tokens: list[int]) -> str:
    return " ".join(f"<{token}>" for token in tokens)


def weights(config: LlamaConfig) -> tuple[int, int]:
    """Those that every token is multiplied by, and those of the output layer."""
    width, keys = config.hidden_size, config.num_key_value_heads * config.head_dim
    layer = width * (2 * width + 2 * keys + 3 * config.intermediate_size)
    return config.num_hidden_layers * layer, width * config.vocab_size
