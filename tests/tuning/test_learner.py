import os
from unittest.mock import patch

import pytest
import torch
import torch.distributed as dist

from simulee import Bound
from simulee.engine.bounds import load_tokenizer
from simulee.engine.hardware import survey
from tests import tiny
from tuning import learner
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.encoding import encode
from tuning.recipe import Recipe, Settings


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    store = tmp_path_factory.mktemp("meeting") / "store"
    with patch.dict(os.environ, RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", GLOO_SOCKET_IFNAME="lo"):
        dist.init_process_group("gloo", store.as_uri(), rank=0, world_size=1)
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


@pytest.mark.parametrize("tie", [True, False])
def test_added_tokens_are_learnt_and_emitted(tie, alone, dialogues, tmp_path):
    base = Bound(str(tiny.save(tmp_path / "base", tie_word_embeddings=tie))).locate().fetch()
    recipe = Recipe("", "", Settings(rank=8), True, False)
    examples = examples_of(read_dialogues(dialogues), Mode.HAL)[:4]
    batch = encode(examples, load_tokenizer(base), recipe, 1024).train
    one = learner.Learner(base, recipe, survey("float32"))
    rows = {n: p.detach().clone() for n, p in one._trained.items() if "trainable_tokens" in n}
    for _ in range(40):
        one.learn(batch, 0.02)
    assert rows
    assert not any(torch.equal(one._trained[n], old) for n, old in rows.items())
    *reply, close = batch[0].tokens
    assert tiny.logits(one._model, reply).argmax() == close
