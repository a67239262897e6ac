"""vLLM's own scheduler and sampler, against the oracle and our engine."""

from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from simulee.engine.requests import Aside, Checkpoint, Noise, Student
from tests import tiny
from tests.engine.helpers import GREEDY, QUESTIONS, SAMPLED, ask, by_student, load, run
from tests.engine.vllm.shimmed import Shimmed, cancel_one, run_counting

pytestmark = pytest.mark.skipif(not find_spec("vllm"), reason="needs the vllm extra")
NEARLY_TWO_BLOCKS = "What is 38 + 47, or 83 + 74, or 9 + 12?"  # so replies outgrow the cache
OPTIONS = (" A", " B", " C")
SHAPE = {"head_dim": 32, "max_position_embeddings": 224}


@pytest.fixture(scope="module")
def bounds(tmp_path_factory):
    """Unlike in width, heads and padding. The lower one has an adapter."""
    folder = tmp_path_factory.mktemp("bounds")
    upper = tiny.save(folder / "upper", seed=1, spare=9, hidden_size=64, **SHAPE)
    lower = tiny.save(folder / "lower", seed=2, num_key_value_heads=4, **SHAPE)
    torch.manual_seed(0)
    config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(lower), config)
    adapted.save_pretrained(folder / "adapter")
    return Checkpoint("upper", upper), Checkpoint("lower", lower, folder / "adapter")


@pytest.fixture(scope="module")
def vllm(bounds):
    with closing(Shimmed(*bounds, num_gpu_blocks_override=9)) as engine:
        yield engine


def assert_alike(results, expected):
    for result, ours in zip(results, expected, strict=True):
        assert (result.error, result.prompts) == (None, ours.prompts)
        for name, glimpse in ours.glimpses.items():
            law = result.glimpses[name].probabilities
            assert law == pytest.approx(glimpse.probabilities, abs=1e-4)
        replies = (sorted(r.replies, key=lambda r: (r.cue, r.students)) for r in (result, ours))
        for reply, own in zip(*replies, strict=True):
            rough = {"probabilities": None, "upper": None}
            assert replace(reply, **rough) == replace(own, **rough)
            np.testing.assert_allclose(reply.probabilities or 0, own.probabilities or 0, atol=1e-4)
            assert not own.upper or reply.upper == pytest.approx(own.upper, abs=1e-4)


def test_mixed_ratios_in_one_batch_write_the_oracles_tokens_across_preemption(vllm, bounds):
    asides = {"hasty": Aside("Answer:", OPTIONS)}
    requests = [
        ask(NEARLY_TWO_BLOCKS, max_tokens=12, cues=("\nAnswer:",), options=OPTIONS, asides=asides),
        ask(QUESTIONS[1], GREEDY[1::2], 6, cues=("\nSo:", "\nOr:"), answer_tokens=3),
    ]
    results, preempted, cached = vllm.do(run_counting, requests)
    assert_alike(results, run(load(*bounds), requests))
    assert preempted and cached
    assert len(results[0].replies) > 2
    strong, weak = (AutoModelForCausalLM.from_pretrained(b.adapter or b.model) for b in bounds)
    strong.resize_token_embeddings(len(tokenizer := tiny.byte_level()))
    for student, reply in zip(GREEDY, by_student(results[0]), strict=True):
        models = (strong, tokenizer), (weak, tokenizer)
        tokens = tiny.oracle(*models, results[0].prompts[0], student.ratio, 12)
        assert reply.text == tokenizer.decode(tokens, skip_special_tokens=True)


def test_a_sample_follows_its_seed_and_no_one_else(vllm):
    request = ask(QUESTIONS[0], SAMPLED[2:5], 5)
    reseeded = replace(SAMPLED[2], seed=6)
    narrow = replace(request, key="narrow", students=(replace(reseeded, temperature=9),), top_p=0)
    (crowd,), (alone, nucleus, greedy) = (
        vllm.run([request]),
        vllm.run(
            [
                replace(request, students=(SAMPLED[2], reseeded)),
                narrow,
                replace(request, key="greedy", students=(GREEDY[2],)),
            ]
        ),
    )
    assert by_student(crowd)[0].text == by_student(alone)[0].text != by_student(alone)[1].text
    assert nucleus.replies[0].text == greedy.replies[0].text


def test_a_stop_or_a_cancelled_request_frees_its_place(vllm, bounds):
    whole = run(load(*bounds), [ask("When?", GREEDY[2:3], 8)])[0].replies[0].text
    kept = ask("When?", GREEDY[2:3], 100, stop=(whole[3:6],))
    draft, results, left = vllm.do(cancel_one, kept, ask("Is it so?", GREEDY[2:3], 100))
    assert_alike(results, run(load(*bounds), [kept]))
    assert draft[0] and not left
    (long,) = vllm.run([ask("word " * 300)])
    assert "exceed the upper bound's context" in long.error


def test_one_model_runs_as_it_is_with_personas_and_noise(bounds):
    cued = {"max_tokens": 4, "cues": ("\nAnswer:",), "options": OPTIONS}
    told = [Student("plain", 1.0), Student("told", 1.0, persona="You are five.")]
    requests = [ask("Why?", told, **cued), ask("How?", GREEDY[::2], noise=Noise(5, 1), **cued)]
    with closing(Shimmed(bounds[0], bounds[0])) as engine:
        assert_alike(engine.run(requests), run(load(bounds[0], bounds[0]), requests))
