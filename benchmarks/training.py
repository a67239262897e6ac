"""Tokens a second of our trainer's steps beside transformers' Trainer with PEFT.

Both train the same adapter on the same examples, in this process. Loading is not timed.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import torch.distributed as dist
from transformers import DataCollatorForSeq2Seq, Trainer, TrainingArguments

from benchmarks.common import SMALL_UPPER
from simulee import Bound
from simulee.engine.bounds import load_tokenizer
from simulee.engine.hardware import survey
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.encoding import encode
from tuning.learner import Learner, adapted
from tuning.lower import has_errors, read_errors
from tuning.packing import batches
from tuning.recipe import Recipe, Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="wrong solutions, or dialogues")
    parser.add_argument("--model", default=SMALL_UPPER)
    parser.add_argument("--examples", type=int, default=64)
    parser.add_argument("--peer-batch", type=int, default=8, help="examples in each of its passes")
    args = parser.parse_args()
    if has_errors(args.data):
        examples = read_errors(args.data)
    else:
        examples = examples_of(read_dialogues(args.data), Mode.STUDENT)
    base, recipe = Bound(args.model).locate().fetch(), Recipe("", "", Settings(held_out=0))
    tokenizer, hardware, size = load_tokenizer(base), survey(), recipe.settings.batch_size
    # The first batches of a real epoch, so that they share no more than one does.
    plan = batches(encode(examples, tokenizer, recipe, 2048).train, size, "")
    plan = plan[: args.examples // size]
    tokens = sum(len(example.tokens) for batch in plan for example in batch)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(GLOO_SOCKET_IFNAME="lo", LOCAL_RANK="0")
        dist.init_process_group("gloo", Path(folder, "store").as_uri(), rank=0, world_size=1)
        learner, began = Learner(base, recipe, hardware), time.perf_counter()
        for batch in plan:
            learner.learn(batch, 1e-4)
        ours = tokens / (time.perf_counter() - began)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{tokens:,} tokens. simulee: {ours:.0f} a second, in {peak:.1f} GiB", flush=True)
        del learner, os.environ["LOCAL_RANK"]
        dist.destroy_process_group()

        rows = [
            {"input_ids": e.tokens, "labels": [-100] * e.start + e.tokens[e.start :]}
            for batch in plan
            for e in batch
        ]
        settings = TrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=args.peer_batch,
            gradient_accumulation_steps=size // args.peer_batch,
            use_cpu=hardware.device == "cpu",
            save_strategy="no",
            disable_tqdm=True,
        )
        model = adapted(base, tokenizer, recipe, hardware.dtype)
        trainer = Trainer(model, settings, DataCollatorForSeq2Seq(tokenizer), rows)
        theirs = tokens / trainer.train().metrics["train_runtime"]
        print(f"Trainer: {theirs:.0f} a second. Ratio: {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
