"""The commands as a user runs them."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from peft import AutoPeftModelForCausalLM

import simulee
from tests.tuning.plain import assert_same_logits, plainly_trained
from tuning.lower import read_errors
from tuning.recipe import Recipe, Settings

SIMULEE = str(Path(sys.executable).with_name("simulee"))
SECRET = "zebraquartz"


def test_a_killed_training_resumes_and_leaks_nothing_and_its_adapter_is_a_bound(pair, tmp_path):
    rows = [{"question": f"{SECRET} {n}?", "wrong": "It is 12"} for n in range(12)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out, options = (
        tmp_path / "lower",
        ["--epochs", 6, "--batch-size", 2, "--learning-rate", 0.02, "--rank", 8],
    )
    command = [SIMULEE, "train", "lower", tmp_path / "rows.jsonl", "--model", pair[1], "--out", out]
    command = list(map(str, [*command, *options, "--dtype", "float32"]))
    driver = psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not list(out.glob("checkpoints/*/latest")) or "checkpoint_2" not in snapshot(out):
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.05)
    family = driver.children(recursive=True)
    ray_folder = Path(next(p for p in family if p.name() == "raylet").environ()["HOME"])
    logs = [file for file in ray_folder.rglob("*.*") if file.is_file()]
    assert not any(SECRET.encode() in file.read_bytes() for file in logs)
    os.kill(driver.pid, signal.SIGKILL)
    psutil.wait_procs(family, timeout=10)
    assert not (out / "adapter_config.json").exists()

    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| 0/36 steps" not in done.stderr
    assert "| 36/36 steps" in done.stderr
    losses = json.loads((out / "training.json").read_text())["result"]["held_out_loss"]
    assert (len(losses), losses[-1] < losses[0] / 4) == (7, True)
    recipe = Recipe("", "", Settings(epochs=6, batch_size=2, learning_rate=0.02, rank=8))
    examples, base = read_errors(tmp_path / "rows.jsonl"), simulee.Bound(str(pair[1])).locate()
    plain, held_out = plainly_trained(base, examples, recipe)
    assert_same_logits(AutoPeftModelForCausalLM.from_pretrained(out), plain, held_out[0])
    item = simulee.Item("q", "open", f"{SECRET} 3?", keys="Because it is so.")
    run = simulee.simulate([item], simulee.Population(pair[0], out, ratios=[0], max_tokens=12))
    assert run.responses["text"].to_list() == ["It is 12"]


def snapshot(out):
    return "".join(file.read_text() for file in out.glob("checkpoints/*snapshot.json"))


def test_malformed_rows_are_reported_before_anything_starts(tmp_path):
    (tmp_path / "rows.jsonl").write_text(
        '{"turns": [{"role": "student", "text": "Hi"}]}\n{"id": 2}'
    )
    command = [SIMULEE, "train", "hal", tmp_path / "rows.jsonl", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "line 2: it has no list" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
