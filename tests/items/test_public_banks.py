"""Banks as other people saved them. They are kept beside the repository, not in it."""

import json
import shutil
from pathlib import Path

import pytest

from simulee.errors import SimuleeError
from simulee.items import read_bank

SHARED = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


@pytest.mark.parametrize(
    "path",
    sorted([*SHARED.glob("data/*/items.jsonl"), *SHARED.glob("data/benchmarks/*.jsonl")]),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_our_layout(path):
    with path.open(encoding="utf-8") as lines:
        written = [(row["id"], (row["answer"].strip(),)) for row in map(json.loads, lines)]
    assert [(item.id, item.keys) for item in read_bank(path)] == written


@pytest.mark.parametrize(
    ("name", "count", "keys", "warning"),
    [
        ("arc/AI2-8thGr-NDMC-Feb2016-Dev.jsonl", 65, ["B", "C", "B"], ""),
        ("mmlu/medical_genetics_test.csv", 100, ["B", "A", "A"], "line 49 (2-Jan)"),
        ("quizizz/voc_u123.xlsx", 86, ["A", "A", "A"], "All 86"),
        ("kahoot/qahoot.xlsx", 1, ["ABCD"], ""),
    ],
)
def test_other_layouts(name, count, keys, warning):
    bank = read_bank(SHARED / "formats" / name)
    assert (len(bank), bank.skipped) == (count, ())
    assert ["".join(item.keys) for item in bank][:3] == keys
    assert warning in " ".join(bank.warnings)


def test_an_empty_template():
    with pytest.raises(SimuleeError, match="has no items"):
        read_bank(SHARED / "formats/kahoot/scrum.xlsx")


@pytest.mark.parametrize(
    ("name", "keys", "skipped"),
    [
        ("aiken/aiken_errors.txt", "A B", 3),
        ("aiken/questions.aiken.txt", "B A", 0),
        ("blackboard_tsv/tortoiseshell.txt", "A A A B A A B C A A A C", 0),
        ("d2l_csv/Sample_Question_Import_UTF8.csv", "", 7),
        ("gift/questions.gift.txt", "A AC 3 Frog B A A", 2),
        ("respondus/sampleQuestion.txt", "B B", 0),
    ],
)
def test_text_formats(name, keys, skipped):
    bank = read_bank(SHARED / "formats" / name)
    assert (["".join(item.keys) for item in bank], len(bank.skipped)) == (keys.split(), skipped)


def test_aiken_is_plain_text():
    bank = read_bank(SHARED / "formats/aiken/questions.aiken.txt")
    assert '<html class="cool"> & images' in bank.items[1].question


def test_d2l_without_its_pictures():
    bank = read_bank(SHARED / "formats/d2l_csv/Sample_Question_Import_UTF8.csv", ignore_media=True)
    assert [(item.type, "".join(item.keys)[-8:]) for item in bank] == [
        ("open", "key text"),
        ("short_text", "answer 1"),
        ("single_choice", "A"),
        ("single_choice", "A"),
        ("multiple_keys", "AC"),
    ]
    assert [entry.reason.split()[-2] for entry in bank.skipped] == ["matching", "ordering"]


@pytest.mark.parametrize(
    ("name", "questions"),
    [("moodle_xml/numericalRef.xml", 2), ("qti12/tortoiseshell_canvas.zip", 12)],
)
def test_xml_is_found_by_its_extension(name, questions):
    assert len(read_bank(SHARED / "formats" / name)) == questions


def test_an_unzipped_package(tmp_path):
    shutil.unpack_archive(SHARED / "formats/qti12/tortoiseshell_canvas.zip", tmp_path)
    assert len(read_bank(tmp_path)) == len(read_bank(tmp_path / "imsmanifest.xml")) == 12
