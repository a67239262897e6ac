"""The trainer, on a real Ray Train and DeepSpeed, against a plain loop with no packing."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from peft import AutoPeftModelForCausalLM

from cluster.runtime import embedded
from simulee import Bound, SimuleeError
from simulee.engine.bounds import Reader
from tests.tuning.plain import assert_same_logits, loss_of, plainly_trained
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.folder import AdapterFolder
from tuning.recipe import Recipe, Settings
from tuning.training import train

SETTINGS = Settings(epochs=1, learning_rate=0.01, batch_size=12, rank=4, held_out=0.2)


@pytest.fixture(scope="module")
def ray():
    with embedded(num_cpus=2):
        yield lambda: nullcontext(True)


@pytest.mark.parametrize(("zero", "activated"), [(2, False), (3, True)])
def test_two_workers_save_the_adapter_that_a_plain_loop_trains(
    zero, activated, ray, tied, dialogues, tmp_path
):
    base, examples = Bound(str(tied)).locate(), examples_of(read_dialogues(dialogues), Mode.HAL)
    settings = replace(SETTINGS, workers=2, zero=zero)
    recipe = Recipe("[hal] model", "dialogues.jsonl", settings, hal=True, activated=activated)
    with AdapterFolder.open(tmp_path) as folder:
        result = train(examples, base, recipe, folder, "float32", ray)
        assert train(examples, base, recipe, folder, "float32", None) == result
        with pytest.raises(SimuleeError, match="rank was 4, not 8"):
            train(
                examples,
                base,
                replace(recipe, settings=replace(settings, rank=8)),
                folder,
                "",
                None,
            )
    plain, held_out = plainly_trained(base, examples, recipe)
    stock = AutoPeftModelForCausalLM.from_pretrained(tmp_path)
    assert_same_logits(stock, plain, held_out[0])
    before, after = result["held_out_loss"]
    assert after == pytest.approx(loss_of(stock, held_out).item(), abs=1e-4)
    assert after < before - 0.5
    *reply, close = held_out[0].tokens
    logits = stock(torch.tensor([reply])).logits[0, -1]
    assert logits[close] > logits[Reader(base.fetch()).renderer.end()]  # their rows began alike
    assert f'base_model: "{tied}"' in (tmp_path / "README.md").read_text()
    assert not (tmp_path / "checkpoints").exists()
