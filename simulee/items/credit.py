"""From the credit that a platform gives each answer to an item's key."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, TypeVar

from simulee.items.building import MAX_CHARACTERS
from simulee.items.draft import Draft, Entry, Note, Unusable
from simulee.items.item import ItemType
from simulee.items.markup import Text, joined

Answer = TypeVar("Answer")

TEXT_ONLY = "Text that asks no question was left out; copy it into any item that needs it"
# Types that cannot be sat
PATTERN = "pattern-matching"
OPEN_RANGE = "one-sided range"
OWN_RULES = "custom-scored"
BLANKS = "multiple-blank"

_PARTIAL = "Answers that earn partial credit count as wrong"
_NUMBER = re.compile(r"[-+]?(\d{1,99}([.,]\d{0,99})?|[.,]\d{1,99})([eE][-+]?\d{1,3})?", re.ASCII)


class Key(NamedTuple):
    type: ItemType
    answers: tuple[str, ...] = ()
    options: tuple[Text, ...] = ()
    marked: tuple[int, ...] = ()
    fixed: tuple[int, ...] = ()
    tolerance: str = ""
    notes: tuple[str, ...] = ()


class Span(NamedTuple):
    """The numbers that one answer accepts."""

    low: Decimal
    high: Decimal

    @classmethod
    def around(cls, centre: Decimal, margin: Decimal) -> "Span":
        return cls(centre - abs(margin), centre + abs(margin))


def entries(
    where: str, item_id: str, extra: Mapping[str, str], read: Callable[[], tuple[Text, Key]]
) -> Iterator[Entry]:
    """One question as a draft with its notes, or the reason that it is left out."""
    try:
        question, key = read()
        if len(question.text) > MAX_CHARACTERS:  # or a huge passage is kept once for every item
            raise Unusable(f"it has more than {MAX_CHARACTERS:,} characters; shorten it")
    except Unusable as reason:
        yield reason.at(where)
    else:
        yield Draft(
            where,
            question.text,
            id=item_id,
            type=key.type,
            options=tuple(option.text for option in key.options),
            keys=key.answers,
            marked=key.marked,
            either=key.type is ItemType.SINGLE_CHOICE,
            fixed=key.fixed,
            media=joined([question, *key.options]).media,
            tolerance=key.tolerance,
            extra={name: value for name, value in extra.items() if value},
        )
        yield from (Note(where, note) for note in key.notes)


def choice_key(
    options: Sequence[Text], credits: Sequence[Decimal], several: bool, fixed: Sequence[int] = ()
) -> Key:
    places, notes = _earning_most(list(enumerate(credits)))
    if several:
        places, notes = [place for place, credit in enumerate(credits) if credit > 0], ()
    elif len(places) > 1:
        notes += ("Several options each earn full credit, so any one of them is right",)
    kind = ItemType.MULTIPLE_KEYS if several else ItemType.SINGLE_CHOICE
    return Key(kind, (), tuple(options), tuple(places), tuple(fixed), notes=notes)


def text_key(credits: Sequence[tuple[str, Decimal]]) -> Key:
    answers, notes = _earning_most([pair for pair in credits if pair[0]])
    if len(answers) == 1 and "|" in answers[0]:  # as a list, its bar separates nothing
        answers = [json.dumps(answers)]
    return Key(ItemType.SHORT_TEXT, tuple(answers), notes=notes)


def numeric_key(credits: Sequence[tuple[Span, Decimal]]) -> Key:
    """A range becomes its middle, give or take half of its width."""
    spans, notes = _earning_most(credits)
    if any(span.low > span.high for span in spans):
        raise Unusable("its range ends below its start; swap them")
    outer: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.low, -span.high)):
        if not outer or span.high > outer[-1].high:
            outer.append(span)
    margins = {(span.high - span.low) / 2 for span in outer}
    if len(margins) > 1:
        notes += ("Accepted numbers have different tolerances, so the smallest is used for all",)
    order = {span: place for place, span in enumerate(spans)}
    centres = tuple(_plain(sum(span) / Decimal(2)) for span in sorted(outer, key=order.__getitem__))
    return Key(ItemType.NUMERIC, centres, tolerance=_plain(min(margins)), notes=notes)


def essay_key(reference: str) -> Key:
    return Key(ItemType.OPEN, (reference,) if reference else ())


def check_options(ids: Sequence[str], keyed: Sequence[str]) -> None:
    """Refuse a key that cannot be tied to one option."""
    known = set(ids)
    if len(known) < len(ids):
        raise Unusable("two of its options have the same identifier; give each its own")
    for name in keyed:
        if name not in known:
            raise Unusable(f"its key {name!r:.60} names no option; mark the right one again")


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def number(text: str) -> Decimal:
    if not is_number(text) or re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", text):
        raise Unusable(f"{text!r:.60} is not a plain number; write it like 1234.5")
    return Decimal(text.strip().replace(",", "."))


def _earning_most(
    credits: Sequence[tuple[Answer, Decimal]],
) -> tuple[list[Answer], tuple[str, ...]]:
    best = max((credit for _, credit in credits), default=0)
    if best <= 0:
        raise Unusable("no answer earns credit; mark the right one")
    answers = list(dict.fromkeys(answer for answer, credit in credits if credit == best))
    return answers, (_PARTIAL,) if any(0 < credit < best for _, credit in credits) else ()


def _plain(value: Decimal) -> str:
    return f"{value.normalize():f}"
