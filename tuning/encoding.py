"""Examples into tokens, by the renderer that the engine reads with."""

import random
from collections.abc import Sequence
from typing import Any

from simulee.engine.rendering import Renderer
from simulee.engine.student_mode import CLOSE, MARKERS, OPEN
from simulee.errors import SimuleeError
from tuning.recipe import Corpus, Encoded, Example, Recipe

MOST_HELD_OUT = 500  # examples; more would cost time and tell no more


def add_markers(tokenizer: Any) -> list[int]:
    tokenizer.add_tokens(list(MARKERS), special_tokens=True)
    return tokenizer.convert_tokens_to_ids(list(MARKERS))


def encode(examples: Sequence[Example], tokenizer: Any, recipe: Recipe, longest: int) -> Corpus:
    """An example that is too long is left out whole: cutting it could take every label."""
    if recipe.hal:
        add_markers(tokenizer)
    renderer = Renderer(tokenizer, OPEN if recipe.hal else "")
    end = renderer.encode(CLOSE)[-1] if recipe.hal else renderer.end()
    kept, too_long = [], []
    for example in examples:
        tokens, start = renderer.example(example.messages, example.opening, example.reply)
        tokens += [end] * example.ends
        if len(tokens) > longest:
            too_long.append(example.where)
        else:
            kept.append(Encoded(tokens, start, example.family))
    if len(kept) <= len(too_long):
        raise SimuleeError(
            f"{len(too_long):,} of {len(examples):,} examples are longer than {longest:,} tokens, "
            f"the first at {too_long[0]}. Shorten them, or raise --max-length."
        )
    held = _held_out(kept, recipe.settings.held_out)
    train, held_out = ([e for e in kept if (e.family in held) == side] for side in (False, True))
    return Corpus(train, held_out, too_long)


def _held_out(examples: list[Encoded], share: float) -> set[str]:
    """The same families whatever the seed or the mode, so that losses can be compared."""
    families = sorted({example.family for example in examples})
    share = min(share, MOST_HELD_OUT / len(examples))
    count = max(1, round(share * len(families))) if share and len(families) > 1 else 0
    return set(random.Random(0).sample(families, count))
