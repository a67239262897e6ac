import pytest
import xlsxwriter

from simulee.analysis.truth import RealItem, read_truth
from simulee.errors import SimuleeError


@pytest.fixture
def read(tmp_path):
    def read(text, name="truth.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_truth(tmp_path / name, **options)

    return read


def values(truth):
    return [item.value for item in truth.items]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "id,p_correct\n007,0.25\nb,1\nc,\n"),
        ("t.csv", "ID;P Correct\n007;0,25\nb;1\nc;NA\n"),
        ("t.csv", "id,p_correct\n007,25%\nb,100%\nc,-\n"),
        ("t.csv", "id,p_correct\n 007 ,25\nb,100\nc,n/a\n"),
        ("t.jsonl", '{"id":"007","p_correct":0.25}\n{"id":"b","p_correct":1}\n{"id":"c"}\n'),
    ],
)
def test_shares_however_they_are_written(read, name, text):
    truth = read(text, name)
    assert (truth.against, truth.higher_is) == ("p_correct", "easier")
    assert truth.items == (RealItem("007", 0.25), RealItem("b", 1), RealItem("c", None))


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("id", "difficulty"), (7, -1.5), ("007", 2)]):
            sheet.write_row(row, 0, cells)
    assert read_truth(tmp_path / "t.xlsx").items == (RealItem("7", -1.5), RealItem("007", 2))


def test_difficulty_is_preferred_only_when_it_is_complete(read):
    start = "id,p_correct,difficulty\na,0.2,1.5\n"
    assert values(read(start + "b,0.8,-1\n")) == [1.5, -1]
    assert values(read(start + "b,0.8,-1\n", against="p_correct")) == [0.2, 0.8]
    assert values(read(start + "b,0.8,\n")) == [0.2, 0.8]
    assert values(read(start + "b,0.8,\n", against="difficulty")) == [1.5, None]


@pytest.mark.parametrize(
    "text",
    [
        "id,difficulty\na,0.2\nb,0.9\n",
        "id,difficulty,p_correct\na,20%,\nb,90%,\n",
        "id,difficulty,p_correct\na,0.2,0.2\nb,0.9,0.9\n",
    ],
)
def test_a_difficulty_that_may_be_the_share_correct_needs_its_direction(read, text):
    with pytest.raises(SimuleeError, match="--higher-is easier"):
        read(text)
    assert read(text, higher_is="easier").higher_is == "easier"


def test_p_correct_beside_it_settles_the_direction(read):
    assert read("id,difficulty,p_correct\na,0.2,0.7\nb,0.9,0.4\n").higher_is == "harder"


def test_repeats_and_rows_without_an_id_are_counted(read):
    truth = read("id,p_correct\na,0.2\na,0.20\n,0.5\nb,\nb,0.4\n")
    assert values(truth) == [0.2, 0.4]
    assert [note[-2] for note in truth.notes] == ["1", "2"]


def test_an_item_may_recur_in_another_group(read):
    truth = read("id,p_correct,Year Group\na,0.2,4\na,0.6,8\n", by="year group")
    assert truth.items == (RealItem("a", 0.2, "4"), RealItem("a", 0.6, "8"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,p_correct\n", {}, "no row with an id"),
        ("name,p_correct\na,0.5\n", {}, "column named id"),
        ("id,score\na,0.5\n", {}, "p_correct or difficulty"),
        ("id,p_correct\na,easy\n", {}, "line 2: p_correct 'easy' is not a number"),
        ("id,p_correct\na,0.2\nb,0.3\nc,45\n", {}, "line 4.*shares from 0 to 1"),
        ("id,p_correct\na,20\nb,30\nc,0.45\n", {}, "line 4.*percentages"),
        ("id,p_correct\na,20\nb,130\n", {}, "line 3"),
        ("id,p_correct\na,-0.2\n", {}, "line 2"),
        ("id,p_correct\na,0.2\na,0.3\n", {}, "'a'.*line 2.*line 3"),
        ("id,p_correct\na,0.2\n", {"against": "difficulty"}, "drop --against"),
        ("id,p_correct\na,0.2\n", {"against": "b"}, "p_correct or difficulty"),
        ("id,p_correct\na,0.2\n", {"higher_is": "harder"}, "always easier"),
    ],
)
def test_mistakes_are_named(read, text, options, message):
    with pytest.raises(SimuleeError, match=message):
        read(text, **options)


def test_a_column_shows_that_its_commas_are_decimal(tmp_path):
    (path := tmp_path / "truth.csv").write_text("id;difficulty\na;-0,532\nb;1,125\n")
    assert [item.value for item in read_truth(path).items] == [-0.532, 1.125]
    path.write_text("id;difficulty\na;950\nb;1,125\n")
    with pytest.raises(SimuleeError, match="ambiguous"):
        read_truth(path)


def test_a_difficulty_that_may_be_a_percentage_correct_gets_a_note(tmp_path):
    (path := tmp_path / "truth.csv").write_text("id,difficulty\na,85\nb,62\nc,40\n")
    assert "--higher-is easier" in read_truth(path).notes[0]
    assert not read_truth(path, higher_is="harder").notes


def test_a_figure_too_large_to_square(tmp_path):
    (path := tmp_path / "truth.csv").write_text("id,difficulty\na,1e308\nb,2\n")
    with pytest.raises(SimuleeError, match=r"line 2.*too large"):
        read_truth(path)


def test_a_total_is_no_item_and_hides_no_doubt(read):
    with pytest.raises(SimuleeError, match="--higher-is"):
        read("id,difficulty\nq1,0.7\nq2,0.8\nSum,1.5\nMean,0.75")
    assert values(read("id,difficulty\ntotal,2\nq2,3")) == [2, 3]
