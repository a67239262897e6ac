import pytest

from simulee import Bank, Item, SimuleeError
from simulee.answers import read_answers


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "class.csv").write_text(text)
        return tmp_path / "class.csv"

    return write


def test_ones_and_blanks_are_not_taken_for_full_marks(table):
    file = table("student,q1,q2\ns1,1,\ns2,,1\ns3,1,1")
    with pytest.raises(SimuleeError, match="only 1s and empty cells"):
        read_answers(file)
    assert read_answers(file, blank="omitted").responses["score"].mean() == pytest.approx(4 / 6)


def test_ids_that_are_off_by_one_are_not_matched(table):
    bank = Bank(tuple(Item(str(n), "single_choice", f"{n}?", ("x", "y"), "A") for n in range(3)))
    with pytest.raises(SimuleeError, match="its neighbour"):
        read_answers(table("student,1,2,3\ns1,A,B,A\ns2,B,B,A"), bank=bank)


def test_a_students_traits_are_not_items(table):
    sitting = read_answers(table("student,female,add,take\ns1,1,0,1\ns2,0,1,1"))
    assert [entry.id for entry in sitting.entries] == ["add", "take"]
