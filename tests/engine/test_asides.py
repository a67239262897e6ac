from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from simulee.engine.requests import Aside, Student
from simulee.engine.scheduler import Limits
from tests.engine.helpers import QUESTIONS, ask, by_student, load, run

OPTIONS = (" A", " B")
ASIDES = {"state": Aside("", OPTIONS, with_state=True), "hasty": Aside("Answer:", OPTIONS)}


def requests(**more):
    return [ask(q, cues=("\nAnswer:",), options=OPTIONS, **more) for q in QUESTIONS]


@pytest.mark.parametrize("limits", [None, Limits(tokens=24, branches=4, cache=150)])
def test_asides_equal_a_plain_forward_pass_and_change_no_reply(pair, limits):
    model = AutoModelForCausalLM.from_pretrained(pair[0], dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(pair[0])
    outputs = []
    for layer in model.model.layers:
        layer.register_forward_hook(lambda _, __, output: outputs.append(output[0, -1]))
    plain = run(load(*pair), requests())
    for before, result in zip(
        plain, run(load(*pair, limits=limits), requests(asides=ASIDES)), strict=True
    ):
        assert [r.text for r in by_student(result)] == [r.text for r in by_student(before)]
        assert not result.glimpses["hasty"].state
        outputs.clear()
        tokens = tokenizer.encode(result.prompts[0], add_special_tokens=False)
        with torch.no_grad():
            model(torch.tensor([tokens]))
        middle = outputs[len(outputs) // 2]
        state = np.frombuffer(result.glimpses["state"].state, np.float16)
        np.testing.assert_allclose(state, middle / middle.square().mean().sqrt(), atol=5e-3)

    upper = (Student("upper", 1.0),)
    snap = run(load(*pair), [ask(QUESTIONS[-1], upper, 0, opening="Answer:", options=OPTIONS)])
    expected = snap[0].replies[0].probabilities[0]
    assert result.glimpses["hasty"].probabilities == pytest.approx(expected, abs=1e-5)


def test_a_reply_carries_the_upper_bounds_own_law_where_it_was_read(pair):
    request = requests()[0]
    strongest = by_student(run(load(*pair), [request])[0])[-1]
    assert strongest.upper == pytest.approx(strongest.probabilities[-1], abs=1e-6)

    weakest = replace(request, students=(Student("lower", 0.0),), asides=ASIDES)
    (result,) = run(load(*pair), [weakest])
    assert result.replies[0].upper is None
    assert result.glimpses["state"].state


def test_an_aside_that_cannot_be_asked_is_left_out_and_fails_nothing(pair):
    asides = {"alike": Aside("So", (" Qa", " Qb", " Z")), "state": ASIDES["state"]}
    (result,) = run(load(*pair), [ask("Why?", max_tokens=2, asides=asides)])
    assert (result.error, list(result.glimpses), bool(result.replies)) == (None, ["state"], True)
