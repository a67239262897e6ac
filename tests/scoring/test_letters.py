import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.scoring.letters import written_choice, written_choices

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


@pytest.mark.parametrize(
    "answer",
    [
        *["A, C and D", "a,c,d", "ACD", "**A**, **C** & **D**.", "(A) (C) (D)", "D, A, and C"],
        *["The answers are A, C and D", "Options A, C and D are correct", "A, C, D but not B"],
        *["A) iron, C) zinc and D) a tin can", "A, C, D because B is a gas", r"\boxed{A, C, D}"],
    ],
)
def test_a_list_of_choices_is_read(answer):
    assert written_choices(answer, "ABCD") == {"A", "C", "D"}


@pytest.mark.parametrize("answer", ["", "Don't know", "A or C", "A, F", "bad", "A car", "not A"])
def test_anything_else_is_not_a_list(answer):
    assert written_choices(answer, "ABCD") is None


@seeded
@given(st.lists(st.sampled_from("ABCDE"), min_size=1), st.sampled_from([", ", " ", " and ", "; "]))
def test_any_list_round_trips(chosen, separator):
    assert written_choices(separator.join(chosen), "ABCDE") == set(chosen)
