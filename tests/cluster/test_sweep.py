"""Sweep files, and a sweep as a user runs it."""

import shutil
import subprocess
import sys

import polars as pl
import pytest

from cluster.sweeping.grid import read_cells
from cluster.sweeping.sweep import jobs_of
from simulee import Population, SimuleeError

PLAIN = (
    "banks: [{path: a.csv}]\noptions: {max_tokens: 8, working: false}\ngrid: {ratios: [[0.1, 1]]}"
)


def jobs(text, folder):
    (folder / "sweep.yaml").write_bytes(text.encode())
    return jobs_of(read_cells(folder / "sweep.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffBanks:\r\n- a.csv\r\nOptions:\r\n  Max-Tokens: '8'\r\n  working: no\r\n"
        "grid:\r\n  ratios: ['0.1,1']",
        PLAIN.replace("max_tokens", "seed: , placement: auto, max_tokens"),
    ],
)
def test_a_file_as_people_type_it_names_the_same_run(text, tmp_path):
    (typed,), (plain,) = jobs(text, tmp_path), jobs(PLAIN, tmp_path)
    assert (typed.name, typed.cell.options) == (plain.name, plain.cell.options)


def test_methods_and_seeds_apply_to_a_saved_population(tmp_path):
    Population("a/strong", "a/weak", ratios=[0.2, 0.5], temperature=1).save(tmp_path / "p.json")
    text = "banks: [a]\ngrid: {population: [p.json], method: [ps2, vanilla], seed: [7]}"
    mixed, vanilla = (job.cell.options.chosen() for job in jobs(text, tmp_path))
    assert [(s.ratio, s.seed) for s in mixed.students] == [(0.2, 7), (0.5, 7)]
    assert ([s.ratio for s in vanilla.students], vanilla.lower.model) == ([1, 1], "a/strong")


def test_a_changed_model_or_population_makes_another_cell_and_a_moved_one_does_not(pair, tmp_path):
    def name(folder, model, ratio):
        shutil.copytree(model, folder / "weak", dirs_exist_ok=True)
        Population("a/strong", folder / "weak", ratios=[ratio]).save(folder / "p.json")
        return jobs("banks: [{path: a, truth: ~, population: p.json}]\ngrid: null", folder)[0].name

    first = name(tmp_path, pair[0], 0.2)
    assert first == name(tmp_path / "moved", pair[0], 0.2)
    assert first not in (name(tmp_path, pair[0], 0.3), name(tmp_path, pair[1], 0.2))


def test_a_mapping_in_the_grid_sets_several_options_and_paths_follow_the_file(tmp_path):
    (tmp_path / "mine").mkdir()
    text = "banks: [a.csv, b.csv]\ngrid:\n pair: [{upper: x/y, lower: mine}, {}]\n seed: [1, 2]"
    cells = [job.cell.options for job in jobs(text, tmp_path)]
    assert len(cells) == 8
    assert (cells[1].upper, cells[1].lower, cells[1].seed) == ("x/y", str(tmp_path / "mine"), 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a list of banks"),
        ("bank: [a.csv]", "Did you mean banks"),
        ("banks: [{path: a.csv, truht: b}]", "Did you mean truth"),
        ("banks: [{truth: b}]", "needs one `path`"),
        ("banks: [a]\noptions: {max_token: 3}", "Did you mean max_tokens"),
        ("banks: [a]\ngrid: {seeds: [1]}", "Did you mean seed"),
        ("banks: [a]\ngrid: {seed: 1}", "needs a list"),
        ("banks: [a]\ngrid: {seed: [1, x]}", "seed: .*integer"),
        ("banks: [a]\ngrid: {seed: [1, 1]}", "two cells alike"),
        ("banks: [a]\ngrid: {seed: [1], x: [{seed: 2}]}", "seed is set twice"),
        ("banks: [a]\ngrid:\n  seed: [1]\n  seed: [2]", "line 3: a key is repeated"),
        ("banks: [a]\noptions: {dtype: half}", "bfloat16"),
        ("banks: [a]\noptions: [x]", "must hold"),
        ("banks: [a\n", "line 2"),
        ("banks: " + "[" * 5000, "not YAML"),
        (f"banks: [a]\ngrid: {{seed: {[*range(200)]}, students: {[*range(200)]}}}", "40,000 cells"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_in_the_file_is_named(text, message, tmp_path):
    with pytest.raises(SimuleeError, match=message):
        jobs(text, tmp_path)


def test_cells_share_a_pool_survive_a_failure_and_are_run_again_only_if_changed(pair, tmp_path):
    rows = [f"q{n},{'Why so? ' * n}{n}?,x,y,A" for n in range(8)]
    (tmp_path / "bank.csv").write_text("\n".join(["id,question,A,B,answer", *rows]))
    (tmp_path / "truth.csv").write_text(
        "id,difficulty\n" + "".join(f"q{n},{n}\n" for n in range(8))
    )
    (tmp_path / "sweep.yaml").write_text(
        "banks: [missing.csv, {path: bank.csv, truth: truth.csv}]\n"
        f"options: {{upper: {pair[0]}, lower: {pair[1]}, max_tokens: 3, temperature: 1}}\n"
        "grid: {seed: [1, 2]}"
    )

    def sweep(*more):
        command = [sys.executable, "-m", "cluster", "sweep", "sweep.yaml", "--out", "out", *more]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    shown = sweep("--dry-run").stdout
    assert (shown.count("pending"), shown.count("would fail")) == (2, 2)
    assert not (tmp_path / "out").exists()
    done = sweep()
    assert (done.returncode, done.stderr.count("Loading")) == (1, 1), done.stderr
    table = pl.read_csv(tmp_path / "out" / "results.csv")
    assert table["seed"].to_list() == [1, 2, 1, 2]
    assert table["status"].to_list() == ["failed", "failed", "finished", "finished"]
    assert "missing.csv" in table["note"][0]
    assert table["pearson_baseline"][2] == pytest.approx(1)
    assert table["accuracy"][2] != table["accuracy"][3]

    again = sweep().stderr
    assert (again.count("finished already"), "Loading" in again) == (2, False)
    assert pl.read_csv(tmp_path / "out" / "results.csv").equals(table)
    (tmp_path / "bank.csv").write_text(
        (tmp_path / "bank.csv")
        .read_text()
        .replace(",A", ",B", 99)
        .replace("question,B", "question,A")
    )
    assert "finished already" not in sweep().stderr
    rekeyed = pl.read_csv(tmp_path / "out" / "results.csv")
    assert rekeyed["accuracy"][2] == pytest.approx(1 - table["accuracy"][2], abs=1e-5)
