"""[hal] models in the engine, against stock PEFT."""

from dataclasses import replace

import pytest
import torch
from peft import AutoPeftModelForCausalLM
from transformers import AutoTokenizer

from simulee import SimuleeError
from simulee.engine.requests import Checkpoint, Message, Student
from simulee.engine.scheduler import Limits
from tests import tiny
from tests.engine.helpers import GREEDY, QUESTIONS, ask, by_student, load, run, texts
from tuning.learner import adapted
from tuning.recipe import Recipe, Settings

HISTORY = (
    Message("user", "What is [hal] 3 + 4?"),
    Message("assistant", "It is 12"),
    Message("user", "Try again."),
)


def hal(folder, activated=True, tied=True, spare=0, **config):
    """An adapter with random weights, which often closes its turn."""
    base = Checkpoint("base", tiny.save(folder / "base", tie_word_embeddings=tied, spare=spare))
    tokenizer = AutoTokenizer.from_pretrained(base.model)
    model = adapted(base, tokenizer, Recipe("", "", Settings(rank=4), True, activated), "float32")
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.3 if "token" in name else 0.15)
    vars(model.active_peft_config).update(config)
    model.save_pretrained(folder / "hal", save_embedding_layers=False)
    tokenizer.save_pretrained(folder / "hal")
    return base, Checkpoint("hal", base.model, folder / "hal")


def mixed_by_hand(tuned, prompt, ratio):
    model = AutoPeftModelForCausalLM.from_pretrained(tuned.adapter).eval()
    tokenizer = AutoTokenizer.from_pretrained(tuned.adapter)
    opener, close = tokenizer.convert_tokens_to_ids(["[hal]", "[/hal]"])
    read, written = tiny.encode(tokenizer, prompt), []
    while len(written) < 12:
        tutor = tiny.logits(model, read + written)[:opener]
        student = tiny.logits(model, [*read, opener, *written])
        student[2] = student[[2, close]].logsumexp(0)
        if (token := torch.lerp(student[:opener], tutor, ratio).argmax().item()) in (2, 3):
            break
        written.append(token)
    return tokenizer.decode(written, skip_special_tokens=True)


@pytest.mark.parametrize(
    ("activated", "tied", "spare"), [(True, True, 0), (True, False, 8), (False, True, 0)]
)
def test_one_model_is_both_bounds_and_writes_what_stock_peft_would(
    activated, tied, spare, tmp_path
):
    _, tuned = hal(tmp_path, activated, tied, spare)
    engine = load(tuned, tuned, limits=Limits(tokens=40, branches=8, cache=300))
    assert engine._upper.network is engine._lower.network
    requests = [replace(ask("history", max_tokens=12), prompts=(HISTORY,))]
    results = run(engine, [*requests, *(ask(q, max_tokens=12) for q in QUESTIONS)])
    assert len({reply.text for result in results for reply in result.replies}) > 3
    for result in results:
        replies = by_student(result)
        for student, reply in zip(GREEDY[::2], replies[::2], strict=True):
            assert reply.text == mixed_by_hand(tuned, result.prompts[0], student.ratio)


def test_an_activated_tutor_is_exactly_the_base_also_after_student_turns(tmp_path):
    base, tuned = hal(tmp_path)
    students = (Student("student", 0.0), Student("tutor", 1.0), Student("warm", 1.0, 1.5))
    request = replace(ask("", students, cues=(" so",), options=(" A", " B")), prompts=(HISTORY,))
    request = replace(request, prompts=((replace(HISTORY[0], content="3 + 4?"), *HISTORY[1:]),))
    ours, plain = (by_student(run(load(m, m), [request])[0]) for m in (tuned, base))
    assert ours[0].text != plain[0].text
    for tutor, original in zip(ours[1:], plain[1:], strict=True):
        assert tutor.text == original.text
        assert tutor.upper == pytest.approx(original.upper, abs=1e-5)
    assert texts(load(base, tuned), [request]) == texts(load(tuned, tuned), [request])


def test_an_adapter_with_another_invocation_is_refused(tmp_path):
    base, tuned = hal(tmp_path, alora_invocation_tokens=[5, 6])
    with pytest.raises(SimuleeError, match="only if"):
        load(base, tuned)
