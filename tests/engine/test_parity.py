"""The engine against transformers' own forward pass and guidance processor."""

import shutil

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

from simulee.engine.requests import Checkpoint, Student
from simulee.errors import SimuleeError
from tests import tiny
from tests.engine.helpers import (
    GREEDY,
    QUESTIONS,
    ask,
    assert_equals_oracle,
    by_student,
    load,
    run,
    texts,
)

OPTIONS = (" A", " B", " C", " D")
SHAPES = {
    "llama": {"tie_word_embeddings": True},
    "llama stored in bfloat16": {"stored": torch.bfloat16},
    "qwen2": {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1},
    "qwen3": {},
    "mistral": {"sliding_window": 7},
    "smollm3": {"no_rope_layer_interval": 2},
    "gemma3_text": {"sliding_window": 7, "stored": torch.bfloat16},
    "phi3": {},
    "gpt2": {},
    "gpt_neox": {},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_greedy_tokens_equal_the_oracles(shape, tmp_path):
    kind = shape.split()[0]
    upper, lower = (tiny.save(tmp_path / str(n), kind, seed=n, **SHAPES[shape]) for n in (1, 2))
    results = assert_equals_oracle(load(upper, lower), tiny.load(upper), tiny.load(lower))
    assert any(len(result.replies) > 1 for result in results)


def test_the_ends_are_the_bare_models_and_cost_only_one(pair):
    for ratio, folder in ((1, pair[0]), (0, pair[1])):
        engine = load(*pair)
        (result,) = run(engine, [ask(QUESTIONS[0], [Student("end", ratio)])])
        model, tokenizer = tiny.load(folder)
        ids = torch.tensor([tiny.encode(tokenizer, result.prompts[0])])
        bare = model.generate(ids, do_sample=False, max_new_tokens=16, eos_token_id=[2, 3])
        assert result.replies[0].text == tokenizer.decode(
            bare[0, ids.shape[1] :], skip_special_tokens=True
        )
        assert engine.scheduler.tokens_read[ratio] == 0


def test_either_end_token_ends_a_reply(pair):
    upper, lower = map(tiny.load, pair)
    questions = [f"Question {n}" for n in range(4)]
    results = assert_equals_oracle(load(*pair), upper, lower, questions, max_tokens=40)
    ended = {
        tiny.oracle(upper, lower, result.prompts[0], student.ratio, reply.tokens + 1, ends=(-1,))[
            -1
        ]
        for result in results
        for student, reply in zip(GREEDY, by_student(result), strict=True)
        if not reply.cut_off
    }
    assert ended == {2, 3}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.25)])
def test_option_probabilities_are_the_mixed_logits_softmax(pair, dtype, tolerance):
    (upper, tokenizer), (lower, _) = map(tiny.load, pair)
    requests = [ask(q, max_tokens=0, opening="Answer:", options=OPTIONS) for q in QUESTIONS]
    for result in run(load(*pair, dtype), requests):
        endings = [tiny.encode(tokenizer, result.prompts[0] + option) for option in OPTIONS]
        read, letters = endings[0][:-1], [ending[-1] for ending in endings]
        strong, weak = (tiny.logits(model, read)[letters] for model in (upper, lower))
        for student, law in zip(GREEDY, result.replies[0].probabilities, strict=True):
            expected = (student.ratio * strong + (1 - student.ratio) * weak).log_softmax(-1)
            assert (torch.tensor(law).log() - expected).abs().max() < tolerance


def test_the_cue_follows_the_working(pair):
    models = upper, lower = [tiny.load(folder) for folder in pair]
    engine, tokenizer, student = load(*pair), upper[1], Student("s", 0.5)
    (read,) = run(engine, [ask("Q", [student], cues=("\nAnswer:",), options=OPTIONS)])
    (written,) = run(engine, [ask("Q", [student], cues=("\nAnswer:",), answer_tokens=1)])
    tokens = tiny.encode(tokenizer, read.prompts[0]) + tiny.oracle(
        upper, lower, read.prompts[0], 0.5, 16
    )
    tokens += tiny.encode(tokenizer, "\nAnswer:")
    mixed = sum(tiny.logits(model, tokens) for model, _ in models) / 2
    letters = [tiny.encode(tokenizer, option)[0] for option in OPTIONS]
    assert read.replies[0].probabilities[0] == pytest.approx(mixed[letters].softmax(-1), abs=1e-5)
    assert written.replies[0].answer == tokenizer.decode(mixed.argmax()).strip()
    assert written.replies[0].answer_cut_off
    assert written.replies[0].text == read.replies[0].text


def test_padded_output_layers_of_different_widths_are_cut_to_real_tokens(pair, tmp_path):
    padded = []
    for spare, folder in zip((24, 112), pair, strict=True):
        model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), tiny.load(folder)[1]
        model.resize_token_embeddings(len(tokenizer) + spare, mean_resizing=False)
        model.lm_head.weight.data[len(tokenizer) :] *= 50
        model.save_pretrained(tmp_path / folder.name)
        tokenizer.save_pretrained(tmp_path / folder.name)
        padded.append(tmp_path / folder.name)
    requests = [ask(question) for question in QUESTIONS]
    assert texts(load(*padded), requests) == texts(load(*pair), requests)


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
@pytest.mark.parametrize("layers", ["all-linear", ["lm_head"], ["embed_tokens"]])
def test_an_adapter_acts_as_it_does_in_stock_peft(layers, pair, tmp_path):
    base = tiny.save(tmp_path / "base", seed=2, tie_word_embeddings=True)
    config = LoraConfig(r=4, target_modules=layers, init_lora_weights=False)
    get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).save_pretrained(tmp_path)
    stock = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), tmp_path).eval()
    engine = load(pair[0], Checkpoint("tuned", base, tmp_path))
    assert_equals_oracle(engine, tiny.load(pair[0]), (stock, None))
    assert texts(engine, [ask("Q")]) != texts(load(pair[0], base), [ask("Q")])


@pytest.mark.parametrize("rows", [400, 448])
def test_an_adapter_trained_with_resized_embeddings_loads(rows, pair, tmp_path):
    base = tiny.save(tmp_path / "base", spare=16)
    model = AutoModelForCausalLM.from_pretrained(base)
    model.resize_token_embeddings(rows, mean_resizing=False)
    tuned = get_peft_model(model, LoraConfig(target_modules=["q_proj"], init_lora_weights=False))
    tuned.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    tuned.merge_and_unload().save_pretrained(tmp_path / "merged")
    tiny.load(base)[1].save_pretrained(tmp_path / "merged")
    engine = load(pair[0], Checkpoint("tuned", base, tmp_path / "adapter"))
    assert texts(engine, [ask("Q")]) == texts(load(pair[0], tmp_path / "merged"), [ask("Q")])


def test_shards_load_and_stray_weight_files_are_ignored(pair, tmp_path):
    model, tokenizer = tiny.load(pair[0])
    model.save_pretrained(tmp_path, max_shard_size="40KB")
    tokenizer.save_pretrained(tmp_path)
    shutil.copy(pair[1] / "model.safetensors", tmp_path / "model.old.safetensors")
    assert texts(load(tmp_path, pair[1]), [ask("Q")]) == texts(load(*pair), [ask("Q")])


@pytest.mark.parametrize(
    ("kind", "settings", "named"),
    [
        ("gemma2", {}, "soft-capping"),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, "recurrent"),
        ("bloom", {}, "bloom's own attention"),
        ("doge", {}, "a mask of its own"),
        ("phimoe", {"sliding_window": 8, "num_local_experts": 2}, "sliding window"),
    ],
)
def test_attention_that_would_be_wrong_is_refused_by_name(kind, settings, named, pair, tmp_path):
    with pytest.raises(SimuleeError, match=named):
        load(tiny.save(tmp_path, kind, **settings), pair[1])


def test_damaged_weights_get_a_message(pair, tmp_path):
    folder = tiny.save(tmp_path / "cut")
    (folder / "model.safetensors").write_bytes(b"half a file")
    with pytest.raises(SimuleeError, match="cannot load cut"):
        load(folder, pair[1])


def test_missing_weights_are_not_made_up(pair, tmp_path):
    folder = tiny.save(tmp_path / "short")
    config = folder / "config.json"
    config.write_text(
        config.read_text().replace('"num_hidden_layers": 2', '"num_hidden_layers": 3')
    )
    with pytest.raises(SimuleeError, match="lacks weights"):
        load(folder, pair[1])
