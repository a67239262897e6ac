import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.scoring.short_text import matches_text


@pytest.mark.parametrize(
    "answer",
    [
        *["paris", " **Paris**.", "_Paris_", '"Paris!"', "'Paris'", r"\boxed{\text{Paris}}"],
        *["It is Paris.", "It’s Paris", "The capital of France is Paris", "Paris is the capital."],
        *["Paris, France", "Paris (on the Seine)", "Paris, not Lyon", "Paris. It is not Lyon."],
    ],
)
def test_an_answer_that_asserts_the_key_is_right(answer):
    assert matches_text(answer, ["Paris"]) is True


@pytest.mark.parametrize(
    "answer",
    [
        *["not Paris", "It isn't in Paris", "Paris is not the capital", "Lyon, not Paris"],
        *[
            "Paris or Lyon",
            "Lyon or Paris",
            "Paris, or Lyon",
            "Paris and Lyon",
            "Paris, Lyon, Nice",
        ],
        *["Parisian", "Paris Hilton", "north of Paris", "Lyon, because the other is Paris"],
    ],
)
def test_an_answer_that_only_mentions_the_key_is_wrong(answer):
    assert matches_text(answer, ["Paris"]) is False


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        ("Nile", "the Nile"),
        ("It is the Nile.", "Nile"),
        ("a", "A"),
        ("c++.", "C++"),
        ("U.S.A.", "USA"),
        ("St Petersburg", "St. Petersburg"),
        ("carbon-dioxide", "carbon dioxide"),
        ("H₂O", "H2O"),
        ("It is Trinidad and Tobago", "Trinidad and Tobago"),
        ("to be or not to be", "To be or not to be."),
        ("?", "?"),
    ],
)
def test_spellings_of_one_answer(answer, key):
    assert matches_text(answer, ["something else", key]) is True


@pytest.mark.parametrize(
    ("one", "other"),
    [("C++", "C"), ("C#", "C"), ("A*", "A"), ("O-", "O"), ("-1", "1"), ("1.5", "1"), ("<", ">")],
)
def test_symbols_keep_answers_apart(one, other):
    assert matches_text(one, [other]) is False
    assert matches_text(other, [one]) is False


@pytest.mark.parametrize("answer", ["", "  ", "...", "**", "I don't know.", "Not sure"])
def test_no_answer_is_unparsed(answer):
    assert matches_text(answer, ["Paris"]) is None


@settings(derandomize=True, deadline=None)
@given(st.from_regex(r"[a-z]{4,9}( [a-z]{4,9})?", fullmatch=True))
def test_any_key_can_be_asserted_or_denied(key):
    assert matches_text(f"It is **{key.upper()}**.", [key]) is True
    assert matches_text(f"It is not {key}.", [key]) is False
