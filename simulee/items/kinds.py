"""An item's type, from the bank's word for it or from the look of its key."""

import json
import re
from contextlib import suppress
from functools import lru_cache

from simulee.items.draft import CannotSit, Unusable
from simulee.items.item import ItemType
from simulee.tables import BLANK, half_width, parse_number

TRUE_FALSE = "true_false"  # a single choice whose options need not be written
SHORT_WORDS = 5

_WORDS: dict[ItemType | str, str] = {
    ItemType.SINGLE_CHOICE: "singlechoice single choice multiplechoice multichoice mc mcq "
    "singleselect singleanswer",
    ItemType.MULTIPLE_KEYS: "multiplekeys multi multiple multiselect multipleselect ms ma mr "
    "multipleanswer multipleanswers multipleresponse checkbox selectall",
    ItemType.NUMERIC: "numeric numerical number num",
    ItemType.SHORT_TEXT: "shorttext short shortanswer sa text fillintheblank fillinblank fib",
    ItemType.OPEN: "open openended openresponse essay freetext freeresponse longanswer "
    "constructedresponse",
    TRUE_FALSE: "truefalse trueorfalse tf boolean",
}
_TYPES = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_OTHER_WORDS = {
    "matching": "matching match mat mt",
    "ordering": "ordering order ord reorder sequence sequencing ranking",
    "cloze": "cloze multianswer embeddedanswers fibplus fmb fillinmultipleblanks multipleblanks "
    "multipledropdowns dropdown jumbledsentence jum",
    "drag-and-drop": "draganddrop dragdrop categorize categorise",
    "hotspot": "hotspot labeling labelling",
    "calculated": "calculated formula",
    "survey": "poll survey likert opinion wordcloud",
    "drawing or upload": "draw drawing fileupload fileresponse audioresponse videoresponse",
    "quiz bowl": "quizbowl",
}
_OTHER_TYPES = {word: kind for kind, words in _OTHER_WORDS.items() for word in words.split()}
_NUMBER = re.compile(
    r"""
    [-+−]? [$£€¥₹]? \s? [-+−]?
    (?: (?: \d+ \s )? \d+ \s? [/⁄] \s? \d+
      | (?: \d+ \s? )? (?: [¼-¾⅐-⅞] | \\[dt]?frac \{-?\d+\} \{\d+\} )
      | (?: \d{1,3} (?: [,\s] \d{3} )+ | \d+ ) (?: [.,] \d+ )? (?: [eE] [-+]? \d+ )?
      | \. \d+
    )
    \s? [%$£€¥₹¢]?
    """,
    re.VERBOSE,
)
_SENTENCE = re.compile(r"\s.*[a-z]{3}[.!?]$", re.S)


@lru_cache(maxsize=256)
def declared_type(word: str) -> ItemType | str | None:
    if not word:
        return None
    name = re.sub(r"[\W_]", "", word.casefold()).removesuffix("question")
    if kind := _TYPES.get(name):
        return kind
    if other := _OTHER_TYPES.get(name):
        raise unsupported_type(other)
    raise Unusable(f"the type {word!r:.60} is not supported; use one of {', '.join(_WORDS)}")


def unsupported_type(name: str) -> CannotSit:
    return CannotSit(f"simulated students cannot sit {name} questions")


def written_keys(keys: tuple[str, ...], kind: ItemType | None) -> tuple[ItemType, tuple[str, ...]]:
    """The type and the accepted answers of an item that has no options."""
    answers = keys if len(keys) > 1 else _alternatives(keys[0])
    if kind is None:
        if all(_NUMBER.fullmatch(half_width(answer)) for answer in answers):
            kind = ItemType.NUMERIC
        else:
            kind = ItemType.SHORT_TEXT if all(map(_is_short, answers)) else ItemType.OPEN
    if kind == ItemType.NUMERIC:
        answers = tuple(map(half_width, answers))
        for answer in answers:
            if not re.search(r"[\d¼-¾⅐-⅞π]|\\pi", answer):
                raise Unusable(f"the key {answer!r:.60} is not a number; correct it or the type")
    return kind, keys if kind == ItemType.OPEN else answers


def _is_short(answer: str) -> bool:
    return len(answer.split()) <= SHORT_WORDS and len(answer) <= 80 and not _SENTENCE.search(answer)


def _alternatives(key: str) -> tuple[str, ...]:
    if key.startswith('["'):  # but [0, 1] is an interval
        with suppress(ValueError, RecursionError):
            listed = json.loads(key, parse_int=str, parse_float=str)
            if all(isinstance(answer, str) and answer.strip() for answer in listed):
                return tuple(answer.strip() for answer in listed)
    parts = tuple(part.strip() for part in key.split("|"))
    # The bars of |x| and P(A|B) separate nothing.
    whole = all(part and part.count("(") == part.count(")") for part in parts)
    return parts if whole else (key,)


def read_tolerance(text: str, keys: tuple[str, ...]) -> float:
    """An absolute tolerance. A percentage is taken of the first key."""
    if text.casefold() in BLANK:
        return 0.0
    try:
        tolerance = parse_number(text.removeprefix("±").removeprefix("+/-"))
        if text.endswith("%") and not keys[0].endswith("%"):
            return tolerance * abs(parse_number(keys[0].strip("$£€¥₹")))
    except ValueError as error:
        raise Unusable(f"the tolerance cannot be read ({error}); give a number like 0.5") from None
    if text.endswith("%"):
        raise Unusable("a percentage is ambiguous as a percentage's tolerance; give a number")
    return tolerance
