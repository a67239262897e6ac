"""Warnings about a bank that need no model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from simulee.items.draft import Note
from simulee.items.item import Item, ItemType

MIN_ITEMS_FOR_PATTERN = 5
_PLACES_SHOWN = 5
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAMAGE = re.compile(
    rf"\d\d?-{_MONTH}|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d \d\d:\d\d:00"
    r"|#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|N/A)"
)
_FIGURE = r"(diagram|figure|picture|image|graph|chart|map|photo(graph)?|drawing|illustration)s?"
_POINTS_AT_FIGURE = re.compile(
    rf"\b(the|this) ({_FIGURE} (shown )?(below|above)|(following|above|accompanying) {_FIGURE})\b",
    re.IGNORECASE,
)


def review(items: Sequence[tuple[str, Item]]) -> Iterator[Note]:
    """Look over the items, each given with its place in the file."""
    seen: dict[tuple[str, ...], str] = {}
    for where, item in items:
        if len(set(item.options)) < len(item.options):
            yield Note(where, "An option is repeated within its item")
        content = (" ".join(item.question.split()), *sorted(item.options))
        if content in seen:
            yield Note(f"{where} (as {seen[content]})", "An item is repeated")
        seen.setdefault(content, where)
        if damaged := next(filter(_DAMAGE.fullmatch, item.options or item.keys), None):
            yield Note(
                f"{where} ({damaged})",
                "A spreadsheet may have turned fractions or formulas into dates or errors; "
                "compare with the original",
            )
        if _POINTS_AT_FIGURE.search(item.question):
            yield Note(where, "A question refers to a figure that students may not see")
        if item.options and all(map(_repeats_letter, item.letters, item.options)):
            yield Note(where, "Options start with their own letters, which students will see twice")
    yield from _patterns([item for _, item in items])


def _repeats_letter(letter: str, option: str) -> bool:
    return option.lstrip("(")[:3].upper() in (f"{letter}) ", f"{letter}. ")


def _patterns(items: list[Item]) -> Iterator[Note]:
    keys = [item.keys[0] for item in items if item.type == ItemType.SINGLE_CHOICE]
    if len(keys) >= MIN_ITEMS_FOR_PATTERN and len(set(keys)) == 1:
        yield Note("", f"All {len(keys)} single-choice keys are {keys[0]}; shuffle the options")
    if items and all(not item.options and re.fullmatch("[A-E]", item.keys[0]) for item in items):
        yield Note(
            "",
            "Every key is a letter, but no options were found; "
            "name their columns A, B… or list them with --column options=NAME,NAME",
        )


def summarise(notes: Iterable[Note]) -> tuple[str, ...]:
    """One warning for each kind of note, with its first few places."""
    places: defaultdict[str, list[str]] = defaultdict(list)
    for note in notes:
        places[note.text] += [note.where] if note.where else []
    warnings = []
    for text, found in places.items():
        more = f" and {len(found) - _PLACES_SHOWN:,} more" if len(found) > _PLACES_SHOWN else ""
        warnings.append(
            f"{text}: {', '.join(found[:_PLACES_SHOWN])}{more}." if found else f"{text}."
        )
    return tuple(warnings)
