"""Bounds with two vocabularies, against a naive, uncached q."""

import math

import pytest
import torch
from tokenizers import Tokenizer, decoders, models
from transformers import PreTrainedTokenizerFast

from simulee.engine.rendering import Renderer
from simulee.engine.vocabulary import Bridge, Speller
from simulee.errors import SimuleeError
from tests import tiny
from tests.engine.helpers import GREEDY, QUESTIONS, ask, by_student, load, run

TOKENIZERS = {
    "large": lambda: tiny.byte_level(600),
    "small": lambda: tiny.byte_level(300),
    "as wide": lambda: tiny.byte_level(len(tiny.sentencepiece())),
    "sentencepiece": tiny.sentencepiece,
}


def naive_q(upper, lower, pieces, lower_ends):
    """log q and log P_upper over the tokens that have pieces, a token at a time."""
    strong, weak = upper.double().softmax(-1).tolist(), lower.double().softmax(-1).tolist()
    weak[min(lower_ends)] = sum(weak[end] for end in lower_ends)
    mass = {}
    for token, spelled in enumerate(pieces):
        if spelled:
            mass[spelled[0]] = mass.get(spelled[0], 0) + strong[token]
    return {
        token: (math.log(weak[p[0]] * strong[token] / mass[p[0]]), math.log(strong[token]))
        for token, p in enumerate(pieces)
        if p
    }


@pytest.mark.parametrize(
    "names",
    [
        ("large", "small"),
        ("small", "large"),
        ("as wide", "sentencepiece"),
        ("sentencepiece", "small"),
    ],
)
def test_greedy_tokens_equal_a_naive_q(names, tmp_path):
    folders = [tiny.save(tmp_path / n, tokenizer=TOKENIZERS[n](), seed=len(n)) for n in names]
    (upper, tokenizer), (lower, lower_tokenizer) = map(tiny.load, folders)
    ends, lower_ends = (Renderer(t).end_of_turn() for t in (tokenizer, lower_tokenizer))
    pieces = Bridge(tokenizer, lower_tokenizer, ends, lower_ends, "cpu").pieces
    requests = [ask(question, max_tokens=10) for question in QUESTIONS[:2]]
    for request, result in zip(requests, run(load(*folders), requests), strict=True):
        start = tiny.encode(tokenizer, result.prompts[0])
        lower_start = tiny.encode(
            lower_tokenizer, Renderer(lower_tokenizer).render(request.prompts[0])
        )
        for student, reply in zip(GREEDY, by_student(result), strict=True):
            written, p = [], student.ratio
            while len(written) < 10:
                fed = lower_start + [piece for token in written for piece in pieces[token]]
                laws = naive_q(
                    tiny.logits(upper, start + written), tiny.logits(lower, fed), pieces, lower_ends
                )
                token = max(laws, key=lambda t: (1 - p) * laws[t][0] + p * laws[t][1])
                if token in ends:
                    break
                written.append(token)
            assert reply.text == tokenizer.decode(written, skip_special_tokens=True)


@pytest.mark.parametrize("lower", TOKENIZERS)
def test_pieces_spell_the_same_text_and_special_tokens_have_none(lower):
    upper, lower = tiny.byte_level(600), TOKENIZERS[lower]()
    pieces = Bridge(upper, lower, {2}, {3}, "cpu").pieces
    text = "What is 345 × 6789, é 漢?\n  Answer: B"
    assert lower.decode([p for token in tiny.encode(upper, text) for p in pieces[token]]) == text
    assert pieces[:4] == [[], [], [3], []]


def test_with_one_vocabulary_q_is_the_lower_bounds_own_law():
    tokenizer = tiny.byte_level()
    upper, lower = torch.randn(2, 3, len(tokenizer), generator=torch.Generator().manual_seed(0))
    q = Bridge(tokenizer, tokenizer, {3}, {3}, "cpu").carry(upper, lower)
    assert torch.allclose(q[:, 3:], lower[:, 3:], atol=1e-5)


def test_tokens_that_are_not_bytes_are_refused():
    backend = Tokenizer(models.WordPiece({"[UNK]": 0, "play": 1, "##ing": 2}, unk_token="[UNK]"))
    backend.decoder = decoders.WordPiece()
    with pytest.raises(SimuleeError, match="cannot be compared as bytes"):
        Speller(PreTrainedTokenizerFast(tokenizer_object=backend))
