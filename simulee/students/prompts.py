"""Turns an item into the request that a population answers."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from simulee.engine.requests import Aside, Message, Request, Student
from simulee.items import Item, ItemType
from simulee.students.methods import noise_of
from simulee.students.population import Population
from simulee.students.wording import Wording

ANSWER_TOKENS = 24
YES_OR_NO = (" Yes", " No")
# The asides: a snap answer; when the item is taught; what the upper bound would call it.
HASTY, GRADE, CALLED = "hasty", "grade", "called"
GRADES = range(2, 10)  # not 1, which in many vocabularies also begins 10, 11 and 12
# About to name a grade, the model's state says more of difficulty than at the item's end.
_TAUGHT = Aside(
    "This is usually taught in grade", tuple(f" {grade}" for grade in GRADES), with_state=True
)
EASY, HARD = (" easy", " simple", " straightforward"), (" hard", " tricky", " difficult")
_CALLED = Aside("This question is", (*EASY, *HARD))
_CAREFULLY = (
    "Solve the problem carefully, step by step, in plain text and at most 80 words. "
    "Test claims with numbers."
)
_LOOK_TOKENS = 140

# Options whose meaning depends on where they stand.
_POSITIONAL = re.compile(
    r"\b(all|none|both|neither|any|either|one|two|some|each) (of )?(the )?"
    r"(\w+ )?(above|below|preceding|foregoing|previous|these|them)\b",
    re.IGNORECASE,
)
# Options that name others: "A and C", "both (a) and (b)", "option B only".
_LABEL = r"\(?\b[a-h]\b\)?"
_NAMING = re.compile(
    rf"{_LABEL}(\s*,\s*{_LABEL})*\s*(,\s*)?(\band\b|\bor\b|\bnor\b|&)\s*{_LABEL}"
    rf"|\b(options?|answers?|choices?) {_LABEL}",
    re.IGNORECASE,
)


def request_for(item: Item, population: Population) -> Request:
    """The key plays no part, so a corrected key costs no generation."""
    wording = population.wording
    asides = {GRADE: _TAUGHT, CALLED: _CALLED}
    asked: dict[str, Any] = {"students": population.voices, "noise": noise_of(population)}
    if item.type is ItemType.OPEN:
        prompt = (Message("system", wording.open), Message("user", item.question))
        return Request(
            content_key(item), (prompt,), max_tokens=population.max_tokens, asides=asides, **asked
        )
    lead, stem = _lead(wording, item.type, population.working), item.question
    if item.type is ItemType.MULTIPLE_KEYS:
        stem += f"\n{wording.several_keys}"
    cues, options = _cues(item, wording)
    if item.type is ItemType.SINGLE_CHOICE and population.working:
        asides[HASTY] = Aside(wording.choice_cue, options)
    return Request(
        key=content_key(item),
        prompts=tuple(
            (*lead, Message("user", lay_out(item, order, stem)))
            for order in orders(item, population.working)
        ),
        options=options,
        answer_tokens=0 if options else ANSWER_TOKENS,
        asides=asides,
        **asked | _course(cues, population),
    )


def second_look(item: Item) -> Request:
    """The upper bound alone works a choice out at length. Here too the key plays no part."""
    shown = lay_out(item)
    return Request(
        key=digest(_CAREFULLY, shown),
        prompts=((Message("system", _CAREFULLY), Message("user", shown)),),
        students=(Student("second look", ratio=1.0),),
        max_tokens=_LOOK_TOKENS,
        cues=("\nAnswer:",),
        options=tuple(f" {letter}" for letter in item.letters),
    )


@lru_cache(64)  # a bank's requests then share these objects, and are far cheaper to send
def _lead(wording: Wording, kind: ItemType, working: bool) -> tuple[Message, ...]:
    lead = [Message("system", wording.working if working else wording.no_working)]
    examples = {
        ItemType.NUMERIC: wording.numeric_examples,
        ItemType.SHORT_TEXT: wording.short_text_examples,
    }.get(kind, wording.choice_examples)
    for question, shown in examples if working else ():
        lead += [
            Message("user", question),
            Message("assistant", f"{wording.opening} {shown}".strip()),
        ]
    return tuple(lead)


def _cues(item: Item, wording: Wording) -> tuple[list[str], tuple[str, ...]]:
    """What is asked after the working, and the options to read, if the answer is not written."""
    if item.type is ItemType.SINGLE_CHOICE:
        return [wording.choice_cue], tuple(f" {letter}" for letter in item.letters)
    if item.type is ItemType.MULTIPLE_KEYS:
        return [wording.several_keys_cue.replace("{letter}", x) for x in item.letters], YES_OR_NO
    return [wording.numeric_cue if item.type is ItemType.NUMERIC else wording.short_text_cue], ()


def _course(cues: list[str], population: Population) -> dict[str, Any]:
    if not population.working and len(cues) == 1:
        return {"max_tokens": 0, "opening": cues[0]}
    lines = tuple(f"\n{cue}" for cue in cues)
    if not population.working:
        return {"max_tokens": 0, "cues": lines}
    return {
        "max_tokens": population.max_tokens,
        "opening": population.wording.opening,
        "cues": lines,
    }


def orders(item: Item, working: bool) -> list[list[int]]:
    """For each prompt, which of the bank's options stands in each place. The first is the bank's.

    With no working, rotating the options cancels a model's liking for a letter. With working,
    each further order would cost a whole tree.
    """
    places = list(range(len(item.options)))
    if working or item.type is not ItemType.SINGLE_CHOICE:
        return [places]
    free = _movable(item)
    rotations = [dict(zip(free, free[n:] + free[:n], strict=True)) for n in range(len(free) or 1)]
    return [[rotation.get(place, place) for place in places] for rotation in rotations]


def content_key(item: Item) -> str:
    fixed = [item.fixed] if item.fixed else []  # stored runs of other items keep their keys
    return digest(item.type, item.question, item.options, *fixed)


def digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def _movable(item: Item) -> list[int]:
    """The places whose options can change places without changing any option's meaning."""
    options = item.options
    labels = "abcdefgh"[: len(options)]
    fixed = set(map(item.letters.index, item.fixed))
    for place, option in enumerate(options):
        for match in _NAMING.finditer(option):
            named = {labels.find(label) for label in re.findall(r"\b\w\b", match[0].lower())}
            if -1 not in named:
                fixed |= {place, *named}
    end = next((p for p, option in enumerate(options) if _POSITIONAL.search(option)), len(options))
    return [place for place in range(end) if place not in fixed]


def lay_out(item: Item, order: Sequence[int] = (), stem: str = "") -> str:
    """The question, or another `stem`, over its lettered options."""
    options = [item.options[place] for place in order] or item.options
    lines = (f"{letter}. {text}" for letter, text in zip(item.letters, options, strict=True))
    return "\n".join([stem or item.question, *lines])
