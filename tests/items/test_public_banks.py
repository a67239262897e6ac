"""Banks as other people saved them. They are kept beside the repository, not in it."""

import json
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
