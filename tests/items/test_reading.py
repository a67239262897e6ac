import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.errors import SimuleeError
from simulee.items import Item, ItemType

GOOD = {"id": "good", "question": "Which?", "options": ["x", "y"], "answer": "A"}
OPTIONS = ("None", "0.50", "007", "TRUE")
CELLS = ",".join(OPTIONS)
LABELLED = [{"label": label, "text": text} for label, text in zip("ABCD", OPTIONS, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        f"question,A,B,C,D,answer\nWhich?,{CELLS},B",
        f"Stem,Option A,Option B,Option C,Option D,Key\nWhich?,{CELLS},B",
        f"prompt,choice1,choice2,choice3,choice4,correct\nWhich?,{CELLS},2",
        f"Question - max 9,Answer 1,Answer 2,Answer 3,Answer 4,Correct answer(s)\nWhich?,{CELLS},2",
        "answer,D,C,B,A,question\nB,TRUE,007,0.50,None,Which?",
        "question,options,answer\nWhich?,None | 0.50|007|TRUE,0.5",
        'question,choices,answer\nWhich?,"[""None"", 0.50, ""007"", ""TRUE""]",B',
        f'question,choices,answer\nWhich?,"{list(OPTIONS)}",B',
        f"Which?,{CELLS},B",
        f"q1,Which?,{CELLS},B",
        [{"question": {"stem": "Which?", "choices": LABELLED}, "answerKey": "B"}],
        [{"question": "Which?", "choices": {"text": OPTIONS, "label": [*"1234"]}, "key": "2"}],
        [{"question": "Which?", "options": dict(zip("FGHJ", OPTIONS, strict=True)), "key": "G"}],
        [{"question": "Which?", "options": [{"text": o, "correct": o == "0.50"} for o in OPTIONS]}],
    ],
)
def test_layouts(read, content):
    [item] = read(content)
    assert (item.question, item.options, item.keys) == ("Which?", OPTIONS, ("B",))


@pytest.mark.parametrize("header", ["", "Quiz\nType,Botany,ID,4\nquestion,A,B,C,answer\n"])
def test_options_that_look_like_a_header(read, header):
    bank = read(f"{header}One?,x,y,z,A\nTwo?,stem,key,label,B\nThree?,x,y,z,C")
    assert [item.question for item in bank] == ["One?", "Two?", "Three?"]


def test_a_key_beside_its_distractors(read):
    [item] = read("question,correct_answer,distractor1,distractor2\nWhich?,2,1,3")
    assert sorted(item.options) == ["1", "2", "3"]
    assert item.options[item.letters.index(item.keys[0])] == "2"


@pytest.mark.parametrize(
    ("given", "kind", "keys"),
    [
        *[
            ({"answer": key}, "numeric", (key,))
            for key in ["-3", "1,234", "3/4", "1 1/4", "45%", "$2.50", "1e-3", "2½", ".5"]
        ],
        ({"answer": "2,5"}, "numeric", ("2.5",)),
        ({"answer": "２．５"}, "numeric", ("2.5",)),
        ({"answer": "0.5|1/2"}, "numeric", ("0.5", "1/2")),
        ({"answer": "colour | color"}, "short_text", ("colour", "color")),
        ({"answer": ["USA", "the U.S."]}, "short_text", ("USA", "the U.S.")),
        ({"answer": "P(A|B)"}, "short_text", ("P(A|B)",)),
        ({"answer": "[0, 1]"}, "short_text", ("[0, 1]",)),
        ({"answer": "The bulb will light."}, "open", ("The bulb will light.",)),
        ({"answer": "1945", "type": "Short Answer"}, "short_text", ("1945",)),
        ({"answer": "a|b", "type": "essay"}, "open", ("a|b",)),
        ({"answer": False}, "single_choice", ("B",)),
        ({"answer": "T", "type": "True/False"}, "single_choice", ("A",)),
    ],
)
def test_types(read, given, kind, keys):
    [item] = read([{"question": "What?", **given}])
    assert (item.type, item.keys) == (kind, keys)
    assert item.options == (("True", "False") if kind == "single_choice" else ())


@pytest.mark.parametrize(("text", "tolerance"), [("", 0), ("0,5", 0.5), ("±2", 2), ("5%", 10)])
def test_tolerance(read, text, tolerance):
    [item] = read([{"question": "What?", "answer": -200, "tolerance": text}])
    assert item.tolerance == tolerance


def test_passage_and_extra_columns(read):
    [item] = read("ID,Passage,Question,A,B,Key,Sub Topic,p\n7,Once.,When?,x,y,A,Time,0.50")
    assert (item.id, item.question, item.options) == ("7", "Once.\n\nWhen?", ("x", "y"))
    assert item.extra == {"sub_topic": "Time", "p": "0.50"}
    [item] = read([GOOD | {"Grade": 4, "seen": False, "tags": ["a"], "b": 0.3}])
    assert item.extra == {"grade": "4", "seen": "false", "tags": '["a"]', "b": "0.3"}


def test_made_ids_survive_moves_and_new_keys(read):
    before = read("question,answer\nOne?,1\nTwo?,2\nTwo?,2")
    after = read("question,answer\nNew?,0\nTwo?,2\nOne?,5")
    assert len({item.id for item in before}) == 3
    assert [item.id for item in after][1:] == [before.items[1].id, before.items[0].id]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"question": " "}, "no question"),
        ({"answer": None}, "no key"),
        ({"options": ["x"]}, "only one option"),
        ({"options": list(map(str, range(27)))}, "27 options"),
        ({"options": ["", "x", "y"]}, "names no option"),
        ({"options": ["", ""]}, "options are empty"),
        ({"options": [["x"], "y"]}, "plain text"),
        ({"options": None, "type": "mcq"}, "no options"),
        ({"options": None, "type": "numeric"}, "not a number"),
        ({"type": "essay"}, "takes no options"),
        ({"type": "matching"}, "cannot sit matching questions"),
        ({"options": None, "answer": 1, "tolerance": -1}, "tolerance"),
        ({"options": None, "answer": 1, "tolerance": "a bit"}, "tolerance"),
        ({"question": "x" * 100_001}, "shorten it to 100,000"),
        ({"question": "\ud800"}, "Unicode"),
    ],
)
def test_a_bad_item_is_skipped(read, change, reason):
    bank = read([GOOD | {"id": "bad"} | change, GOOD])
    assert [item.id for item in bank] == ["good"]
    [skipped] = bank.skipped
    assert skipped.where == "line 1"
    assert reason in skipped.reason


def test_skips_come_in_the_order_of_the_file(read):
    bank = read(f'{{"question": "?"}}\n{{oops\n{json.dumps(GOOD)}\n{{"x": 1}}', name="b.jsonl")
    assert [skipped.where for skipped in bank.skipped] == ["line 1", "line 2", "line 4"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([GOOD, GOOD], "line 2: the id 'good' is repeated from line 1"),
        ([GOOD | {"answer": "C"}], "no usable item .* line 1: the key 'C' names no option"),
        ("question,answer\n", "has no items"),
        ("", "has no items"),
        ("Frage,A,B,C,Antwort\nWas?,x,y,z,B\nWo?,x,y,z,A", "no header row"),
    ],
)
def test_a_bank_that_cannot_be_used(read, content, message):
    with pytest.raises(SimuleeError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("Q,x,x,y,A", "option is repeated"),
        ("Q,x,y,z,A\nQ,z,y,x,C", "item is repeated: line 3 (as line 2)"),
        ("\n".join(f"Q{n},x,y,z,C" for n in range(5)), "All 5 single-choice keys are C"),
        ("Q,2-Jan,4-Jan,1,A", "line 2 (2-Jan)"),
        ("Q,x,,z,C", "empty option"),
        ("Q,A) x,B) y,C) z,A", "own letters"),
    ],
)
def test_warnings(read, rows, warning):
    [found] = read(f"question,A,B,C,answer\n{rows}").warnings
    assert warning in found


def test_option_columns_that_were_not_recognised(read):
    assert "no options were found" in read("question,first,second,answer\nQ,x,y,B").warnings[0]


@pytest.mark.parametrize("change", [{"keys": ("C",)}, {"keys": ("AB",)}, {"tolerance": math.nan}])
def test_an_item_built_by_hand_is_checked(change):
    with pytest.raises(SimuleeError, match="Item 'q'"):
        Item("q", ItemType.SINGLE_CHOICE, "Which?", ("x", "y"), **{"keys": ("A",)} | change)


WORDS = st.sampled_from(["", "A", "b", "1", "0", "²", "ß", "x|y", "[", "['a'", "true", "tf", "5%"])
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(WORDS | st.sampled_from(["text", "label", "correct"]), inner, max_size=3)
    ),
    max_leaves=5,
)
ROLES = dict.fromkeys(["options", "type", "tolerance", "a", "b", "distractor1"], VALUES)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.fixed_dictionaries({"question": st.just("Q") | VALUES, "answer": VALUES}, optional=ROLES))
def test_any_object_is_read_or_accounted_for(read, record):
    bank = read([GOOD, GOOD | {"id": "also"}, record])
    left_out = any("no question, options or key" in warning for warning in bank.warnings)
    assert len(bank) + len(bank.skipped) + left_out == 3
    assert all(item.keys and item.question for item in bank)


@pytest.mark.parametrize(("cell", "tolerance"), [("5%", 10), ("0.5", 0.5), ("n/a", 0), ("-", 0)])
def test_a_tolerance_filled_down_a_column_costs_no_item(read, cell, tolerance):
    rows = ["Why?,x,y,B", "How many?,,,200", "Who?,,,Ada", "Which?,x,,A"]
    bank = read("question,A,B,answer,tolerance\n" + "".join(f"{row},{cell}\n" for row in rows))
    assert [item.tolerance for item in bank] == [0, tolerance, 0]
    assert "only one option" in bank.skipped[0].reason
    assert bool(bank.warnings) == bool(tolerance)


@pytest.mark.parametrize("cell", ["""['a b' "it's"\n 'c\\n']""", """['a b', "it's", 'c',]"""])
def test_options_as_a_data_frame_writes_them(read, cell):
    [item] = read([{"question": "Why?", "options": cell, "answer": "B"}])
    assert item.options == ("a b", "it's", "c")


def test_a_failed_lookup_is_not_a_key_to_trust(read):
    assert "#N/A" in read("question,answer\nWho?,#N/A\n").warnings[0]


def test_a_long_run_of_backticks(read):
    question = "<b>x</b>" + "`" * 99_000
    assert read([{"question": question, "answer": 1}]).items[0].question == question


def test_what_looks_like_a_date_is_not_repaired(read):
    (item,) = read("question,A,B,C,answer\nQ,2-Jan,4-Jan,8-Jan,A").items
    assert item.options == ("2-Jan", "4-Jan", "8-Jan")


def test_a_single_choice_with_several_keys_is_warned_of(read):
    bank = read('question,A,B,C,answer,type\nQ,x,y,z,"A,B",single choice')
    assert (bank.items[0].type, "all of its keys" in bank.warnings[0]) == ("multiple_keys", True)


def test_a_list_of_options_may_be_padded_with_none(read):
    assert read("question,options,answer\nQ,\"['x', 'y', None]\",A").items[0].options == ("x", "y")
