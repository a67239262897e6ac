import json

import pytest
from typer.testing import CliRunner

from cluster.cli import app
from simulee import Bound, SimuleeError
from simulee.students.prompts import digest
from tests.engine.test_student_mode import hal
from tuning.audit import audit


def test_an_activated_adapter_loses_nothing_and_an_ordinary_one_does_not_get_away(tmp_path):
    rows = [f"Is {n} big?,{digest(n)[:3]},{digest(-n, 0)[:3]},{'AB'[n % 2]}" for n in range(40)]
    (tmp_path / "bank.csv").write_text("\n".join(["question,A,B,answer", *rows]))
    (base, activated), (_, plain) = hal(tmp_path / "a"), hal(tmp_path / "b", activated=False)
    models = [Bound(str(tuned.adapter)).locate() for tuned in (activated, plain)]
    original = Bound(str(base.model)).locate()
    losses = audit(models, original, [str(tmp_path / "bank.csv")], 30, "float32")
    assert [(x.task, x.metric, x.questions) for x in losses[:2]] == [
        ("bank", "acc", 30),
        ("bank", "acc_norm", 30),
    ]
    assert {(x.loss, x.low, x.high) for x in losses[:2]} == {(0, 0, 0)}
    changed = losses[2]
    assert changed.low < changed.loss == pytest.approx(changed.base - changed.tuned)
    with pytest.raises(SimuleeError, match="no item with options"):
        (tmp_path / "open.csv").write_text("question,answer\nWhy?,Because")
        audit(models, original, [str(tmp_path / "open.csv")], None, "float32")


def test_the_command_finds_the_base_and_runs_a_task_file_of_the_harness(tmp_path):
    rows = [{"text": f"Is {n} big?", "options": ["yes", "no"], "key": n % 2} for n in range(6)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = {
        "task": "sizes",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(tmp_path / "rows.jsonl"), "cache_dir": str(tmp_path)},
        "test_split": "train",
        "output_type": "multiple_choice",
        "doc_to_text": "text",
        "doc_to_choice": "options",
        "doc_to_target": "key",
        "metric_list": [{"metric": "acc"}],
    }
    (tmp_path / "sizes.yaml").write_text(json.dumps(task))
    arguments = ["audit", str(hal(tmp_path / "a")[1].adapter), "--json"]
    done = CliRunner().invoke(
        app, [*arguments, "--tasks", str(tmp_path / "sizes.yaml")], catch_exceptions=False
    )
    (loss,) = json.loads(done.stdout)["losses"]
    assert (loss["task"], loss["questions"], loss["loss"]) == ("sizes", 6, 0)
