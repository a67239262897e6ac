"""Which of a bank's items are of a kind whose difficulty is forecast poorly without anchors."""

import re
from collections import Counter
from collections.abc import Sequence

from simulee.items import Item, ItemType

_FORMULA = re.compile(r"\d ?[+×÷*/^] ?\(?-?\w|\d - \d|[=<>≤≥√]|\\[a-z(]|\d\.\d|\d ?%")
_FIGURE = re.compile(r"\d")
# A maths bank has some items in words alone, so a few of those earn no caution.
_LEAST_SHARE = 0.25
_RECALL, _OPEN = "items that are not maths", "open questions"


def caution(items: Sequence[Item]) -> str | None:
    """docs/validity.md has the evidence for each kind."""
    sample = items[:: len(items) // 2000 + 1]
    counts = Counter(map(_kind, sample))
    weak = [kind for kind in (_RECALL, _OPEN) if counts[kind] >= _LEAST_SHARE * len(sample) > 0]
    if not weak:
        return None
    share = sum(counts[kind] for kind in weak) / len(sample)
    return (
        f"The difficulty forecast is weak for {' and for '.join(weak)}, which make up about "
        f"{share:.0%} of this bank. Give --anchors, 20 or more items with real results, to test it."
    )


def _kind(item: Item) -> str | None:
    if item.type is ItemType.OPEN:
        return _OPEN
    texts = item.question, *(item.options or item.keys)
    is_maths = any(map(_FORMULA.search, texts)) or all(map(_FIGURE.search, texts[1:]))
    return None if is_maths else _RECALL
