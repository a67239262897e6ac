"""Users' rows into examples."""

import json

import pytest

from simulee import Bank, Item, Population, SimuleeError
from simulee.students.prompts import request_for
from tuning import scorer
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.lower import has_errors, read_errors


@pytest.fixture
def write(tmp_path):
    def write(*rows):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        return tmp_path / "rows.jsonl"

    return write


def said(examples):
    return [([f"{m.role}: {m.content}" for m in e.messages], e.reply) for e in examples]


def test_turns_and_messages_are_one_thing_and_a_student_sees_its_own_opening(write):
    spoken = [("Student", "Help!"), ("tutor", "With?"), ("tutor", "Say."), ("student", "Sums.")]
    turns = {"turns": [{"role": role, "text": text} for role, text in spoken]}
    chat = {"Student": "user", "student": "user", "tutor": "assistant"}
    messages = [{"role": chat[role], "content": text} for role, text in spoken]
    logged = {"messages": [{"role": "system", "content": "Be kind."}, *messages]}
    opening = ["user: Begin.", "assistant: Help!", "user: With?\nSay."]
    for row in turns, logged:
        dialogues = read_dialogues(write(row))
        assert said(examples_of(dialogues, Mode.HAL)) == [
            (opening[:1], "Help!"),
            (opening, "Sums."),
        ]
    tutor = [(["system: Be kind.", "user: Help!"], "With?\nSay.")]
    assert said(examples_of(dialogues, Mode.TUTOR)) == tutor


def test_every_malformed_row_is_reported_by_line(write):
    good = {"turns": [{"role": "student", "text": "Hi"}]}
    bad = [
        "{oops",
        {"turns": "no"},
        {"turns": [{"role": "cat", "text": ""}]},
        {"turns": [{"role": "tutor"}]},
    ]
    with pytest.raises(SimuleeError) as error:
        read_dialogues(write(good, *bad, good))
    lines = str(error.value).splitlines()[1:]
    assert [line.split(":")[0].strip() for line in lines] == [f"line {n}" for n in range(2, 6)]
    assert "in turn 1, the role 'cat'" in lines[2]


def test_a_wrong_solution_is_learnt_in_the_prompt_that_the_engine_will_give(write, example_bank):
    row = {
        "question": "2 + 2?",
        "options": ["4", "22"],
        "wrong": "join them, so 22.",
        "choice": "b",
    }
    file = write(row, {"question": "Why?", "wrong": "Magic.", "choice": "A"})
    working, answer, plain = read_errors(file)
    request = request_for(Item("q", "single_choice", "2 + 2?", ("4", "22"), "A"), Population())
    assert (working.messages, working.opening) == (request.prompts[0], request.opening)
    assert answer.opening + answer.reply == "In short: join them, so 22.\nAnswer: B"
    assert (working.ends, answer.ends, plain.opening, plain.reply) == (True, False, "", "Magic.")
    assert (has_errors(file), has_errors(example_bank)) == (True, False)
    with pytest.raises(SimuleeError, match="line 2: it has no `wrong`"):
        read_errors(write(row, {"question": "Why?"}))


def test_a_scorer_trains_on_its_training_split_alone_and_on_pleas_marked_wrong(write):
    rows = [
        {"item": "q", "text": f"answer {n}", "correct": n % 3 == 0, "split": "test" * (n < 9)}
        for n in range(300)
    ]
    with pytest.raises(SimuleeError, match="--bank"):
        scorer.read_marked(write(*rows), None)
    answers = scorer.read_marked(write(*rows), Bank((Item("q", "open", "Why?", keys="Because."),)))
    examples = scorer.examples_of(answers)
    assert [e.reply for e in examples[:291]] == [" No" if n % 3 else " Yes" for n in range(9, 300)]
    assert {e.reply for e in examples[291:]} == {" No"}
    assert not any('answer 8"' in e.messages[-1].content for e in examples)
    agreement = scorer.agreement_by_split(answers[:9], [scorer.majority(answers)] * 9)["test"]
    assert (agreement.accuracy, agreement.macro_f1) == pytest.approx((2 / 3, 0.4))
