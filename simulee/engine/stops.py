"""Stop strings. A reply is the same text whether it is streamed or not."""

from collections.abc import Sequence


def before_stop(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def settled(draft: str, stops: Sequence[str]) -> str:
    """What no later token can take back: all but half a character, or the start of a stop."""
    text = before_stop(draft, stops).rstrip("\ufffd")
    first = max(0, len(text) - max(map(len, stops), default=0))
    doubtful = (n for n in range(first, len(text)) if any(s.startswith(text[n:]) for s in stops))
    return text[: next(doubtful, len(text))]
