"""Training by a plain loop, an example at a time, for the trainer to be held against."""

import torch
import torch.nn.functional as F

from simulee.engine.bounds import load_tokenizer
from tuning.encoding import encode
from tuning.learner import adapted
from tuning.packing import batches
from tuning.worker import Progress, pace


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
    settings = recipe.settings
    epochs = (batches(corpus.train, settings.batch_size, f"0 {n}") for n in range(settings.epochs))
    plan = [batch for epoch in epochs for batch in epoch]
    for step, batch in enumerate(plan):
        optimizer.param_groups[0]["lr"] = settings.learning_rate * pace(Progress(len(plan), step))
        optimizer.zero_grad()
        loss_of(model, batch).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
    return model, corpus.held_out


def assert_same_logits(stock, plain, example):
    with torch.no_grad():
        ours, theirs = (model(torch.tensor([example.tokens])).logits for model in (stock, plain))
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)
