"""The trainer, on a real Ray Train and DeepSpeed, against a plain loop with no packing."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from peft import AutoPeftModelForCausalLM

from cluster.runtime import embedded
from simulee import Bound, SimuleeError
from simulee.engine.bounds import load_tokenizer
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.encoding import encode
from tuning.folder import AdapterFolder
from tuning.learner import adapted
from tuning.packing import batches
from tuning.recipe import Recipe, Settings
from tuning.training import train
from tuning.worker import Progress, pace

SETTINGS = Settings(epochs=1, learning_rate=0.01, batch_size=12, rank=4, held_out=0.2)


@pytest.fixture(scope="module")
def ray():
    with embedded(num_cpus=2):
        yield lambda: nullcontext(True)


def loss_of(model, examples):
    total = 0
    for tokens, start, _ in examples:
        logits = model(input_ids=torch.tensor([tokens])).logits[0, start - 1 : -1]
        total += F.cross_entropy(logits, torch.tensor(tokens[start:]), reduction="sum")
    return total / sum(len(example.tokens) - example.start for example in examples)


def plainly_trained(base, examples, recipe):
    tokenizer = load_tokenizer(base.fetch())
    corpus = encode(examples, tokenizer, recipe, 1024)
    model = adapted(base.fetch(), tokenizer, recipe, "float32")
    trained = [p for p in model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(trained, weight_decay=0)
    plan = batches(corpus.train, SETTINGS.batch_size, "0 0")
    for step, batch in enumerate(plan):
        optimizer.param_groups[0]["lr"] = SETTINGS.learning_rate * pace(Progress(len(plan), step))
        optimizer.zero_grad()
        loss_of(model, batch).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
    return model, corpus.held_out


@pytest.mark.parametrize(
    ("workers", "zero", "activated"), [(1, 2, False), (2, 2, False), (2, 3, True)]
)
def test_any_workers_and_stage_save_the_adapter_that_a_plain_loop_trains(
    workers, zero, activated, ray, tied, dialogues, tmp_path
):
    base, examples = Bound(str(tied)).locate(), examples_of(read_dialogues(dialogues), Mode.HAL)
    settings = replace(SETTINGS, workers=workers, zero=zero)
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
    stock, text = AutoPeftModelForCausalLM.from_pretrained(tmp_path), torch.tensor([held_out[0][0]])
    with torch.no_grad():
        torch.testing.assert_close(stock(text).logits, plain(text).logits, atol=5e-3, rtol=0)
        before, after = result["held_out_loss"]
        assert after == pytest.approx(loss_of(stock, held_out).item(), abs=1e-4)
    assert after < before - 0.5
    assert f'base_model: "{tied}"' in (tmp_path / "README.md").read_text()
    assert not (tmp_path / "checkpoints").exists()
