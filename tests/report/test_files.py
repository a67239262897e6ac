"""The workbook, the matrices, and text on its way into them."""

import csv
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import simulee
from simulee.report.latex import excerpt, typeset
from simulee.runs.spreadsheet import from_csv, to_csv
from tests.report.conftest import AWKWARD


def test_the_workbook_holds_the_tables_and_no_formula_or_link(real_run):
    sheets = pl.read_excel(real_run / "report.xlsx", sheet_id=0)
    items = simulee.load_run(real_run).items
    assert list(sheets) == ["Review", "Items", "Options", "Students", "About"]
    assert sheets["Review"].row(0)[:2] == ("q7", "Suspect key")
    assert sheets["Items"]["rasch_b"].to_list() == pytest.approx(items["rasch_b"].to_list())
    assert [text.strip() for text in sheets["Items"]["question"][: len(AWKWARD)]] == AWKWARD
    assert (len(sheets["Options"]), len(sheets["Students"])) == (80, 250)
    with zipfile.ZipFile(real_run / "report.xlsx") as book:
        cells = b"".join(book.read(name) for name in book.namelist() if "worksheets/" in name)
    assert b"</f>" not in cells
    assert b"hyperlink" not in cells


def test_the_matrices_read_back_and_mirts_has_only_items_that_vary(tmp_path):
    rows = ["student,=a,b,c,d", "=1+1,1,NA,1,0.5", "s2,0,1,1,1", "s3,1,0,1,0"]
    (tmp_path / "wide.csv").write_text("\n".join(rows))
    first = simulee.analyse(tmp_path / "wide.csv", tmp_path / "run")
    assert (tmp_path / "run" / "mirt.csv").read_text() == "'=a,b,d\n1,NA,1\n0,1,2\n1,0,0\n"
    written = list(csv.reader((tmp_path / "run" / "scores.csv").read_text().splitlines()))
    assert (written[0], written[1][:3]) == (["student", "'=a", *"bcd"], ["'=1+1", "1.0", "NA"])
    again = simulee.analyse(tmp_path / "run" / "scores.csv")
    assert np.array_equal(again.items["p_correct"], first.items["p_correct"])


@given(st.lists(st.text("=+-@'\t\r\n\", 1a", min_size=1), min_size=1, max_size=4, unique=True))
def test_no_cell_of_a_csv_is_a_formula_and_each_reads_back(texts):
    frame = pl.DataFrame({f"{text}x": texts for text in texts} | {"n": "1"})
    content = to_csv(frame)
    for row in pl.read_csv(content, has_header=False, infer_schema=False).rows():
        assert all(cell[0] not in "=+-@\t\r" or cell[1:].isdigit() for cell in row)
    assert from_csv(content).rows() == frame.rows()


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"Solve \(x^2 = 4\), \[y < 2\], $$z$$ and $a+b$.", 4),
        ("It costs $3 and then $4, or $5-$6.", 0),
        (r"US$5 or \$6 and a \( that never closes", 0),
        (r"\(\newcommand{\a}{\a\a}\a\) and \(x^^\)", 0),
    ],
)
def test_maths_is_told_from_money(text, formulas):
    assert typeset(text).count("<math") == formulas
    assert formulas or typeset(text).unescape() == text


def test_percentages_tables_and_excerpts():
    assert typeset(r"\(50% + 7\)").striptags() == "50%+7"
    assert typeset("Read:\n| x | y |\n| --- | --- |\n| 1 | $y^2$ |").count("<td>") == 4
    assert excerpt(r"Add \(\frac{1}{2}\) to it", 8).striptags() == "Add 12…"


PIECES = r"\(,\),$,$$,{,},\text{,\href{,\style{,\color{,\frac,<b>,&lt;,&,x,^,| ," + '",\n'


@given(st.lists(st.sampled_from(PIECES.split(",")), max_size=14).map("".join))
def test_any_text_becomes_well_formed_markup_of_maths_and_tables_alone(text):
    for element in etree.fromstring(f"<m>{typeset(text)}{excerpt(text, 9)}</m>").iter():
        assert element.tag.startswith("m") or element.tag in ("table", "tr", "td")
        assert not {"href", "style"} & {*element.keys()}
