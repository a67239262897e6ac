import json
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from simulee.answers import read_answers
from simulee.errors import SimuleeError
from simulee.items import Bank
from tests.answers.helpers import column, ids, notes

SCORES = {"ann": [1, 0], "bo": [0, 1]}
IRT = Path(__file__).parents[3] / "shared" / "data" / "irt"


@pytest.mark.parametrize(
    "rows",
    [
        "student,item,score / ann,q1,1 / ann,q2,0 / bo,q1,0 / bo,q2,1",
        "Question ID;Is Correct;StudentID / q1;TRUE;ann / q2;FALSE;ann / q1;false;bo / q2;True;bo",
        "id,item,resp / ann,q1,1 / ann,q2,0 / bo,q1,0 / bo,q2,1 / bo,q2,1.0",
        '"","person","item","score" / 1,ann,q1,1 / 2,ann,q2,0 / 3,bo,q1,0 / 4,bo,q2,1',
        "student,item,score / ann,q1,1 / ann,q2,0 / bo,q1,0 / bo,q2,1 / Total,,2 / Printed today",
        "student,q1,q2 / ann,1,0 / bo,0,1",
        "Quiz /  / Student: all,, / Name, q1 , q2 / ann, right ,wrong / ,, / bo,Incorrect,correct",
        '"","q1","q2" / "ann",1,0 / "bo",0,1',
        '"q1","q2" / "ann",1,0 / "bo",0,1',
        "sep=| / student|q1|q2 / ann|1,0|0,0 / student|q1|q2 / bo|0,0|1,0",
        ",student,q1,q2,, / ,ann,100%,0%,, / ,bo,0%,100%,,",
        "Timestamp,Name,Student ID,Class,Female,q1,q2,q1 note,Total / 9:00,A,ann,1,1,1,0,,1 / "
        "9:01,B,bo,1,0,0,1,,1 / ,,Mean,,,0.5,0.5,,1",
        "student,q1,q2,Part 1 total / Points,1,1,2 / ann,1,0,1 / bo,0,1,1",
        "item,ann,bo / q1,1,0 / q2,0,1",
    ],
)
def test_one_sitting_in_many_layouts(read, rows):
    sitting = read(rows)
    assert (ids(sitting), column(sitting)) == (["q1", "q2"], SCORES)
    assert sitting.responses.schema == dict.fromkeys(
        ["item", "student", "status", "choice", "answer"], pl.String
    ) | {"score": pl.Float64}


def test_other_formats(read, tmp_path):
    nested = [{"student": s, "answers": {"q1": a, "q2": bool(b)}} for s, (a, b) in SCORES.items()]
    assert column(read(json.dumps(nested), "t.json")) == SCORES
    wide = pl.DataFrame({"student": ["ann", "bo"], "q1": [1.0, 0.0], "q2": [False, True]})
    wide.with_columns(photo=b"\xff").write_parquet(tmp_path / "t.parquet")
    assert column(read_answers(tmp_path / "t.parquet")) == SCORES
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        for row in wide.rows():
            sheet = book.add_worksheet()
            sheet.write_row(2, 1, wide.columns)
            sheet.write_row(3, 1, row)
    sitting = read_answers(tmp_path / "t.xlsx")
    assert column(sitting) == SCORES
    assert "sheet 'About' was left out" in notes(sitting)


def test_other_columns_are_named_and_not_kept(read):
    sitting = read("Name,E-mail,ID,Minutes,cells,atoms / Ann,a@x.org,7,31,1,0 / Bo,b@x.org,8,9,0,1")
    assert column(sitting) == {"7": [1, 0], "8": [0, 1]}
    assert "not read as items: Name, E-mail, Minutes." in notes(sitting)


def test_a_matrix_reads_back_whatever_its_ids(read):
    sitting = read("total,Q1,q1,id,007 / 1,0,NA,1,1 / 0,NA,1,1,0")
    assert ids(sitting) == ["total", "Q1", "q1", "id", "007"]
    assert column(sitting) == {"1": [1, 0, "absent", 1, 1], "2": [0, "absent", 1, 1, 0]}


def test_columns_can_be_named(read):
    rows = "kid,thing,got / ann,q1,1 / ann,q2,0 / bo,q1,0 / bo,q2,1"
    roles = {"student": "Kid", "item": "thing", "score": "got"}
    assert column(read(rows, columns=roles)) == SCORES
    assert column(read("x,ann,bo / q1,1,0 / q2,0,1", columns={"item": "x"})) == SCORES


@pytest.mark.parametrize(
    "header",
    [
        "primes,fr",
        "PRIMES,Fr",
        "Tick the primes.,capital of  France?",
        "81: Tick the primes.,80: Capital of France?",
        "Q2,Q1",
        "Response 2,Response 1",
    ],
)
def test_headings_match_the_bank(read, bank, header):
    rows = f'Student,{header},Teacher / ann,"A,C",Rome,Lee'
    sitting = read(rows, bank=Bank(bank.items[:2]))
    assert (ids(sitting), column(sitting)) == (["fr", "primes"], {"ann": [0, 1]})
    assert sitting.entries[0].item == bank.items[0]
    assert ("by position" in notes(sitting)) == header.endswith("1")


def test_ids_that_match_nothing_are_reported(read, bank):
    sitting = read("student,item,score / a,new,1 / a,fr,0", bank=bank)
    assert ids(sitting) == ["fr", "new"]
    assert "not in the bank: new." in notes(sitting)
    assert "not in the table: primes, half, gas, why." in notes(sitting)
    with pytest.raises(SimuleeError, match="only if the counts agree"):
        read("student,Q1,Q2 / a,1,0", bank=bank)


def test_moodle_grades(read):
    sitting = read(
        "Surname,First name,Email address,State,Grade/10.00,Q. 1 /2.00,Q. 2 /8.00 / "
        "Key,Al,al@x.org,Finished,9.00,1.00,8.00 / Li,Bo,bo@x.org,Finished,0.00,0.00,- / "
        "Overall average,,,,4.50,0.50,4.00"
    )
    assert ids(sitting) == ["Q. 1", "Q. 2"]
    assert column(sitting) == {"al@x.org": [0.5, 1], "bo@x.org": [0, 0]}


def test_a_simulated_run(tmp_path, bank):
    rows = [
        ("fr", "s1", "ok", None, "B", 1.0),
        ("half", "s1", "ok", "1/2", None, 1.0),
        ("half", "s2", "unparsed", "Hmm", None, None),
        ("why", "s2", "ok", "It is.", None, 0.0),
    ]
    frame = pl.DataFrame(
        rows, ["item", "student", "status", "answer", "choice", "score"], orient="row"
    )
    frame.with_columns(probabilities=[0.5]).write_parquet(path := tmp_path / "responses.parquet")
    for sitting in (read_answers(path), read_answers(path, bank=bank)):
        assert sitting.responses.select(frame.columns).rows() == [*rows[:2], rows[3]]
        assert "status gives them no score: 1." in notes(sitting)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("", {}, "is empty"),
        ("student,q1,q2", {}, "no responses"),
        ("student,item,score", {}, "no responses"),
        ("student,q1,q2 / a,NA,NA", {}, "no responses"),
        ("student,total / a,3", {}, "no column for an item"),
        ("1,0,1 / 0,1,1", {}, "Add a header row"),
        ("s1,A,B,C / s2,B,C,A / s3,C,A,B", {"key": "ABC"}, "Add a header row"),
        ("student,q1,q1 / a,1,0", {}, "more than one column for: q1"),
        ("student,q1 / a,1 / b,0 / a,1", {}, "line 4: these students have more than one row: a"),
        ("student,q1 / a,1 / ,0", {}, "line 3: the student's 'student' is empty"),
        ('T / student,q1 / "a\nb",1 /  / c,x / d,1 / e,1 / f,0 / g,0', {}, "line 6, item 'q1'"),
        ("student,q1 / a,1 / b,0,1", {}, "line 3: the row has 3 cells"),
        ('student,q1 / "a,1 / b,0', {}, "line 2: a double quote"),
        ("student,item,score / a,q,1 / a,q,0", {}, "line 3: .* one item: a on q"),
        ("student,item,score / a,q,1 / a,,0", {}, "line 3: the item is missing"),
        ("id,kid,item,score / 1,a,p,1 / 2,a,q,0 / 3,b,p,1", {}, "seems to number the rows"),
        ("student,item,got / a,q,1", {}, "--column score=NAME"),
        ("kid,item,score / a,q,1 / b,q,1", {}, "--column student=NAME"),
        ("item,kid,score / q,a,1 / q,b,1", {}, "--column student=NAME"),
        ("student,q1 / a,1", {"columns": {"pupil": "q1"}}, "no role 'pupil'"),
        ("student,q1 / a,1", {"columns": {"student": "kid"}}, "no column 'kid'"),
        ("student,q1 / a,1", {"blank": "wrong"}, "--blank cannot be"),
    ],
)
def test_mistakes_are_named(read, rows, options, message):
    with pytest.raises(SimuleeError, match=message):
        read(rows, **options)


def test_a_total_on_every_row_is_not_a_score(read):
    rows = " / ".join(f"s{s},q{q},A,{s + 2}" for s in range(3) for q in range(3))
    with pytest.raises(SimuleeError, match="like a total"):
        read(f"student,item,choice,score / {rows}")


def test_a_wide_parquet_file_of_many_items(tmp_path):
    pl.DataFrame({f"q{n}": [1, 0] for n in range(1100)}).write_parquet(tmp_path / "t.parquet")
    assert len(read_answers(tmp_path / "t.parquet").responses) == 2200


def test_the_limit_on_students_times_items(read, monkeypatch):
    monkeypatch.setattr("simulee.answers.reading.MAX_PAIRS", 3)
    with pytest.raises(SimuleeError, match="2 students and 2 items"):
        read("student,item,score / a,q1,1 / b,q2,0")


@pytest.mark.skipif(not IRT.is_dir(), reason="../shared is absent")
def test_published_responses():
    sat = read_answers(IRT / "sat12_responses.csv")
    assert "".join(entry.keys[0] for entry in sat.entries) == "ADEBCABACABDBAECDDADCCDACEACAEDE"
    assert dict(sat.responses["status"].value_counts().rows()) == {"ok": 19131, "omitted": 69}
    lsat = read_answers(IRT / "lsat6_responses.csv")
    assert lsat.responses["status"].to_list() == ["ok"] * 5000
