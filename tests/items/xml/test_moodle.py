import pytest

from simulee.errors import SimuleeError
from simulee.items.item import Unsupported
from tests.items.xml.writers import moodle
from tests.items.xml.writers import moodle_question as question

SEVERAL = "<single>false</single>"
GRADER = "<graderinfo><text>Ice floats.</text></graderinfo>"


@pytest.mark.parametrize(
    ("kind", "answers", "more", "read_as", "keys", "warning"),
    [
        ("multichoice", [("x", 50), ("y", 100)], "", "single_choice", "B", "partial credit"),
        ("multichoice", [("x", 100), ("y", 100)], "", "single_choice", "A B", "each earn full"),
        ("multichoice", [("x", 70), ("y", -50), ("z", 30)], SEVERAL, "multiple_keys", "A C", ""),
        ("multichoice", [("x", 0), ("y", 100)], SEVERAL, "multiple_keys", "B", ""),
        ("truefalse", [("false", 100), ("true", 0)], "", "single_choice", "B", ""),
        ("truefalse", [("Vrai", 0), ("Faux", 100)], "", "single_choice", "B", "first was read"),
        ("shortanswer", [("007", 100), ("<b>", 100), ("*", 0)], "", "short_text", "007 <b>", ""),
        ("shortanswer", [("a|b", 100)], "", "short_text", "a|b", ""),
        ("shortanswer", [("a", 100), ("b", 50)], "", "short_text", "a", "partial credit"),
        ("shortanswer", [(r"*2\*x*", 100)], "", "short_text", "2*x", "Wildcards"),
        ("shortanswer", [("Na", 100)], "<usecase>1</usecase>", "short_text", "Na", "capitals"),
        ("numerical", [("2,5", 100), ("1e3", 100), ("*", 0)], "", "numeric", "2.5 1000", ""),
        ("essay", [], GRADER, "open", "Ice floats.", "graders"),
    ],
)
def test_keys(bank_of, kind, answers, more, read_as, keys, warning):
    bank = bank_of(moodle(question(kind, answers, more)))
    assert [(item.type, " ".join(item.keys)) for item in bank] == [(read_as, keys)]
    assert warning in "".join(bank.warnings) if warning else not bank.warnings


def test_the_tolerance_is_that_of_the_right_answer(bank_of):
    answers = [("3", 50, "<tolerance>1</tolerance>"), ("3.14", 100, "<tolerance>0.01</tolerance>")]
    [item] = bank_of(moodle(question("numerical", answers)))
    assert (item.keys, item.tolerance) == (("3.14",), 0.01)


@pytest.mark.parametrize(
    ("kind", "answers", "word"),
    [
        ("matching", [], "matching"),
        ("cloze", [], "cloze"),
        ("calculatedmulti", [("{a}", 100)], "calculated"),
        ("coderunner", [], "coderunner"),
        ("essay", [], "essay"),
        ("shortanswer", [("a*b", 100), ("c", 50)], "pattern"),
    ],
)
def test_other_types_are_listed_with_their_place(bank_of, kind, answers, word):
    [skipped] = bank_of(moodle(question(kind, answers, name="Rivers"))).skipped
    assert isinstance(skipped, Unsupported)
    assert skipped.where == "line 2 (Rivers)"
    assert word in skipped.reason


@pytest.mark.parametrize(
    ("kind", "answers", "reason"),
    [
        ("multichoice", [("x", 50), ("y", 0)], "earns (full )?credit"),
        ("multichoice", [("x", 0), ("y", 0)], "earns (full )?credit"),
        ("multichoice", [("x", "NaN"), ("y", 0)], "not a plain number"),
        ("truefalse", [("true", 100), ("false", 100)], "one of them right"),
        ("numerical", [("1,500", 100)], "not a plain number"),
        ("numerical", [("*", 100)], "any number"),
    ],
)
def test_faulty_questions(bank_of, kind, answers, reason):
    with pytest.raises(SimuleeError, match=f"line 2: .*{reason}"):
        bank_of(moodle(question(kind, answers)))


def test_ids_categories_tags_and_descriptions(bank_of):
    def named(name, more=""):
        return question("shortanswer", [("x", 100)], more, name=name)

    bank = bank_of(
        moodle(
            '<question type="category"><category><text>$x$/top/A/B</text></category></question>',
            question("description", name="Read this"),
            named("One", "<idnumber>n1</idnumber><tags><tag><text>easy</text></tag></tags>"),
            named("Two"),
            *[named("Same", "<idnumber>n2</idnumber>")] * 2,
        )
    )
    assert [item.id[:5] for item in bank] == ["n1", "Two", "item-", "item-"]
    assert bank.items[0].extra == {"title": "One", "category": "A/B", "tags": "easy"}
    assert bank.items[2].extra["source_id"] == "n2"
    assert "line 3 (Read this)" in bank.warnings[0]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("html", "a b c"),
        ("moodle_auto_format", "a\nb c"),
        ("plain_text", "a\n<i>b</i> c"),
        ("markdown", "a\n<i>b</i> c"),
    ],
)
def test_options_take_the_question_s_format(bank_of, markup, text):
    source = "a\n<i>b</i> c"
    written = question("multichoice", [(source, 100), ("y", 0)], text=source)
    [item] = bank_of(moodle(written.replace('"html"', f'"{markup}"')))
    assert (item.question, item.options[0]) == (text, text)


def test_a_picture_in_an_option_counts_and_one_in_feedback_does_not(bank_of):
    feedback = "<feedback><text>&lt;img src='a.png'></text></feedback>"
    bank = bank_of(
        moodle(
            question("multichoice", [("x", 100), ("<img src='a.png'>", 0)]),
            question("multichoice", [("x", 100, feedback), ("y", 0)]),
        )
    )
    assert (len(bank), [skipped.where for skipped in bank.skipped]) == (1, ["line 2"])
