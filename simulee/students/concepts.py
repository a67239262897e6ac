"""The pool of concepts of which the `knowledge` baseline's students each know a share."""

import re
from collections.abc import Iterable, Sequence

from simulee.engine.requests import Engine, Message, Request, Student, results_of
from simulee.errors import SimuleeError
from simulee.items import Item
from simulee.students.prompts import digest

MOST_ITEMS = 40  # every student reads its share of the pool, so the pool must stay short
EACH, AT_ONCE = 5, 40  # concepts of an item; concepts merged in one request
_LISTING = (
    f"List up to {EACH} concepts that a student must know to answer the question. Reply with a "
    "JSON list of names, each of one to three words."
)
_MERGING = (
    "Some of these concepts are synonyms. Reply with the same JSON list, but with only one name "
    "for each concept."
)
_OPENING = '["'


def concepts_of(items: Sequence[Item], engine: Engine) -> tuple[str, ...]:
    """The upper bound lists a sample's concepts, and then merges synonyms."""
    sample = sorted({item.question for item in items}, key=digest)[:MOST_ITEMS]
    listed = sorted({name for names in _ask(engine, _LISTING, sample, 48) for name in names[:EACH]})
    if not listed:
        raise SimuleeError(
            "the upper bound named no concepts. Choose a stronger --upper, or list some under "
            "`concepts` in a population file."
        )
    parts = [listed[n : n + AT_ONCE] for n in range(0, len(listed), AT_ONCE)]
    shown = ('["' + '", "'.join(part) + '"]' for part in parts)
    merged = zip(_ask(engine, _MERGING, shown, 8 * AT_ONCE), parts, strict=True)
    return tuple(sorted({name for names, part in merged for name in names or part}))


def names_in(text: str) -> list[str]:
    """Those that are whole, as a list may have been cut off."""
    names = (" ".join(name.casefold().split()) for name in re.findall(r'"([^"\n]*)"', text))
    return list(dict.fromkeys(name for name in names if re.search(r"\w", name)))


def _ask(engine: Engine, task: str, texts: Iterable[str], tokens: int) -> list[list[str]]:
    upper, system = (Student("lister", 1.0),), Message("system", task)
    requests = [
        Request(
            digest(task, text),
            ((system, Message("user", text)),),
            upper,
            tokens,
            _OPENING,
            stop=("]",),
        )
        for text in texts
    ]
    said = {r.key: r.replies[0].text for r in results_of(engine, requests) if r.replies}
    return [names_in(_OPENING + said.get(request.key, "")) for request in requests]
