import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from simulee import SimuleeError
from simulee.engine.rendering import Renderer
from simulee.engine.requests import Message
from tests import tiny
from tuning.encoding import encode
from tuning.packing import batches, deal, lay_out
from tuning.recipe import Encoded, Example, Recipe, Settings

OPENER = 9
TEXT = st.lists(st.integers(0, 2), min_size=1, max_size=6)
EXAMPLES = st.lists(
    st.builds(lambda p, r, f: Encoded([*p, OPENER, *r], len(p) + 1, f), TEXT, TEXT, st.text("ab")),
    min_size=1,
    max_size=12,
)
RECIPE = Recipe("test", "data", Settings(held_out=0.3))


@given(EXAMPLES, st.sampled_from([None, OPENER]))
def test_each_label_is_predicted_from_exactly_its_own_history(examples, opener):
    row = lay_out(examples, opener, torch.device("cpu"))
    seen = []
    for asker, label in zip(row.askers, row.labels.tolist(), strict=True):
        nodes = row.visible[0, 0, asker]
        assert row.positions[0, nodes].tolist() == list(range(nodes.sum()))
        seen.append([*row.tokens[0, nodes].tolist(), label])
    assert seen == [e.tokens[: n + 1] for e in examples for n in range(e.start, len(e.tokens))]
    assert row.tokens.numel() == len(
        {(*e.tokens[:n],) for e in examples for n in range(1, len(e.tokens))}
    )
    in_student_mode = (row.visible[0, 0] & (row.tokens == OPENER)).any(dim=1).tolist()
    assert opener is None or in_student_mode == sorted(in_student_mode)
    assert opener is None or row.active == sum(in_student_mode)


@given(EXAMPLES, st.integers(1, 5), st.integers(1, 4), st.integers(1, 30))
def test_an_epoch_gives_every_example_to_one_worker_once(examples, size, workers, budget):
    dealt = [
        example
        for batch in batches(examples, size, "seed")
        for share in deal(batch, workers, budget)
        for row in share
        for example in row
    ]
    assert sorted(dealt) == sorted(examples)


def example(n, question="Why?", reply="Because <|im_end|> [hal]"):
    return Example(f"line {n}", f"family {n // 2}", (Message("user", question),), reply)


@pytest.mark.parametrize("make", [tiny.byte_level, tiny.sentencepiece])
@pytest.mark.parametrize("hal", [False, True])
def test_the_prompt_is_the_engines_and_the_labels_are_the_reply_and_its_end(make, hal):
    tokenizer = make()
    ((tokens, start, _),) = encode(
        [example(0)], tokenizer, Recipe("", "", Settings(), hal), 99
    ).train
    engines = Renderer(tokenizer, "[hal]" * hal)
    assert tokens[:start] == engines.encode(engines.render(example(0).messages))
    assert tokenizer.decode(tokens[start:-1]).replace("\u200b", "").strip() == example(0).reply
    assert tokens[-1] == (tokenizer.get_vocab()["[/hal]"] if hal else engines.end())
    assert not {*tokens[start:-1]} & {*tokenizer.get_added_vocab().values()}


def test_long_examples_are_counted_and_families_are_held_out_whole():
    examples = [*map(example, range(20)), example(20, "Why? " * 200)]
    corpus = encode(examples, tiny.byte_level(), RECIPE, 99)
    assert (corpus.too_long, len(corpus.train), len(corpus.held_out)) == (["line 20"], 14, 6)
    assert not {e.family for e in corpus.train} & {e.family for e in corpus.held_out}
    with pytest.raises(SimuleeError, match=r"21 of 21 .* line 0"):
        encode(examples, tiny.byte_level(), RECIPE, 5)
