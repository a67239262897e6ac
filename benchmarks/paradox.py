"""The student data paradox: four ways of tuning on dialogues, and what each costs the model.

Usage: python -m benchmarks.paradox wrong_answers.jsonl OUT TASK.jsonl...
A row has a tutor's `question`, a student's `wrong` answer and the tutor's `feedback`.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from benchmarks.command import command
from simulee.students import defaults
from tuning.dialogues import Mode, examples_of, read_dialogues
from tuning.recipe import Recipe, Settings

HELD_OUT = 0.15
_TURNS = (("tutor", "question"), ("student", "wrong"), ("tutor", "feedback"))


def student_loss(base: str, adapter: Path | None, dialogues: Path, mode: Mode | None) -> float:
    """On the held-out student turns, with stock PEFT."""
    import torch
    from peft import AutoPeftModelForCausalLM
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from tuning.encoding import encode

    load: Any = AutoPeftModelForCausalLM if adapter else AutoModelForCausalLM
    model = load.from_pretrained(adapter or base, dtype=torch.float32).eval()
    recipe = Recipe("", "", Settings(held_out=HELD_OUT), hal=mode in (Mode.HAL, Mode.ACTIVATED))
    examples = examples_of(read_dialogues(dialogues), Mode.STUDENT)
    total = count = 0.0
    with torch.no_grad():
        for tokens, start, _ in encode(
            examples, AutoTokenizer.from_pretrained(base), recipe, 2048
        ).held_out:
            ids, labels = torch.tensor([tokens]), len(tokens) - start
            logits = model(input_ids=ids, logits_to_keep=labels + 1).logits[0, :-1]
            total += torch.nn.functional.cross_entropy(logits, ids[0, start:]).item() * labels
            count += labels
    return total / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--model", default=defaults.STOCK_LOWER)
    parser.add_argument("--dialogues", type=int, default=600)
    parser.add_argument("--limit", type=int, default=150)
    given = parser.parse_args()
    rows = [json.loads(line) for line in given.rows.read_bytes().splitlines()]
    turns = [
        {"turns": [{"role": role, "text": row[name]} for role, name in _TURNS]}
        for row in random.Random(0).sample(rows, given.dialogues)
    ]
    given.out.mkdir(exist_ok=True)
    (dialogues := given.out / "dialogues.jsonl").write_text("\n".join(map(json.dumps, turns)))
    for mode in Mode:
        command(
            *("train", "hal", dialogues, "--mode", mode, "--model", given.model),
            *("--epochs", 1, "--learning-rate", 0.001, "--held-out", HELD_OUT),
            *("--out", given.out / mode),
        )
    for mode in (None, *Mode):
        loss = student_loss(given.model, mode and given.out / mode, dialogues, mode)
        print(f"Held-out loss on student turns, {mode or 'base'}: {loss:.3f}", flush=True)
    adapters = [given.out / mode for mode in Mode]
    command("audit", *adapters, "--tasks", ",".join(given.tasks), "--limit", given.limit)


if __name__ == "__main__":
    main()
