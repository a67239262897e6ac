import pytest

from simulee import SimuleeError
from tuning.calibration.targets import listed, of_class, read_scores


@pytest.mark.parametrize("text", ["0.4,0.6", "40,60", "40%, 60 %", ".4 .6"])
def test_targets_are_shares_or_percentages(text):
    assert listed(text) == {"s1": 0.4, "s2": 0.6}


@pytest.mark.parametrize("text", ["", "0.4,60", "half", "nan", "-0.1", "120", "0,4;0,6"])
def test_other_targets_are_refused(text):
    with pytest.raises(SimuleeError, match="--targets takes"):
        listed(text)


@pytest.mark.parametrize(
    ("content", "out_of"),
    [
        ("student,score\nann,0.25\nraj,0.8\nlee,", None),
        ("Year 8 maths\n\nStudent ID;Score\nann;0,25\n\nraj;0,8\nlee;Absent\nAverage;0,5", None),
        ("name,percent\nann,25\nraj,80\nlee,-", None),
        ("name,percent\nann,0.25\nraj,0.8\nlee,-", None),
        ("id,mark\nann,25%\nraj,80%\nlee,n/a", 20),
        ("id,mark\nann,5/20\nraj,8/10\nlee,", None),
        ("id,total,Out of\nann,5,20\nraj,8,10\nlee,,20", None),
        ("id,total\nann,5\nraj,16\nlee,", 20),
        ("Name,Marks,Total\nann,5,20\nraj,16,20", None),
        ("Name,Correct,Total\nann,5,20\nraj,16,20", 20),
        ("name,score,percent\nann,5,0.25\nraj,16,0.8", 20),
        ("name,score,percent\nann,5,25\nraj,16,80", 20),
        ("name,score\nann,0.25\nraj,0.8", 100),
        ("Full name,Score\nPoints Possible,20\nann,5\nraj,16\nMax,16\nMin:,5\nSD,7", 20),
    ],
)
def test_scores_as_people_save_them(content, out_of, tmp_path):
    (tmp_path / "class.csv").write_text(content)
    scores = read_scores(tmp_path / "class.csv", out_of)
    assert scores.shares == pytest.approx({"ann": 0.25, "raj": 0.8})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,score\nann,45\nraj,80", "line 2.*--out-of"),
        ("id,score\nann,0.4\nann,0.5", "second score"),
        ("id,score\nann,0.4\n,0.5", "has no id"),
        ("id,score\nann,good", "not a number"),
        ("id,score\nann,0/0", "not between"),
        ("id,name\n1,ann", "no column of scores"),
    ],
)
def test_doubtful_scores_are_refused(content, message, tmp_path):
    (tmp_path / "class.csv").write_text(content)
    with pytest.raises(SimuleeError, match=message):
        read_scores(tmp_path / "class.csv")


def test_max_can_be_a_pupil(tmp_path):
    (tmp_path / "class.csv").write_text("name,score\nMax,0.5\nann,absent\nOverall average,0.5")
    scores = read_scores(tmp_path / "class.csv")
    assert (scores.shares, scores.left_out) == ({"Max": 0.5}, 2)


def test_groups_are_equal_and_ranked():
    shares = dict(zip("abcdef", [0.9, 0.1, 0.5, 0.3, 0.7, 0.5], strict=True))
    assert of_class(shares, 3) == pytest.approx({"group1": 0.2, "group2": 0.5, "group3": 0.8})
    with pytest.raises(SimuleeError, match="cannot make 7"):
        of_class(shares, 7)


def test_a_pupil_in_the_average_band_is_no_summary_row(tmp_path):
    (tmp_path / "class.csv").write_text("band,name,score\naverage,ann,0.5\n,Average,0.5\n")
    assert read_scores(tmp_path / "class.csv").shares == {"ann": 0.5}
