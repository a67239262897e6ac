import subprocess
import sys
from pathlib import Path

from benchmarks.gpu.__main__ import TREES
from benchmarks.gpu.scripts import work_of
from simulee.engine.tree import shared_length

BARE = """
import runpy, sys
sys.modules |= dict.fromkeys("accelerate deepspeed peft polars psutil pydantic ray scipy".split())
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""


def test_it_runs_with_only_torch_and_transformers():
    small = "--upper small --lower tiny --replies 8 --batches 100 --matrix 64"
    printed = subprocess.check_output(
        [sys.executable, "-c", BARE, *small.split()], cwd=Path(__file__).parents[2], text=True
    )
    counts = [printed.count(line) for line in ("Parity:", "Prompt", "Decode", "The loop takes")]
    assert counts == [2, 1, 1, 3]


def test_a_replayed_tree_has_the_recorded_shape():
    work = work_of(shape := TREES["100"], len(shape["items"]))
    for number, item in enumerate(shape["items"]):
        assert len(work.prompts[number]) == shape["shared"] + item["prompt"]
        before, first = [], 0
        for students, common, length in item["replies"]:
            (reply,) = {tuple(work.script[number, s][:-1]) for s in range(first, first + students)}
            assert (shared_length(before, reply), len(reply)) == (common, length)
            before, first = reply, first + students
        assert first == 100
