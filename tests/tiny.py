"""Tiny random models and their tokenizers, and what transformers itself makes of them."""

import json
from functools import cache
from pathlib import Path

import torch
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
    UnbatchedClassifierFreeGuidanceLogitsProcessor,
)

CORPUS = [
    *(Path(__file__).parents[1] / "examples" / "bank.csv").read_text("utf-8").splitlines(),
    *["You are a student sitting a test. Answer: A B C D Yes No so: 12 345 6789 é×"] * 9,
]
SPECIAL = ["<s>", "<|im_start|>", "<|im_end|>", "<|end|>"]
CHATML = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
NO_SYSTEM_ROLE = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'system' %}"
    "{{ raise_exception('no system role') }}{% elif m.role == 'user' %}"
    "[INST] {{ m.content }} [/INST]{% else %}{{ m.content }}<|end|>{% endif %}{% endfor %}"
)


def _wrap(backend, template):
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="<|end|>", chat_template=template
    )


def byte_level(size=400, template=CHATML):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=SPECIAL,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(CORPUS, trainer)
    return _wrap(backend, template)


def sentencepiece(size=200):
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=SPECIAL, show_progress=False)
    learner.train_from_iterator(CORPUS, trainer)
    learned = json.loads(learner.to_str())["model"]
    vocab = learned["vocab"] | {f"<0x{b:02X}>": len(learned["vocab"]) + b for b in range(256)}
    backend = Tokenizer(models.BPE(vocab, list(map(tuple, learned["merges"])), byte_fallback=True))
    backend.add_special_tokens(SPECIAL)
    backend.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    backend.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1),
        ]
    )
    return _wrap(backend, NO_SYSTEM_ROLE)


def save(
    folder,
    kind="llama",
    tokenizer=None,
    seed=0,
    spare=0,
    stored=torch.float32,
    ending=2,
    **settings,
):
    """`spare` pads the output layer beyond the real tokens."""
    tokenizer = tokenizer or byte_level()
    shape = {
        "vocab_size": len(tokenizer) + spare,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 1024,
        "initializer_range": 0.25,
        "bos_token_id": 0,
        "eos_token_id": 3,
        "pad_token_id": None,
    }
    torch.manual_seed(seed)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **shape | settings))
    model.get_output_embeddings().weight.data[2:4] *= (
        ending  # so that some replies end by themselves
    )
    model.to(stored).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@cache
def load(folder):
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return model.eval(), AutoTokenizer.from_pretrained(folder)


def encode(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False)


@torch.no_grad()
def oracle(upper, lower, prompt, ratio, max_tokens, ends=(2, 3)):
    """The greedy tokens of transformers' guidance processor, which is the paper's formula."""
    (strong, tokenizer), (weak, _) = upper, lower
    ids = torch.tensor([encode(tokenizer, prompt)])
    guidance = UnbatchedClassifierFreeGuidanceLogitsProcessor(ratio, weak, ids)
    written = strong.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        logits_processor=[guidance],
        do_sample=False,
        max_new_tokens=max_tokens,
        eos_token_id=list(ends),
        pad_token_id=ends[0],
    )[0, ids.shape[1] :].tolist()
    return written[:-1] if written[-1] in ends else written


@torch.no_grad()
def logits(model, tokens):
    return model(torch.tensor([tokens])).logits[0, -1]
