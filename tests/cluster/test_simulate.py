"""The command as a user runs it, on a real Ray."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import simulee
from cluster.cli import main
from simulee.runs.shelf import Shelf

SIMULEE = str(Path(sys.executable).with_name("simulee"))
SECRET = "zebraquartz"
HEAVY = ("torch", "transformers", "ray", "polars", "scipy", "numpy", "huggingface_hub")


@pytest.fixture
def bank(tmp_path):
    rows = [f"q{n},{SECRET} {n} + {n}?,{2 * n},{2 * n + 1},{'AB'[n % 2]}" for n in range(90)]
    (tmp_path / "bank.csv").write_text("\n".join(["id,question,A,B,answer", *rows]))
    return tmp_path / "bank.csv"


def command(bank, pair, *more):
    models = ["--upper", pair[0], "--lower", pair[1], "--dtype", "float32"]
    return list(map(str, [SIMULEE, "simulate", bank, "--out", bank.parent / "run", *models, *more]))


def stop_midway(arguments, replies, stop):
    """Returns the exit status, standard error and Ray's folder, once every process has gone."""
    before = len(list(replies.glob("*.jsonl")))
    driver = psutil.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while len(list(replies.glob("*.jsonl"))) == before:
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.02)
    family = driver.children(recursive=True)
    ray_folder = Path(next(p for p in family if p.name() == "raylet").environ()["HOME"])
    driver.suspend()
    logs = [file for file in ray_folder.rglob("*") if file.is_file()]
    assert logs
    assert [file for file in logs if SECRET.encode() in file.read_bytes()] == []
    driver.resume()
    stop(driver.pid)
    errors = driver.communicate(timeout=60)[1]
    for process in psutil.wait_procs(family, timeout=10)[1]:
        with suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE, process.cmdline()
    return driver.returncode, errors, ray_folder


def test_ctrl_c_and_kill_lose_only_work_in_flight_and_leave_nothing_behind(bank, pair, tmp_path):
    arguments = command(bank, pair, "--students", 6, "--temperature", 0.7, "--max-tokens", 16)
    replies = tmp_path / "run" / "replies"
    status, errors, ray_folder = stop_midway(
        arguments, replies, lambda pid: os.killpg(pid, signal.SIGINT)
    )
    assert status == 130
    assert "run the same command" in errors
    assert "Traceback" not in errors
    assert not ray_folder.exists()

    *_, ray_folder = stop_midway(arguments, replies, lambda pid: os.kill(pid, signal.SIGKILL))
    assert not ray_folder.exists()

    kept = {file: file.stat().st_mtime_ns for file in replies.glob("*.jsonl")}
    sat = len(Shelf(replies).keys())
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert SECRET not in done.stderr
    assert {file: file.stat().st_mtime_ns for file in kept} == kept
    resumed = simulee.load_run(tmp_path / "run")
    assert 0 < resumed.record["items"]["sat_this_time"] == 90 - sat
    population = simulee.Population(*pair, students=6, temperature=0.7, max_tokens=16)
    straight = simulee.simulate(bank, population, dtype="float32")
    assert_frame_equal(resumed.responses, straight.responses, abs_tol=1e-4)


def test_a_trial_split_beside_the_users_own_modules_then_evaluate(bank, pair, tmp_path):
    for name in ("actors", "cluster", "serve", "simulee"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user\\'s own file')")
    began = time.time()
    arguments = command(bank, pair, "--limit", 8, "--placement", "split", "--no-working")
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    run = simulee.load_run(tmp_path / "run")
    assert sum(run.record["seconds"].values()) == pytest.approx(time.time() - began, abs=3)
    hardest_first = run.items.sort("difficulty", descending=True)["id"]
    assert [word for word in done.stdout.split() if word in hardest_first] == list(hardest_first)
    assert "Items: 8 of 90 sat" in done.stdout
    assert "split" in done.stderr
    assert "8/8 items" in done.stderr

    run.items.select("id", difficulty=pl.col("difficulty") + 9).write_csv(tmp_path / "truth.csv")
    arguments = [SIMULEE, "evaluate", "run", "--truth", "truth.csv", "--json"]
    validity = json.loads(subprocess.check_output(arguments, cwd=tmp_path))
    assert validity["pearson"]["forecast"]["value"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, ["--upper", "./no/such/folder"], "no such model"),
        (None, ["--ratios", "0.5,1.5"], "1.5 is outside 0 to 1"),
        (None, ["--ratios", "nan"], "outside 0 to 1"),
        (None, ["--ratios", "half"], "takes numbers"),
        (None, ["--students", "0"], "1 to 10,000 students"),
        (None, ["--students", "3", "--ratios", "1"], "not both"),
        (None, ["--temperature", "-1"], "temperature"),
        (None, ["--max-tokens", "0"], "at least 1"),
        (None, ["--limit", "0"], "at least 1"),
        (None, ["--population", "class.json"], "already settles --upper"),
        ("id,question,A,B,answer\n1,Why?,x,y,E", [], "no usable item"),
        ("id,question,answer\n1,Why?,2\n1,How?,3", [], "id"),
        ("", [], "bank.csv"),
    ],
)
def test_bad_input_gets_one_message(content, options, message, bank, pair, monkeypatch, capsys):
    if content is not None:
        bank.write_text(content)
    monkeypatch.setattr(sys, "argv", command(bank, pair, *options))
    with pytest.raises(SystemExit) as stopped:
        main()
    output = capsys.readouterr()
    assert (stopped.value.code, output.out, len(output.err.splitlines())) == (2, "", 1)
    assert message in output.err
    assert not (bank.parent / "run").exists()


def test_help_loads_no_heavy_library():
    code = f"import sys, cluster.cli; print([name for name in {HEAVY} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_driver_never_loads_torch():
    code = "import sys, actors.launch, simulee.simulation; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
