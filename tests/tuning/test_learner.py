import pytest
import torch
import torch.distributed as dist

from simulee import Bound
from simulee.engine.bounds import load_tokenizer
from simulee.engine.hardware import survey
from tuning import learner
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.encoding import encode
from tuning.recipe import Recipe, Settings


@pytest.fixture
def alone(tmp_path, monkeypatch):
    for name, value in {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    dist.init_process_group("gloo", (tmp_path / "store").as_uri(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


def test_long_rows_that_are_worked_out_twice_teach_the_same(alone, tied, dialogues, monkeypatch):
    base, recipe = Bound(str(tied)).locate().fetch(), Recipe("", "", Settings(rank=2), True, True)
    examples = examples_of(read_dialogues(dialogues), Mode.HAL)[:8]
    batch, losses = encode(examples, load_tokenizer(base), recipe, 1024).train, []
    for budget in 4096, 8:
        monkeypatch.setitem(learner.ROW_TOKENS, "cpu", budget)
        one = learner.Learner(base, recipe, survey("float32"))
        losses.append([*(one.learn(batch, 0.01) for _ in range(3)), one.measure(batch)])
    torch.testing.assert_close(*losses, atol=1e-3, rtol=0)
    assert losses[0][-1] < losses[0][0] - 0.1
