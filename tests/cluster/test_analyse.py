import subprocess
import sys
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import simulee
from simulee import Population, SimuleeError
from tests.sittings import choices, two_parameter, write_wide

SIMULEE = str(Path(sys.executable).with_name("simulee"))


@pytest.fixture
def table(tmp_path):
    ids = [f"q{n}" for n in range(12)]
    return write_wide(tmp_path / "class.csv", choices(two_parameter(120, 12)[0]), ids)


def test_the_command_names_a_wrong_key_and_a_new_key_rescores(table, tmp_path):
    def analyse(*options):
        command = [SIMULEE, "analyse", table, "--out", tmp_path / "run", *options]
        return subprocess.run(command, capture_output=True, text=True)

    refused = analyse()
    assert (refused.returncode, "--key" in refused.stderr) == (2, True)
    assert not (tmp_path / "run").exists()
    printed = analyse("--key", "D" + "A" * 11).stdout
    assert "A is the likelier key" in printed
    assert "two-parameter model left out: it needs 200 students" in printed
    rescored = simulee.analyse(table, tmp_path / "run", key="A" * 12)
    assert rescored.items["likelier_key"].count() == 0
    assert not list(tmp_path.glob("run/*edited*"))
    stored = simulee.load_run(tmp_path / "run")
    assert_frame_equal(stored.items, rescored.items)
    assert (stored.record, len(stored.students)) == (rescored.record, 120)


def test_real_and_simulated_runs_never_replace_each_other(table, pair, example_bank, tmp_path):
    population = Population(*pair, max_tokens=2)
    simulee.simulate(example_bank, population, tmp_path / "simulated", limit=2)
    simulee.analyse(table, tmp_path / "real", key="A" * 12)
    with pytest.raises(SimuleeError, match="holds a simulation"):
        simulee.analyse(table, tmp_path / "simulated", key="A" * 12)
    with pytest.raises(SimuleeError, match="real students"):
        simulee.simulate(example_bank, population, tmp_path / "real")
    with pytest.raises(SimuleeError, match=r"the analysis of .*class\.csv"):
        simulee.analyse(table.rename(tmp_path / "other.csv"), tmp_path / "real", key="A" * 12)
