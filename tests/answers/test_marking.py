import pytest

from simulee.errors import SimuleeError
from simulee.items import Bank, Item
from tests.answers.helpers import column, ids, notes

CHOICES = "student,q1,q2,q3 / ann,A,b,(D) / bo,C,B,A"
MARKED = {"ann": [1, 1, 1], "bo": [0, 1, 0]}


def choice_bank(*options, keys="AB"):
    return Bank(
        tuple(Item(f"q{n}", "single_choice", "?", options, k) for n, k in enumerate(keys, 1))
    )


@pytest.mark.parametrize("key", ["ABD", "abd", "A,B,D", "A; B; D;", "AB D", "124", "1 2 4"])
def test_a_key_as_a_string(read, key):
    sitting = read(CHOICES, key=key)
    assert column(sitting) == MARKED
    assert [("".join(e.labels), *e.keys) for e in sitting.entries] == [
        ("ABC", "A"),
        ("AB", "B"),
        ("ABCD", "D"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("k.csv", "id,key\nq3,D\nQ1,A\nq2,B\nq9,C"),
        ("k.csv", "Question;Correct answer;Topic\n1;A;x\n2;B;y\n3;D;z"),
        ("k.csv", "q1,A\nq2,B\nq3,D"),
        ("k.csv", "q3,q2,q1\nD,B,A"),
        ("k.csv", "key\nA\nB\nD"),
        ("k.csv", "A,B,D"),
        ("k.json", '{"q1": "A", "q2": "B", "q3": "D"}'),
        ("k.txt", "ABD\n"),
        ("k.txt", "1. A\n3. D\n2. B\n"),
    ],
)
def test_a_key_in_a_file(read, tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    sitting = read(CHOICES, key=str(path))
    assert column(sitting) == MARKED
    assert ("match no item of the table: q9" in notes(sitting)) == ("q9" in content)


@pytest.mark.parametrize(
    "rows", [CHOICES + " / Answer key,A,B,D", CHOICES.replace("q3 / ", "q3 / KEY,A,B,D / ")]
)
def test_a_key_row(read, rows):
    assert column(read(rows)) == MARKED
    assert column(read(rows, key="CBA")) == {"ann": [0, 1, 0], "bo": [1, 1, 1]}


def test_a_listed_key_follows_the_numbers_of_a_long_table(read):
    assert column(read("student,item,choice / a,q10,B / a,q2,A", key="AB")) == {"a": [1, 1]}
    with pytest.raises(SimuleeError, match="more than one order"):
        read("student,item,choice / a,x,B / a,y,A / b,y,A / b,x,A", key="AB")


def test_a_key_column(read):
    assert column(read("student,item,response,key / a,x,B,B / a,y,A,C")) == {"a": [1, 0]}


@pytest.mark.parametrize(
    ("cells", "options", "choices"),
    [
        ("1,3", {"key": "12"}, ["1", "3"]),
        ("1.0,3.0", {"key": "AB"}, ["1", "3"]),
        ("0,2", {"key": "01"}, ["0", "2"]),
        ("0,0", {"key": "01"}, ["0", "0"]),
        ("T,T", {"key": "TF"}, ["T", "T"]),
        ("TRUE,true", {"key": "TF"}, ["T", "T"]),
        ("1,3", {"bank": choice_bank("x", "y", "z")}, ["A", "C"]),
        ("0,2", {"bank": choice_bank("x", "y", "z"), "values": "from-0"}, ["A", "C"]),
        ("3,1", {"bank": choice_bank("3", "2", "1"), "values": "text"}, ["A", "C"]),
        ("A. one,SIX", {"bank": choice_bank("one", "two", "six")}, ["A", "C"]),
    ],
)
def test_ways_to_write_a_choice(read, cells, options, choices):
    sitting = read(f"student,q1,q2 / a,{cells}", **options)
    assert (column(sitting, "choice"), column(sitting)) == ({"a": choices}, {"a": [1, 0]})


def test_every_type_of_item(read, bank):
    sitting = read(
        'id,fr,primes,half,gas,why / a,paris,"five, two",1/2,It is Oxygen.,4 / b,N/A,A,dunno,air,1',
        bank=bank,
    )
    assert column(sitting) == {"a": [1, 1, 1, 1, 1], "b": [0, 0, 0, 0, 0.25]}
    assert column(sitting, "choice")["a"] == ["B", "A,C", None, None, None]
    assert column(sitting, "choice")["b"][0] == "C"
    assert column(sitting, "answer")["b"] == [None, None, "dunno", "air", None]
    assert "no clear answer were scored 0 in: half" in notes(sitting)


def test_open_items_need_scores(read, bank):
    sitting = read("id,fr,why / a,B,It scatters.", bank=bank)
    assert ids(sitting) == ["fr"]
    assert "no key that can mark them: why" in notes(sitting)


def test_several_keys(read):
    sitting = read('id,q1,q2 / a,"c,a",A / b,A,B / c,AC,C', key="AC,AB")
    assert column(sitting) == {"a": [1, 1], "b": [0, 1], "c": [1, 0]}
    assert "any one of them was taken as right: q2" in notes(sitting)


def test_texts_without_a_bank_must_equal_the_key(read):
    sitting = read('id,q1,q2 / KEY,Paris,0.5 / a,paris,.50 / b,"Paris, Texas",12')
    assert column(sitting) == {"a": [1, 1], "b": [0, 0]}


def test_keys_are_inferred_and_a_given_key_wins(read):
    rows = "student,item,choice,correct / a,q1,A,1 / b,q1,C,0 / a,q2,B,1 / b,q2,,0"
    sitting = read(rows)
    assert [entry.keys for entry in sitting.entries] == [("A",), ("B",)]
    assert column(sitting, "status") == {"a": ["ok", "ok"], "b": ["ok", "omitted"]}
    for options in ({"key": "CB"}, {"key": "CB", "bank": choice_bank("x", "y", "z")}):
        sitting = read(rows, **options)
        assert column(sitting) == {"a": [0, 1], "b": [1, 0]}
        assert "scored again: q1." in notes(sitting)
    assert sitting.entries[0].item.keys == ("C",)
    assert "both right and wrong" in notes(read(rows + " / c,q1,A,0"))


def test_partial_credit(read):
    sitting = read("id,q1,q2,q3 / a,1,2,0.5 / b,0,1,0 / c,1,0,0")
    assert column(sitting)["a"] == [1, 1, 0.5]
    assert "q2 out of 2, q3 out of 1" in notes(sitting)
    assert column(read("id,q1,q2 / Max points,10,1 / a,9,1 / b,1,0"))["a"] == [0.9, 1]
    assert column(read("id,q1,q2 / a,4,3 / b,1,3", values="scores"))["b"] == [0.25, 1]


def test_omitted_is_not_the_same_as_not_given(read):
    def statuses(rows, **options):
        return column(read(rows, **options), "status")["b"]

    gaps = "id,q1,q2,q3,q4,q5 / a,{0},{0},{0},{0},{0} / b,NA,.,omit,-,"
    said = ["absent", "absent", "omitted", "omitted"]
    assert statuses(gaps.format(1)) == [*said, "absent"]
    assert statuses(gaps.format(1), blank="omitted") == [*said, "omitted"]
    assert statuses(gaps.format("A"), key="AAAAA") == [*said, "omitted"]
    assert statuses(gaps.format("A"), key="AAAAA", blank="absent") == [*said, "absent"]
    assert statuses("id,item,score / a,q1,1 / a,q2,1 / b,q2,") == ["absent", "omitted"]
    assert "not administered (--blank omitted overrules that): 1." in notes(read(gaps.format(1)))


def test_booklets_need_to_be_declared(read):
    rows = "id,q1,q2 / " + " / ".join(f"s{n},{'A,' if n % 2 else ',B'}" for n in range(20))
    with pytest.raises(SimuleeError, match=r"50% of the answers are empty.*--blank absent"):
        read(rows, key="AB")
    assert len(read(rows, key="AB", blank="absent").responses) == 20


@pytest.mark.parametrize("code", ["9", "99", "-99", "8", "-1", "999", "7"])
def test_codes_are_never_partial_credit(read, code):
    for rows in (f"id,q1,q2 / a,1,0 / b,{code},{code}", f"id,item,score / a,q1,1 / b,q1,{code}"):
        with pytest.raises(SimuleeError, match=f"line 3, item 'q1': the score {code} is outside"):
            read(rows)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (CHOICES, {}, "no scores or key. Give --key or --bank"),
        (CHOICES, {"key": "AB"}, "--key has 2 answers, but the table has 3 items"),
        (CHOICES, {"key": "ABZ"}, "The key of item 'q3'"),
        (CHOICES, {"key": "absent.csv"}, "does not exist"),
        (CHOICES + " / cy,X,A,A", {"key": "ABD"}, "line 4, item 'q1': 'X' names none"),
        (CHOICES + " / cy,*,A,A", {"key": "ABD"}, r"'\*' names none"),
        (CHOICES + " / KEY,A,B,C / KEY,B,B,C", {}, "a second row gives other keys"),
        ("id,q1,q2 / a,1,5 / b,8,2", {"key": "12"}, "'8' names none"),
        ("id,q1,q2 / a,1,4 / b,3,2", {}, "could be scores or answers"),
        ("id,q1,q2 / a,0,2 / b,3,1", {"key": "AB"}, "could be scores or answers"),
        ("id,q1,q2 / a,TRUE,FALSE", {"bank": choice_bank("True", "False")}, "scores or answers"),
        ("id,q1,q2 / a,A,D", {"bank": choice_bank("x", "y", "z")}, "'D' names none"),
        ("id,q1,q2 / a,1,3", {"bank": choice_bank("3", "2", "1")}, "more than one option"),
        ("id,item,correct / a,q1,B", {}, "'B' is not a score"),
    ],
)
def test_doubts_and_mistakes_are_named(read, rows, options, message):
    with pytest.raises(SimuleeError, match=message):
        read(rows, **options)


def test_a_slip_does_not_become_the_maximum(read):
    with pytest.raises(SimuleeError, match="the score 11 is outside 0 to 1"):
        read("id,q1,q2,q3 / a,1,0,1 / b,0,1,1 / c,11,1,0")


@pytest.mark.parametrize("key", ["3,2", "CB"])
def test_scores_stay_scores_beside_a_key(read, key):
    sitting = read("id,q1,q2 / a,1,0 / b,0,1", key=key)
    assert column(sitting) == {"a": [1, 0], "b": [0, 1]}
    assert "read as scores" in notes(sitting)


def test_points_in_headings_do_not_make_choices_scores(read):
    assert column(read("id,q1 (2 points),q2 (2 points) / a,4,1", key="42")) == {"a": [1, 0]}


def test_remarks_and_absentees_are_not_responses(read):
    sitting = read("id,q1,q2,remarks / KEY,A,B,checked / a,A,A,late / b,,,ill / Printed today")
    assert column(sitting) == {"a": [1, 0]}
    assert "every answer is empty: 2 (the first is line 4)" in notes(sitting)
