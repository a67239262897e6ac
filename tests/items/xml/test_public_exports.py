"""XML banks as other people saved them. They are kept beside the repository, not in it."""

from pathlib import Path

import pytest

from simulee.items import read_bank
from simulee.items.item import Unsupported

FORMATS = Path(__file__).parents[4] / "shared" / "formats"
pytestmark = pytest.mark.skipif(not FORMATS.is_dir(), reason="../shared is absent")


@pytest.mark.parametrize(
    ("name", "keys", "left_out"),
    [
        ("moodle_xml/multianswer.xml", "", ["cloze"]),
        ("moodle_xml/multichoice.xml", "B", ["a sound"]),
        ("moodle_xml/numericalRef.xml", "4 4", []),
        ("moodle_xml/testquestion.moodle.xml", "C,E", []),
        (
            "qti12/all_canvas_simple_1.2.xml",
            "A A Blank,blank A,B,C 0,42",
            ["multiple-blank", "dropdown", "matching", "calculated", "essay"],
        ),
        ("qti12/test_qti_1.2.zip", "B D A,C,D,G", []),
        ("qti12/tortoiseshell_canvas.zip", "A A A B A A B C A A A C", []),
        ("qti21/choice_fixed.xml", "A", []),
        ("qti21/choice_multiple.xml", "A,D", []),
    ],
)
def test_keys_and_what_is_left_out(name, keys, left_out):
    bank = read_bank(FORMATS / name, ignore_media=True)
    assert " ".join(",".join(item.keys) for item in bank) == keys
    for skipped, word in zip(read_bank(FORMATS / name).skipped, left_out, strict=True):
        assert isinstance(skipped, Unsupported)
        assert word in skipped.reason


def test_details():
    def first(name):
        return read_bank(FORMATS / name, ignore_media=True).items[0]

    assert first("qti12/all_canvas_simple_1.2.xml").options[0] == "C"
    assert first("qti12/tortoiseshell_canvas.zip").options[0] == "None, 0%"
    assert first("qti21/choice_fixed.xml").fixed == ("D",)
    assert first("moodle_xml/numericalRef.xml").tolerance == 0
    assert "partial credit" in read_bank(FORMATS / "moodle_xml/numericalRef.xml").warnings[0]
