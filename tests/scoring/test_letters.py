import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.scoring.letters import written_choice

seeded = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize(
    "text",
    [
        *["B", "b.", "$B$", "**B**", "(B)", r"\boxed{\text{B}}", "B) 12 cm", "Option B"],
        "Answer: A? No. Answer: b",
        "It is B because a car moves",
        "A car moves, so the answer is B.",
        "The answer is B. A car moves.",
        "The answer is B, not A.",
        "Answer: B. Option C is wrong.",
        "The answer is not A. I choose B.",
        "A) too big\nB) fits\nC) too small\nSo B is correct.",
        "A) too big\nB) fits\nC) too small\n\n**B**",
        "The correct answer is:\n\n**B. 25 °C**",
        "The answer is B, A car moves",
    ],
)
def test_the_final_commitment_is_read(text):
    assert written_choice(text, "ABCD") == "B"


@pytest.mark.parametrize(
    "text",
    [
        *["", "Answer: Don't know", "Answer: E", "Answer: A or B", "A or B", "It is not B."],
        "Answer: A? No.",
        "Answer: A. Wait. Answer: I don't know",
        "The answer is a prime number.",
        "Answer: A car moves",
        "It is 25 °C, e.g. in June.",
        "So b = 3 and f(a) = 2",
        "A) too big\nB) fits\nC) too small",
    ],
)
def test_no_single_commitment_is_no_answer(text):
    assert written_choice(text, "ABCD") is None


def test_the_pronoun_is_not_option_i():
    assert written_choice("Answer: I think it is C", "ABCDEFGHIJ") == "C"
    assert written_choice("Answer: I", "ABCDEFGHIJ") == "I"


@seeded
@given(st.text(max_size=60), st.sampled_from("ABCD"))
def test_a_closing_answer_overrides_any_working(working, letter):
    assert written_choice(f"{working}\nAnswer: {letter}", "ABCD") == letter
