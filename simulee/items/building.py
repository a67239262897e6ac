"""Drafts in, checked items out: the rules that every format shares."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from string import ascii_uppercase as LETTERS

from simulee.errors import SimuleeError
from simulee.items.draft import CannotSit, Draft, Note, Unusable
from simulee.items.item import Item, ItemType, Skipped, item_fault
from simulee.items.keys import Convention, Doubt, KeyStyle, Places, readings_of
from simulee.items.kinds import TRUE_FALSE, declared_type, read_tolerance, written_keys
from simulee.items.media import MEDIA, PICTURE, can_do_without
from simulee.tables import DECIMAL_COMMA

MAX_CHARACTERS = 100_000  # in an item's question, options and keys together

_TRUE_FALSE_KEYS = dict.fromkeys(["true", "t", "yes", "y", "1", "a"], "A") | dict.fromkeys(
    ["false", "f", "no", "n", "0", "b"], "B"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def build(
    drafts: Sequence[Draft], style: KeyStyle, ignore_media: bool = False
) -> Iterator[tuple[Item | Skipped, list[Note]]]:
    """Give each draft's outcome, in order."""
    faults = [_fault(draft, ignore_media) for draft in drafts]
    readings = {
        index: readings_of(draft)
        for index, draft in enumerate(drafts)
        if not (faults[index] or draft.marked)
        and 2 <= len(draft.options) - draft.options.count("") <= len(LETTERS)
    }
    convention = Convention(style, readings.values())
    doubts = []
    for index, (draft, item_id) in enumerate(zip(drafts, _ids(drafts), strict=True)):
        places, warning = draft.marked, None
        try:
            if fault := faults[index]:
                raise fault
            if index in readings:
                places, warning = convention.settle(draft, readings[index])
            warnings = [text for text in (draft.warning, warning) if text]
            if draft.media:
                warnings.append(f"An item with {draft.media} was read without it")
            item = _item(item_id, draft, places, warnings)
        except Unusable as reason:
            if isinstance(reason, Doubt):
                doubts.append(f"{draft.where}: {reason}.")
            yield reason.at(draft.where), []
        else:
            yield item, [Note(draft.where, text) for text in warnings]
    # A doubt about a few keys costs those items; one about the bank's habit needs an answer.
    if doubts and 2 * len(doubts) >= len(readings):
        raise SimuleeError(doubts[0])


def _fault(draft: Draft, ignore_media: bool) -> Unusable | None:
    """What we cannot sit comes first: such a question may rightly lack text or a key."""
    try:
        declared = declared_type(draft.type)
    except Unusable as reason:
        return reason
    spare = draft.media == PICTURE and can_do_without(draft.question, draft.options)
    if draft.media and not (ignore_media or spare):
        return CannotSit(f"it needs {draft.media}; --ignore-media reads its text alone")
    if declared == ItemType.OPEN and draft.question and not (draft.keys or draft.marked):
        return CannotSit("it is an essay with no model answer, so replies cannot be scored")
    return Unusable(fault) if (fault := _text_fault(draft)) else None


def _text_fault(draft: Draft) -> str | None:
    if not draft.question:
        return "it has no question; write one"
    if not draft.keys and not draft.marked:
        return "it has no key; give its right answer"
    if draft.marked and not any(draft.options):
        return "its options are empty; fill them in"
    text = "".join((draft.question, *draft.options, *draft.keys))
    if len(text) > MAX_CHARACTERS:
        return f"it has {len(text):,} characters; shorten it to {MAX_CHARACTERS:,}"
    if _SURROGATE.search("".join((text, draft.id, *draft.extra, *draft.extra.values()))):
        return "it holds half of a Unicode character (a lone \\ud800 to \\udfff); remove it"
    return None


def _ids(drafts: Sequence[Draft]) -> Iterator[str]:
    """A missing id comes from the content, so it survives new keys and rows that move."""
    places: dict[str, str] = {}
    made: Counter[str] = Counter()
    for draft in drafts:
        if not (item_id := draft.id):
            content = "\0".join((draft.question, *filter(None, draft.options)))
            digest = hashlib.sha256(content.encode(errors="replace")).hexdigest()[:10]
            made[digest] += 1
            item_id = f"item-{digest}" + (f"-{made[digest]}" if made[digest] > 1 else "")
        if item_id in places:
            raise SimuleeError(
                f"{draft.where}: the id {item_id!r:.80} is repeated from {places[item_id]}. "
                "Give each item its own id."
            )
        places[item_id] = draft.where
        yield item_id


def _item(item_id: str, draft: Draft, places: Places, warnings: list[str]) -> Item:
    declared = declared_type(draft.type)
    options = tuple(filter(None, draft.options))
    word = draft.keys[0].casefold() if len(draft.keys) == 1 else ""
    if options:
        keys = tuple(_letter(draft.options, place) for place in places)
        all_needed = len(keys) > 1 and not draft.either
        kind = ItemType.MULTIPLE_KEYS if all_needed else ItemType.SINGLE_CHOICE
        if declared not in (None, TRUE_FALSE, ItemType.SINGLE_CHOICE):
            kind = ItemType(str(declared))
        if all_needed and declared == ItemType.SINGLE_CHOICE:
            warnings.append("It is typed as a single choice, but all of its keys are needed")
        if options != draft.options[: len(options)]:
            warnings.append("An empty option was left out, so those after it have new letters")
        if len(options) == 2 and [option.casefold() for option in options] == ["true", "false"]:
            options = ("True", "False")
    elif declared == TRUE_FALSE or (declared is None and word in ("true", "false")):
        if word not in _TRUE_FALSE_KEYS:
            raise Unusable(f"the key {draft.keys[0]!r:.60} names no option; give True or False")
        kind, options, keys = ItemType.SINGLE_CHOICE, ("True", "False"), (_TRUE_FALSE_KEYS[word],)
    elif (
        not declared and len(draft.options) > 1 and word.upper() in [*LETTERS[: len(draft.options)]]
    ):
        raise Unusable(
            "its key is a letter, but its options are empty; fill them in or give a type"
        )
    else:
        kind, keys = written_keys(draft.keys, ItemType(declared) if declared else None)
    if kind == ItemType.NUMERIC and any(map(DECIMAL_COMMA.fullmatch, keys)):
        keys = tuple(k.replace(",", ".") if DECIMAL_COMMA.fullmatch(k) else k for k in keys)
        warnings.append("A comma in a numeric key was read as a decimal point")
    is_number = kind == ItemType.NUMERIC and not options
    tolerance = read_tolerance(draft.tolerance, keys) if is_number else 0.0
    if fault := item_fault(kind, options, keys, tolerance):
        raise Unusable(fault)
    if not is_number and re.search("[1-9]", draft.tolerance):
        warnings.append("A tolerance has no effect on an item that is not numeric")
    fixed = tuple(_letter(draft.options, place) for place in draft.fixed if draft.options[place])
    extra = {**draft.extra, MEDIA: draft.media} if draft.media else draft.extra
    return Item(item_id, kind, draft.question, options, keys, tolerance, extra, fixed)


def _letter(options: tuple[str, ...], place: int) -> str:
    """The letter of the option in this place, once the gaps are closed."""
    if not options[place]:
        raise Unusable("the option marked as right is empty; fill it in")
    return chr(ord("A") + place - options[:place].count(""))
