import csv
import datetime
import io
import json

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee.errors import SimuleeError
from simulee.tables import column_name, parse_number, read_records
from simulee.tables.source import MAX_BYTES

KNOWN = ("id", "p_correct")
ROWS = [{"id": "a", "p_correct": "0.50"}, {"id": "007", "p_correct": "1"}]


def read(folder, name, content, **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_records(path, KNOWN, **options)


def fields(records):
    return [record.fields for record in records]


@pytest.mark.parametrize("header", ["P Correct", " p-correct ", "P_CORRECT:", "p\xa0 correct*"])
def test_column_names(header):
    assert column_name(header) == "p_correct"


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0,45", 0.45),
        ("0,450", 0.45),
        (" 45 % ", 0.45),
        ("−1.5", -1.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234", 1234),
        ("1e-3", 0.001),
        ("０．５", 0.5),
    ],
)
def test_numbers(text, number):
    assert parse_number(text) == pytest.approx(number)


@pytest.mark.parametrize("text", ["1,234", "", "n/a", "nan", "1e999", "1_0", "1,2,3", "10²", "1 2"])
def test_what_is_not_one_number(text):
    with pytest.raises(ValueError, match=r"ambiguous|not a number|too large"):
        parse_number(text)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "id,p_correct\na,0.50\n007,1"),
        ("t.CSV", "\ufeffID;P Correct\r\na;0.50\r\n007;1\r\n"),
        ("t.csv", "id,p_correct\ra,0.50\r007,1\r"),
        ("t.csv", "sep=|\nid|p_correct\na|0.50\n007|1\n"),
        ("t.csv", "Results, 2024\nID\n\n,id,,p_correct,\n,a,,0.50,\n,,,,\n,007,,1\n"),
        ("t.csv", "id,p_correct\na,0.50\nid,p_correct\n007,1,,\n"),
        ("t.tsv", "id\tp_correct\na\t0.50\n007\t1\n"),
        ("t.jsonl", '{"ID": "a", "p_correct": 0.50}\n\n# note\n{"id": "007", "p-correct": 1}'),
        ("t.json", '{"id": "a", "p_correct": 0.50}\n{"id": "007", "p_correct": 1}'),
        ("t.jsonl", json.dumps(ROWS, indent=2)),
        ("t.json", f"```json\n{json.dumps(ROWS, indent=2)}\n```"),
        ("t.json", json.dumps({"title": "Results", "rows": ROWS})),
    ],
)
def test_one_table_saved_in_many_ways(tmp_path, name, content):
    assert fields(read(tmp_path, name, content)) == ROWS


def test_places_count_lines_of_the_file(tmp_path):
    records = read(tmp_path, "t.csv", 'Title\nid,p_correct\n"two\nlines",1\n\nb\n')
    assert [record.where for record in records] == ["line 3", "line 6"]
    assert records[1].fields == {"id": "b", "p_correct": ""}


def test_spaces_before_quoted_cells(tmp_path):
    records = read(tmp_path, "t.csv", 'id, p_correct\na, "0,5"\n')
    assert fields(records) == [{"id": "a", "p_correct": "0,5"}]


def test_tab_separated_cells_may_start_with_a_quote(tmp_path):
    assert read(tmp_path, "t.tsv", 'id\tp_correct\n"a" b\t1\n')[0].fields["id"] == '"a" b'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "id,p_correct\na,0,5\nb,1\n"),
        ("t.csv", 'id,p_correct\n"a" b,0.5\nb,1\n'),
        ("t.jsonl", '\n{"id": "a"\n{"id": "b"}'),
        ("t.jsonl", '\n[1]\n{"id": "b"}'),
        ("t.jsonl", '\n{"id": "a", "id": "c"}\n{"id": "b"}'),
        pytest.param("t.jsonl", "\n" + "[" * 100_000 + '\n{"id": "b"}', id="deep"),
    ],
)
def test_a_malformed_record_is_an_error_or_kept_as_a_fault(tmp_path, name, content):
    with pytest.raises(SimuleeError, match="line 2"):
        read(tmp_path, name, content)
    bad, good = read(tmp_path, name, content, keep_faults=True)
    assert (bad.where, bool(bad.fault), good.fields["id"]) == ("line 2", True, "b")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.pdf", "id", "Save it as one of"),
        ("t.csv", "id\nZürich".encode("cp1252"), "UTF-8"),
        ("t.csv", "id\na".encode("utf-16-le"), "UTF-8"),
        ("t.csv", 'id,p_correct\n"a,1\nb,1\nc,1\n', "line 2: a double quote is never closed"),
        ("t.csv", 'id,p_correct\n"a,1\n"b",1\n', "line 2: a double quote is never closed"),
        ("t.csv", "id,ID\na,b", "2 columns are named 'id'"),
        ("t.csv", "x,y\n1,2", "no header row"),
        ("t.json", '[\n  {\n  "id": }]', "line 3: this is not valid JSON"),
        pytest.param("t.json", "[" * 100_000, "too deeply", id="deep"),
        ("t.xlsx", "id,p_correct", "not a workbook"),
        ("t.parquet", "id,p_correct", "not a Parquet file"),
        ("t.parquet", "", "not a Parquet file"),
    ],
)
def test_mistakes_are_named(tmp_path, name, content, message):
    with pytest.raises(SimuleeError, match=message):
        read(tmp_path, name, content, keep_faults=True)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(SimuleeError, match="does not exist"):
        read_records(tmp_path / "t.csv", KNOWN)
    with pytest.raises(SimuleeError, match="is a folder"):
        read_records(tmp_path, KNOWN)


def test_size_limit(tmp_path):
    with (path := tmp_path / "t.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(SimuleeError, match="more than 256 MiB"):
        read_records(path, KNOWN)


def test_workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        for name, values in [("One", ["007", 1.6e-19]), ("Two", [7, 0.1 + 0.2])]:
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, ["ID", "P Correct"])
            sheet.write_row(3, 1, values)
        sheet.write_datetime(4, 1, datetime.date(2024, 1, 2), book.add_format({"num_format": 16}))
    records = read_records(path, KNOWN)
    assert records[0].where == "sheet 'One', row 4"
    assert [list(record.values()) for record in fields(records)] == [
        ["007", "1.6e-19"],
        ["7", "0.3"],
        ["2024-01-02 00:00:00", ""],
    ]


def test_workbook_with_a_far_off_cell(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD4000", "x")
    with pytest.raises(SimuleeError, match="spans more than"):
        read_records(path, KNOWN)


def test_parquet_gives_what_json_would(tmp_path):
    columns = {
        "ID": [7, None],
        "P Correct": pl.Series([0.1, float("nan")], dtype=pl.Float32),
        "seen": [True, False],
        "choices": [{"text": ["a"], "label": [1]}, None],
        "image": [{"bytes": b"\x89PNG", "path": None}, None],
        "day": [datetime.date(2024, 1, 2), None],
    }
    (path := tmp_path / "t[1]*.parquet").write_bytes(parquet(columns))
    full, empty = read_records(path, KNOWN)
    assert full.fields == {
        "id": "7",
        "p_correct": "0.1",
        "seen": True,
        "choices": {"text": ["a"], "label": ["1"]},
        "image": {"bytes": "<4 bytes>", "path": None},
        "day": "2024-01-02",
    }
    assert (empty.where, set(empty.fields.values())) == ("row 2", {None, False})


def parquet(columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_parquet_limits(tmp_path, monkeypatch):
    with pytest.raises(SimuleeError, match="2 columns are named 'id'"):
        read(tmp_path, "t.parquet", parquet({"id": [1], "ID": [2]}))
    monkeypatch.setattr("simulee.tables.source.MAX_BYTES", 2**20)
    with pytest.raises(SimuleeError, match="more than 1 MiB"):
        read(tmp_path, "t.parquet", parquet({"id": ["x" * 2**16] * 32}))
    monkeypatch.setattr("simulee.tables.parquet.MAX_CELLS", 3)
    with pytest.raises(SimuleeError, match="spans more than"):
        read(tmp_path, "t.parquet", parquet({"id": [1, 2], "p": [1, 2]}))


CELLS = st.text(' ,;\t\n"x7é\u2028', max_size=6)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from(",;\t"))
def test_cells_come_back_unchanged(tmp_path_factory, rows, separator):
    rows = [(f"{first}x", second) for first, second in rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([KNOWN, *rows])
    records = read(tmp_path_factory.getbasetemp(), "cells.csv", text.getvalue())
    assert [tuple(record.values()) for record in fields(records)] == rows


def test_bars_between_columns_are_named(tmp_path):
    (path := tmp_path / "a.csv").write_text("id|score\nq1|1\n")
    with pytest.raises(SimuleeError, match=r"sep=\|"):
        read_records(path, ["id"])
    path.write_text("sep=|\n" + path.read_text())
    assert read_records(path, ["id"])[0].fields == {"id": "q1", "score": "1"}
