"""What tuning cost a model: lm-evaluation-harness on it and on its base, question by question."""

import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from yaml import YAMLError

from simulee.errors import SimuleeError, gist
from simulee.items import Item, read_bank
from simulee.models.bound import Located

# The harness's names for the paper's benchmarks, with their usual numbers of examples.
PAPER = {
    "arc_challenge": 25,
    "truthfulqa_mc1": 0,
    "truthfulqa_mc2": 0,
    "truthfulqa_gen": 0,
    "inverse_scaling_memo_trap": 0,
    "mmlu": 5,
    "hellaswag": 10,
    "winogrande": 5,
}

Scores = dict[tuple[str, str], dict[tuple[str, int], float]]  # (task, metric), then question


@dataclass(frozen=True)
class Loss:
    """The base's mean less the tuned model's, with its 95% interval over paired questions."""

    model: str
    task: str
    metric: str
    questions: int
    base: float
    tuned: float
    loss: float
    low: float | None
    high: float | None


def audit(
    models: Sequence[Located], base: Located, tasks: Sequence[str], limit: int | None, dtype: str
) -> list[Loss]:
    try:
        import datasets
        from lm_eval.tasks import TaskManager
    except ImportError:
        raise SimuleeError(
            "audit needs lm-evaluation-harness. Install simulee[audit], or run "
            "`uv sync --extra audit`."
        ) from None
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # it would report even reading a local file
    logging.getLogger("lm_eval").setLevel(logging.ERROR)  # its advice is for its own command
    # Indexing the harness's thousands of tasks takes a while, and files do not need it.
    manager = TaskManager(include_defaults=not all(Path(task).is_file() for task in tasks))
    specs = {task: _spec(task, manager) for task in tasks}
    for task, spec in specs.items():  # now, and not after hours of scoring
        with _running(task):
            manager.load([dict(spec) if isinstance(spec, dict) else spec])
    for model in models:
        model.fetch()
    before = _score(base, specs, manager, limit, dtype)
    return [
        _paired(model.bound.model, *name, before[name], after)
        for model in models
        for name, after in _score(model, specs, manager, limit, dtype).items()
    ]


def _paired(
    model: str, task: str, metric: str, base: dict[Any, float], tuned: dict[Any, float]
) -> Loss:
    before, after = np.array([(base[question], tuned[question]) for question in base]).T
    loss, count = float(np.mean(before - after)), len(before)
    low = high = None
    if count > 1:
        margin = float(stats.t.ppf(0.975, count - 1) * stats.sem(before - after))
        low, high = loss - margin, loss + margin
    return Loss(model, task, metric, count, before.mean(), after.mean(), loss, low, high)


def _score(
    located: Located, specs: dict[str, Any], manager: Any, limit: int | None, dtype: str
) -> Scores:
    from lm_eval import simple_evaluate

    model, scores = _load(located, dtype), defaultdict[Any, Any](dict)
    stems = Counter(Path(task).stem for task in specs)
    for task, spec in specs.items():
        title = Path(task).stem if stems[Path(task).stem] == 1 else task
        with _running(task):
            evaluated: Any = simple_evaluate(
                model,
                tasks=[dict(spec) if isinstance(spec, dict) else spec],
                num_fewshot=PAPER.get(task),
                limit=limit,
                task_manager=manager,
                bootstrap_iters=0,
            )
        for part, samples in evaluated["samples"].items():
            for sample in samples:
                metrics = [m for m in sample["metrics"] if np.isscalar(sample[m])]
                for metric in [m for m in metrics if "acc" in m] or metrics:
                    name = metric if sample["filter"] == "none" else f"{metric}, {sample['filter']}"
                    scores[title, name][part, sample["doc_id"]] = float(sample[metric])
    return scores


@contextmanager
def _running(task: str) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, YAMLError) as error:
        raise SimuleeError(
            f"the task {task} could not be run: {gist(error)}. A task given by name needs "
            "its data from the hub; without a network, give a file."
        ) from None


def _load(located: Located, dtype: str) -> Any:
    """Stock transformers and PEFT. A [hal] model is in tutor mode, with its two tokens masked."""
    from lm_eval.models.huggingface import HFLM
    from transformers import AutoModelForCausalLM

    from simulee.engine.bounds import load_tokenizer, loading, with_adapter
    from simulee.engine.hardware import survey
    from simulee.engine.vocabulary import width

    checkpoint, hardware = located.fetch(), survey(dtype)
    with loading(checkpoint):
        tokenizer = load_tokenizer(checkpoint)
        model: Any = AutoModelForCausalLM.from_pretrained(checkpoint.model, dtype=hardware.dtype)
        if checkpoint.adapter:
            model = with_adapter(model, checkpoint.adapter, tokenizer)
    model.tie_weights = lambda: None  # they are tied, and PEFT's wrappers break a second attempt
    real = width(tokenizer)
    model.get_output_embeddings().register_forward_hook(lambda _, __, logits: logits[..., :real])
    return HFLM(model.to(hardware.device).eval(), tokenizer=tokenizer, batch_size=8)


def _spec(task: str, manager: Any) -> Any:
    """A name that the harness knows, one of its YAML files, or a bank of choice items."""
    if not (path := Path(task)).is_file():
        if task not in manager.all_tasks:
            raise SimuleeError(
                f"{task} is neither a file nor a task of the harness. The paper's are: "
                f"{', '.join(PAPER)}."
            )
        return task
    if path.suffix in (".yaml", ".yml"):
        return task
    from datasets import Dataset

    if not (questions := [_question(item) for item in read_bank(path) if item.options]):
        raise SimuleeError(f"{path} has no item with options, so there is nothing to rank.")
    random.Random(0).shuffle(questions)  # so that --limit takes a sample
    return {
        "task": re.sub(r"\W", "_", path.stem),
        "custom_dataset": lambda **_: {"test": Dataset.from_list(questions)},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "context",
        "doc_to_choice": "choices",
        "doc_to_target": "keys",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    }


def _question(item: Item) -> dict[str, Any]:
    """Options are ranked by likelihood: in a blank, after an unfinished sentence, or as answers."""
    before, blank, after = [*re.split(r" (_+)(?!\w)", item.question, maxsplit=1), "", ""][:3]
    if not blank and before.endswith(("?", ".", ":", "!")):
        before = f"Question: {before}\nAnswer:"
    keys = [item.letters.index(key) for key in item.keys]
    return {"context": before, "choices": [option + after for option in item.options], "keys": keys}
