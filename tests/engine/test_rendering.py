import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulee.engine.rendering import Renderer
from simulee.engine.requests import Message
from tests import tiny

HELLO = [Message("system", "Be brief."), Message("user", "Hello")]
RENDERER = Renderer(tiny.byte_level())


def test_there_is_one_start_token():
    assert RENDERER.encode(RENDERER.render(HELLO)).count(0) == 1


@given(st.lists(st.sampled_from([*tiny.SPECIAL, "<", "|", "{x}", "{{ 7 * 7 }}", "[hal]", " a"])))
def test_an_items_text_stays_text_and_the_prompt_encodes_the_same_anywhere(parts):
    text = "".join(parts)
    prompt = RENDERER.render([Message("user", text)])
    tokens = RENDERER.encode(prompt)
    assert [token for token in tokens if token < 4] == [0, 1, 2, 1]
    assert tokens == tiny.encode(RENDERER.tokenizer, prompt)
    assert text in prompt.replace("\u200b", "")


def test_the_date_is_fixed():
    template = "{% if strftime_now is defined %}{{ strftime_now('%d %b %Y') }}{% endif %}"
    assert (
        Renderer(tiny.byte_level(template=template + tiny.CHATML))
        .render(HELLO)
        .startswith("01 Jan 2025")
    )


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("{% if enable_thinking is false %}[quiet]{% endif %}", "[quiet]"),
        ("<think>", "<think>\n</think>\n\n"),
    ],
)
def test_thinking_is_off(ending, expected):
    assert Renderer(tiny.byte_level(template=tiny.CHATML + ending)).render(HELLO).endswith(expected)


def test_instructions_reach_a_template_with_no_system_role():
    assert Renderer(tiny.sentencepiece()).render(HELLO) == "<s>[INST] Be brief.\n\nHello [/INST]"


def test_a_base_model_gets_a_plain_layout_then_the_prefix_and_the_opening():
    prompt = Renderer(tiny.byte_level(template=None), prefix="Um. ").render(HELLO, "Answer:")
    assert prompt == "<s>System:\nBe brief.\n\nUser:\nHello\n\nAssistant:\nUm. Answer:"


@pytest.mark.parametrize(
    "tokenizer", [tiny.byte_level(), tiny.byte_level(260), tiny.sentencepiece()]
)
def test_options_are_the_tokens_that_prompt_plus_letter_encodes_to(tokenizer):
    renderer, options = Renderer(tokenizer), (" A", " B", " C")
    prompt = renderer.render(HELLO, "Answer:")
    cue, letters = renderer.encode_cue("", options)
    for option, letter in zip(options, letters, strict=True):
        assert renderer.encode(prompt + option) == [*renderer.encode(prompt), *cue, letter]


def test_a_turn_ends_at_the_templates_marker_as_well_as_the_end_token():
    assert RENDERER.end_of_turn() == {2, 3}


@pytest.mark.parametrize("cue", ["\nAnswer:", " Answer:", "\n\nFinal answer:"])
def test_a_cue_keeps_its_white_space_where_the_tokenizer_joins_it_to_punctuation(cue):
    tokenizer = tiny.byte_level()
    tokenizer.add_tokens([":\n", ".\n"])
    renderer = Renderer(tokenizer)
    assert renderer.decode(renderer.encode_cue(cue, ())[0]) == cue


def test_truncation_and_padding_saved_with_a_tokenizer_are_ignored():
    tokenizer = tiny.byte_level()
    tokenizer.backend_tokenizer.enable_truncation(4)
    tokenizer.backend_tokenizer.enable_padding(length=99)
    prompt = RENDERER.render(HELLO)
    assert Renderer(tokenizer).encode(prompt) == RENDERER.encode(prompt)


def test_hal_in_an_item_stays_text():
    tokenizer = tiny.byte_level()
    tokenizer.add_tokens(["[hal]", "[/hal]"], special_tokens=True)
    renderer = Renderer(tokenizer, "[hal]")
    tokens = renderer.encode(renderer.render([Message("user", "a [hal] b [/hal]")]))
    opener, close = tokenizer.convert_tokens_to_ids(["[hal]", "[/hal]"])
    assert (tokens.index(opener), close in tokens) == (len(tokens) - 1, False)
