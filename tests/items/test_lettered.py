"""Aiken and Respondus."""

import pytest

from simulee.items import Unsupported

GOOD = "Fine?\nA. x\nB. y\nANSWER: A\n"


def parts(bank):
    return [(item.question, item.options, "".join(item.keys)) for item in bank]


@pytest.mark.parametrize(
    "text",
    [
        "Which?\nA. x\nB. y\nC. z\nANSWER: B",
        "\ufeffWhich?\r\nA)x\r\nB)y\r\nC)z\r\nANSWER:B\r\n",
        "Which?\n\n(a) x\n\n(b) y\n\n(c) z\n\nanswer: b",
        "My quiz\n\nWhich?\nA. x\nB. y\nC. z\nCorrect answer: B) y",
        "Which?\nA. x\nB. y\nC. z\nAnswer: y\nExplanation: it is.",
        "My quiz\nName: ____\n1. Which?\na. x\n*b) y\nc. z",
        "Question 7: Which?\na. x\tc. z\nb. y\nANS: B    PTS: 1",
        "１．Which?\nＡ．x\nＢ．y\nＣ．z\nAnswer：Ｂ",
        "1) Which?\n  a. x   *b. y   c. z",
        "1. Which?\n~ Yes.\n@ No.\na. x\n@ Not so.\n*b. y\n@ Quite\nright.\nc. z",
        "1. Which?\nAnswers:\na. x\n*b. y\nc. z\nAnswer: B",
        "1. Which?\na. x\nb. y\nc. z\n\nAnswers:\n1. B\n\nThe end.",
        "1. Which?\na. x\nb. y\nc. z\nAnswer Key\n1-b",
    ],
)
def test_layouts(read, text):
    bank = read(text, "bank.txt")
    assert (parts(bank), bank.skipped) == ([("Which?", ("x", "y", "z"), "B")], ())


@pytest.mark.parametrize("number", ["", "4. "])
@pytest.mark.parametrize(
    "stem",
    [
        "Consider:\n1. One.\n2. Two.\nWhich holds?",
        "Consider:\nI. One.\nII. Two.\nWhich holds?",
        "Consider:\na) One.\nb) Two.\nWhich holds?",
        "E. coli is a what?",
        "A. Lincoln led what?",
        "It ended in\n1945. What did?",
        "What prints?\n    if x < 3:\n        print('<b>a</b> &amp;')",
        "Think.\nThe answer is 42.\nanswer = 6 * 7\nWhy?",
        "Count the stars.\nKey: * is two\nHint: look.",
    ],
)
def test_text_that_looks_like_a_label(read, number, stem):
    bank = read(f"{number}{stem}\nA. x\nB. y\nANSWER: B\n" * 2, "bank.txt")
    assert (parts(bank), bank.skipped) == ([(stem, ("x", "y"), "B")] * 2, ())


def test_a_letter_is_a_label_even_where_options_are_letters(read):
    bank = read("Which?\nA. B\nB. A\nANSWER: A", "bank.txt")
    assert (bank.items[0].keys, bank.warnings) == (("A",), ())


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Bad?\nA. x\nB. y\n", "no key"),
        ("Bad?\nA. x\nB. y\nANSWER: C\n", "names no option"),
        ("Bad?\nA. x\nB. y\nB. z\nANSWER: B\n", "same letter"),
        ("Bad?\nA. x\n*B. y\nANSWER: A\n", "disagree"),
        ("Bad?\nB. x\nC. y\nANSWER: B\n", "no options"),
        ("Bad?\nA. x\nANSWER: A\n", "only one option"),
        ("Bad?\nA. x B. y D. z\nANSWER: B\n", "run together"),
        ("Bad?\nA. x\nB. y\nANSWER: B (x)\n", "names no option"),
        ("Bad?\nA. x\nB. y\nANSWER: B (or A)\n", "names no option"),
        ("Bad?\nA. B. cereus\nB. y\nANSWER: B. cerus\n", "names no option"),
        ("A. x\nB. y\nANSWER: B\n", "no question"),
    ],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_fault_costs_one_question(read, text, reason, gap):
    bank = read(gap.join([GOOD, text, GOOD]), "bank.txt")
    assert parts(bank) == [("Fine?", ("x", "y"), "A")] * 2
    [skipped] = bank.skipped
    assert (skipped.where, reason in skipped.reason) == (f"line {5 + len(gap)}", True)


def test_a_key_with_its_text(read):
    assert read("Which?\nA. an\nB. a\nANSWER: B. a", "bank.txt").items[0].keys == ("B",)


def test_keys_follow_the_letters_as_written(read):
    assert parts(read("Which?\nA. x\nB. y\nD. z\nANSWER: D", "b.txt"))[0][1:] == (tuple("xyz"), "C")


def test_respondus_types(read):
    bank = read(
        "Type: MR\nTitle: Primes\nPoints: 2\n1) Which?\n*a. 2\nb. 4\n*c. 5\n\n"
        "Type: E\n2) Why?\na. It is so.\n\nAnd so.\n\n"
        "Type: F\n3) Who?\na. Ada\nb. Lovelace\n"
        "Type: MT\n4) Match.\na. x = y\nb. p = q\n"
        "Type: E\n5) Discuss.\n"
        '6) See [img: "a.jpg"]\n*a. x\nb. y\n'
        "7) Is [HTML]x<sup>2</sup>[/HTML] even?\na. True\nb. False\n"
        "Type: S\n8) Where?\n"
        "Type: MR\n9) Which?\na. x\nb. y\nc. z\n"
        "Answers:\n7. F\n8. UK\n8. Britain\n9. B C\n",
        "bank.txt",
    )
    assert [(item.type, item.keys) for item in bank] == [
        ("multiple_keys", ("A", "C")),
        ("open", ("It is so.\nAnd so.",)),
        ("short_text", ("Ada", "Lovelace")),
        ("single_choice", ("B",)),
        ("short_text", ("UK", "Britain")),
        ("multiple_keys", ("B", "C")),
    ]
    assert (bank.items[0].id, bank.items[1].extra) == ("Primes", {"points": "2"})
    assert bank.items[3].question == "Is x^2 even?"
    assert [type(entry) for entry in bank.skipped] == [Unsupported] * 3


def numbered(*numbers):
    return "".join(f"{n}. Which {n}?\na. x\nb. y\n" for n in numbers)


def test_each_part_may_have_its_own_list_of_answers(read):
    text = f"{numbered(1, 2)}Answers: 2. A  1. B\n\nPart two\n{numbered(1, 2)}Answers:\n1. A\n2. B"
    assert [item.keys for item in read(text, "bank.txt")] == [("B",), ("A",), ("A",), ("B",)]


def test_a_list_of_answers_never_guesses(read):
    bank = read(f"{numbered(1, 1, 2, 3, 4)}Answers:\n1. A\n2. B\n4. A\n4. B\n9. A", "bank.txt")
    assert [item.question for item in bank] == ["Which 2?"]
    assert len(bank.skipped) == 4
    assert "for no question" in bank.warnings[0]


def test_a_question_with_no_options_is_not_joined_to_the_next(read):
    bank = read("Quiz\n1. Discuss.\n2. Which?\n*a. x\nb. y", "bank.txt")
    assert ([item.question for item in bank], len(bank.skipped)) == (["Which?"], 1)


def test_a_passage_stays_with_its_questions(read):
    passage = "Read this for questions 2-3.\nOnce upon a time."
    text = f"{numbered(1)}\n{passage}\n\n{numbered(2, 3, 4)}".replace("a. x", "*a. x")
    assert [passage in item.question for item in read(text, "b.txt")] == [False, True, True, False]


@pytest.mark.parametrize(
    "key",
    [
        *("Ans. B", "Ans: (b)", "Ans.: B", "Answer - B", "Answer:- B", "Answer = B", "Answer B"),
        *("The correct answer is B.", "The answer is: y", "Correct option: B"),
        *("Answer: B (Paris is the capital)", "Answer: B - it is so", "Answer: b, because it is"),
    ],
)
def test_ways_to_type_a_key(read, key):
    assert (
        parts(read(f"Which?\nA. x\nB. y\n{key}\n" * 2, "b.txt")) == [("Which?", (*"xy",), "B")] * 2
    )


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        ("A.\tC. difficile\nB.\tC. tetani", ("C. difficile", "C. tetani")),
        ("A.\tS. aureus\tB.\tE. coli", ("S. aureus", "E. coli")),
        ("A. Neon B. Argon\nC. Iron D. Xenon", ("Neon", "Argon", "Iron", "Xenon")),
        ("(a) x (b) y (c) z", ("x", "y", "z")),
        ("A. John B. Watson\nB. Arthur C. Clarke", ("John B. Watson", "Arthur C. Clarke")),
    ],
)
def test_options_on_one_line(read, lines, options):
    assert parts(read(f"Which?\n{lines}\nANSWER: B", "b.txt")) == [("Which?", options, "B")]


@pytest.mark.parametrize(
    ("text", "key", "extra"),
    [
        ("1. Q?\nAnswer: 42\nTopic: Sums\nMarks: 2", "42", {"topic": "Sums", "marks": "2"}),
        ("1. Q?\nAnswer: Paris\nSet by: Ann", "Paris", {"set_by": "Ann"}),
        ("1. Q?\nAnswer: -4\nSince it is.", "-4", {"feedback": "Since it is."}),
        ("1. Q?\nAnswer: 4\nPoints: 2", "4", {"points": "2"}),
        ("1. Q?\nAnswer: Two:\nFirst: x\nSource: y", "Two:\nFirst: x", {"source": "y"}),
        (
            "Q?\nA. x\nB. y\nAns: B\nSource: z\nExplanation: so",
            "B",
            {"source": "z", "feedback": "so"},
        ),
    ],
)
def test_lines_under_a_key(read, text, key, extra):
    bank = read(f"{text}\n\n{text}", "bank.txt", format="aiken")
    assert [(item.question, item.keys, item.extra) for item in bank] == [("Q?", (key,), extra)] * 2


@pytest.mark.parametrize("text", ["Let f(x) = 2x + 1", "Tom has a ball", "For questions 7-8: x"])
def test_text_before_the_first_question_is_reported(read, text):
    bank = read(f"{text}\n\n1. What is f(2)?\n*a. 5\nb. 4", "bank.txt")
    assert bank.warnings == ("Text outside any question was left out: line 1.",)


def test_a_line_under_a_listed_key(read):
    [item] = read("1. Q?\nAnswers:\n1. 42\nTopic: Sums", "bank.txt")
    assert (item.keys, item.extra) == (("42",), {"topic": "Sums"})


def test_a_definition_is_no_title(read):
    [item] = read(f"Let f(x) = 2x\n\n{GOOD}", "bank.txt")
    assert item.question == "Let f(x) = 2x\nFine?"
