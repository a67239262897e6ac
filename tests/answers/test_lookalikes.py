"""Cells, rows and columns that look like one thing and are another."""

import pytest

from simulee.errors import SimuleeError
from simulee.items import Bank, Item
from tests.answers.helpers import column, ids, notes

ITEMS = ["Q1", "Q2", "Q3", "Q4"]
RIGHT = [[int((s + q) % (q + 2) > 0) for q in range(4)] for s in range(20)]
SCORES = {f"s{s}": row for s, row in enumerate(RIGHT)}
# Counted from 1, with the key ABCD.
PICKS = {
    f"s{s}": [q + 1 if right else (q + 1 + s % 3) % 4 + 1 for q, right in enumerate(row)]
    for s, row in enumerate(RIGHT)
}
ONE_ZERO = PICKS | {"s0": [0, *PICKS["s0"][1:]]}  # in place of a wrong answer
BANK = Bank(
    tuple(
        Item(name, "single_choice", "?", tuple("vwxyz"), (key,))
        for name, key in zip(ITEMS, "ABCD", strict=True)
    )
)


def wide(students, *more):
    rows = [("id", *ITEMS, *more), *((name, *row) for name, row in students.items())]
    return " / ".join(",".join(map(str, row)) for row in rows)


def long(picks, heading="score", scores=SCORES):
    rows = (f"{s},{ITEMS[q]},{picks[s][q]},{scores[s][q]}" for s in picks for q in range(4))
    return " / ".join((f"student,item,answer,{heading}", *rows))


@pytest.mark.parametrize(
    ("rows", "options", "points"),
    [
        ("id,q1,q2 / Max points,10,1 / a,9,1", {}, [10, 1]),
        ("id,q1,q2 / a,4,0.5 / b,1,0", {"values": "scores"}, [4, 1]),
        ("id,q1 (2 points),q2 / a,A,B", {"key": "AB"}, [2, 1]),
        ("id,item,score,max / a,q1,1,5 / a,q2,1,2", {}, [5, 2]),
    ],
)
def test_items_keep_their_points(read, rows, options, points):
    assert [entry.points for entry in read(rows, **options).entries] == points


def test_a_share_is_not_divided_by_the_maximum(read):
    assert column(read("id,item,score,max / a,q1,TRUE,2 / a,q2,50%,4")) == {"a": [1, 0.5]}


def test_a_teachers_marks_of_typed_answers_stand(read, bank):
    rows = "id,item,response,score / a,gas,O2,1 / b,gas,air,0.5 / c,gas,oxygen, / d,gas,neon,0"
    sitting = read(rows, bank=bank)
    assert column(sitting) == {"a": [1], "b": [0.5], "c": [1], "d": [0]}
    assert "were kept (--key scores them again) in: gas" in notes(sitting)
    assert column(read(rows, bank=bank, key="neon")) == {"a": [0], "b": [0], "c": [0], "d": [1]}


def test_shuffled_options_keep_their_scores_and_lose_their_choices(read):
    rows = "id,item,choice,score / a,Q1,A,1 / b,Q1,A,0 / c,Q1,B,1"
    for sitting in (read(rows), read(rows, bank=BANK)):
        assert column(sitting) == {"a": [1], "b": [0], "c": [1]}
        assert sitting.responses["choice"].is_null().all()
    assert column(read(rows, key="A")) == {"a": [1], "b": [1], "c": [0]}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (long(ONE_ZERO), {"key": "ABCD"}),
        (long(ONE_ZERO), {"bank": BANK}),
        (long(ONE_ZERO), {}),
        (wide({"KEY": [1, 2, 3, 4]} | ONE_ZERO), {"bank": BANK}),
        (wide({"KEY": [1, 2, 3, 4]} | ONE_ZERO), {}),
        (wide(ONE_ZERO), {"key": "ABCD", "values": "from-1"}),
        (wide({s: ["0ABCD"[n] for n in row] for s, row in ONE_ZERO.items()}), {"key": "ABCD"}),
    ],
)
def test_a_zero_for_no_answer_shifts_nothing(read, rows, options):
    sitting = read(rows, **options)
    assert column(sitting) == SCORES
    assert column(sitting, "status")["s0"] == ["omitted", "ok", "ok", "ok"]
    assert [entry.labels.index(*entry.keys) for entry in sitting.entries] == [0, 1, 2, 3]


def test_choices_counted_from_zero(read):
    rows = long({s: [n - 1 for n in row] for s, row in PICKS.items()})
    sitting = read(rows, bank=BANK)
    assert (column(sitting), column(sitting, "choice")["s1"][0]) == (SCORES, "A")
    with pytest.raises(SimuleeError, match=r"first option or no answer\. Add --values from-0"):
        read("id,item,choice,score / a,Q2,0,0 / b,Q2,3,0", bank=BANK)


@pytest.mark.parametrize(
    "footer",
    [
        *(f"{label},1,1,0,1" for label in ("% correct", "Percent correct", "Class avg", "p-value")),
        "Moyenne,0.5,0.7,0.75,0.8",
        "Anteil,50%,70%,75%,80% / Trennschärfe,0.31,-0.1,0.4,0.22",
        ",".join(["Richtig", *(str(sum(scores)) for scores in zip(*RIGHT, strict=True))]),
    ],
)
def test_statistics_are_no_student(read, footer):
    assert column(read(f"{wide(SCORES)} / {footer}")) == SCORES


def test_a_last_student_may_have_half_marks(read):
    students = SCORES | {"zoe": [0.5, 0.5, 0.5, 0.5]}
    assert column(read(wide(students))) == students


@pytest.mark.parametrize("label", ["0,Answer Key,", "999,KEY,", "0,,Key", "s9,KEY,KEY"])
def test_a_key_row_with_an_id(read, label):
    rows = f"ID,Surname,First name,q1,q2 / {label},A,B / 1,Key,Al,A,C / 2,Marks,,B,B"
    assert column(read(rows)) == {"1": [1, 0], "2": [0, 1]}


@pytest.mark.parametrize("labels", ["01234", "0ABCD"])
def test_a_score_that_ignores_the_answer_is_the_key(read, labels):
    picks = {s: [labels[n] for n in row] for s, row in PICKS.items()}
    keys = dict.fromkeys(PICKS, labels[1:])
    assert column(read(long(picks, "correct", keys))) == SCORES
    with pytest.raises(SimuleeError, match="--column key=NAME, --column max=NAME"):
        read(long(picks, "points", keys))
    assert column(read(long(picks, "points", keys), columns={"key": "points"})) == SCORES


@pytest.mark.parametrize(
    ("heading", "cell", "is_item"),
    [
        ("Term 1 grade", lambda s: 40 + s, False),
        ("Reading 2024", lambda s: 40 + s, False),
        ("Section 2", lambda s: sum(RIGHT[s][2:]), False),
        ("Algebra 1", lambda s: sum(RIGHT[s][1:3]), False),
        ("Q1_time", lambda s: s, False),
        ("Q5a", lambda s: s % 2, True),
        ("Essay 1", lambda s: s % 3, True),
        ("Essay 1 (30 points)", lambda s: 10 + s, True),
    ],
)
def test_a_number_in_its_heading_does_not_make_an_item(read, heading, cell, is_item):
    sitting = read(wide({f"s{s}": [*row, cell(s)] for s, row in enumerate(RIGHT)}, heading))
    assert ids(sitting) == ITEMS + [heading.partition(" (")[0]] * is_item


def test_parts_may_be_the_items(read):
    assert ids(read("id,Part 1,Part 2,Essay 1 / a,1,0,1")) == ["Part 1", "Part 2", "Essay 1"]
