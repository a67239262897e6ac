"""What each format's simulee wrote still opens. Never edit those folders: add one for a new format.

They came from `train hal`, `calibrate` and `simulate` on a tiny random model, less the reports.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import simulee
from simulee.models.sources import find
from tuning.folder import AdapterFolder

MADE_IN = "/data/example"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.fixture
def population(stored, monkeypatch):
    """Its models are found where they now are, and their files stay as they were."""
    monkeypatch.setattr(
        "simulee.models.bound.find",
        lambda name, *pin: replace(find(name.replace(MADE_IN, str(stored)), *pin), name=name),
    )
    return simulee.Population.load(stored / "class.json")


def test_a_run_opens_whole_and_is_rebuilt_with_no_model(stored, population):
    run = simulee.load_run(stored / "run")
    assert run.items["id"].to_list() == ["add", "primes", "equation", "blood", "ice"]
    again = simulee.simulate(
        stored / "bank.csv", population, stored / "run", launch=lambda *_: pytest.fail("it loaded")
    )
    assert_frame_equal(again.responses.select(run.responses.columns), run.responses)


def test_a_population_and_its_adapter_give_the_answers_that_they_gave(stored, population):
    assert [each.target for each in population.calibration.students.values()] == [0.02, 0.09]
    assert AdapterFolder(stored / "adapter").record["result"]["steps"] == 8
    then = simulee.load_run(stored / "run").responses
    now = simulee.simulate(stored / "bank.csv", population, dtype="float32").responses
    assert_frame_equal(now.select(then.columns), then, abs_tol=1e-4)
