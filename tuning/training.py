"""What the three `train` commands share, from checked examples to a finished folder."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from simulee.errors import SimuleeError
from simulee.models.bound import Bound, Located
from simulee.students.prompts import digest
from tuning.folder import AdapterFolder
from tuning.recipe import Example, Recipe

# Starts or joins Ray for as long as it is needed, and says whether it is an embedded one.
Cluster = Callable[[], AbstractContextManager[bool]]

_LIBRARIES = ("simulee", "torch", "transformers", "peft", "deepspeed")


def locate_base(model: str, folder: AdapterFolder) -> Located:
    """At the revision that the folder was begun with."""
    begun = folder.record.get("training", {})
    base = Bound(model).resolved().locate({begun.get("base"): begun.get("base_revision")})
    if base.adapter:
        raise SimuleeError(f"{model} is an adapter. Give --model a whole model to tune.")
    return base


def train(
    examples: Sequence[Example],
    base: Located,
    recipe: Recipe,
    folder: AdapterFolder,
    dtype: str,
    cluster: Cluster,
) -> dict[str, Any]:
    """Returns what came of it. A finished folder is left as it is."""
    content = digest([(e.family, repr(e.messages), e.opening, e.reply) for e in examples])
    plan = {"base": base.bound.model, "base_revision": base.model.revision, "examples": content}
    folder.settle("training", plan | asdict(recipe) | {"dtype": dtype}, folder.is_training)
    if "result" in folder.record:
        return folder.record["result"]

    from simulee.engine.bounds import Reader
    from tuning.encoding import encode

    reader = Reader(base.fetch())
    longest = min(recipe.settings.max_length, reader.context, reader.window or reader.context)
    corpus = encode(examples, reader.tokenizer, recipe, longest)
    with cluster() as embedded:
        from tuning.trainer import fit

        adapter, progress, machine = fit(corpus, base, recipe, folder.checkpoints, dtype, embedded)
    tokens = recipe.settings.epochs * sum(len(example.tokens) for example in corpus.train)
    result = {
        "trained_on": len(corpus.train),
        "held_out_examples": len(corpus.held_out),
        "too_long": len(corpus.too_long),
        "steps": progress.steps,
        "held_out_loss": progress.held_out,
        "tokens_a_second": round(tokens / progress.seconds, 1),
        **machine,
        "versions": {name: version(name) for name in _LIBRARIES},
    }
    folder.finish(adapter, result)
    return result
