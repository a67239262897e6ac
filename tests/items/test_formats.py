import sys

import pytest

from simulee.items import formats, read_bank

CARDS = """
from simulee.items.draft import Draft
from simulee.tables.source import read_text

SUFFIXES = (".cards", ".txt", ".xml", ".jsonl")

def likeness(text):
    return text.count(" => ")

def read(path):
    for number, line in enumerate(read_text(path).splitlines(), 1):
        question, _, key = line.partition(" => ")
        yield Draft(f"line {number}", question, keys=(key,))
"""
MOODLE = (
    '<quiz><question type="numerical"><questiontext><text>2 + 2?</text></questiontext>'
    '<answer fraction="100"><text>4</text></answer></question></quiz>'
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "2 + 2? => 4") for name in ("a.cards", "a.txt", "a.xml", "a.jsonl")),
        ("a.txt", "2 + 2? {#4}"),
        ("a.xml", MOODLE),
        ("a.jsonl", '{"question": "2 + 2?", "answer": 4}'),
    ],
)
def test_one_new_file_adds_a_format_and_leaves_the_others_alone(tmp_path, monkeypatch, name, text):
    (tmp_path / "cards.py").write_text(CARDS)
    (tmp_path / name).write_text(text)
    monkeypatch.setattr(formats, "__path__", [str(tmp_path), *formats.__path__])
    try:
        [item] = read_bank(tmp_path / name)
        assert read_bank(tmp_path / name, format="cards" if "=>" in text else None).items == (item,)
    finally:
        sys.modules.pop("simulee.items.formats.cards", None)
    assert (item.question, item.type, item.keys) == ("2 + 2?", "numeric", ("4",))
