"""Which options a key names. A key alone can be ambiguous; the rest of the bank often is not."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from string import ascii_uppercase as LETTERS

from simulee.items.draft import Draft, Unusable
from simulee.tables import half_width


class KeyStyle(StrEnum):
    AUTO = "auto"
    LETTER = "letter"
    FROM_0 = "from-0"
    FROM_1 = "from-1"
    TEXT = "text"


class Doubt(Unusable):
    """A key can be read in two ways, and the bank does not say which."""


Places = tuple[int, ...]
# Each style that a key could be written in, with the options it then names, if any.
Readings = dict[KeyStyle, Places]

_MEANING = {
    KeyStyle.LETTER: "as a letter",
    KeyStyle.FROM_0: "counting from 0",
    KeyStyle.FROM_1: "counting from 1",
    KeyStyle.TEXT: "as an option's text",
}
_MARGIN = 3  # a style wins with more than this many times the keys that only its rival reads
_LABEL = re.compile(r"(?:(?:option|choice|answer)_?)?([a-z]|\d{1,2})(?:\.0+)?[.:]?", re.I)
_SEPARATORS = re.compile(r"""(?:\b(?:and|option|choice|answer)\b|[\s,;|&()\[\]"'])+""", re.I)
_LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])[.):]\s*(.+)", re.S)
_TRUTH = {"t": "true", "f": "false"}


def readings_of(draft: Draft) -> Readings:
    options, readings = draft.options, {}
    if len(draft.keys) == 1 and (places := _by_letter_and_text(draft.keys[0], options)):
        return {KeyStyle.LETTER: places}
    labels = _labels(draft.keys)
    if labels and all(label.isalpha() for label in labels):
        readings[KeyStyle.LETTER] = _named((LETTERS.index(label) for label in labels), options)
        # Only an exact match rivals a letter: the key A is not the option "a".
        if readings[KeyStyle.LETTER] and not all(key in options for key in draft.keys):
            return readings
    elif labels and all(label.isdigit() for label in labels):
        readings[KeyStyle.FROM_0] = _named(map(int, labels), options)
        readings[KeyStyle.FROM_1] = _named((int(label) - 1 for label in labels), options)
    places = _by_text(draft.keys, options)
    # Among numbers, a number that matches none of them may be a mistyped option.
    if places or (KeyStyle.FROM_0 in readings and any(map(str.isdigit, options))):
        readings[KeyStyle.TEXT] = places
    elif not readings and len(draft.keys) == 1:
        readings[KeyStyle.LETTER] = _by_loose_letters(draft.keys[0], options)
    return readings


@lru_cache(maxsize=1024)
def _labels(keys: tuple[str, ...]) -> tuple[str, ...]:
    """The letters or numbers in keys such as "(b)" and "1, 3"; none if there is anything else."""
    parts = _SEPARATORS.split(half_width(" ".join(keys)))
    matches = [_LABEL.fullmatch(part) for part in parts if part]
    labels = tuple(match[1].upper() for match in matches if match and match[1].isascii())
    return labels if len(labels) == len(matches) else ()


def _named(places: Iterable[int], options: tuple[str, ...]) -> Places:
    named = tuple(sorted(set(places)))
    for place in named:
        if not (0 <= place < len(options) and options[place]):
            return ()
    return named


def _by_loose_letters(key: str, options: tuple[str, ...]) -> Places:
    """Read "ACD"."""
    if re.fullmatch("[A-Z]+", key) and list(key) == sorted(set(key)):
        return _named(map(LETTERS.index, key), options)
    return ()


def _by_letter_and_text(key: str, options: tuple[str, ...]) -> Places:
    """Read a letter with its own option after it: "B. Paris", or "B. a", which is not B and A."""
    match = None if key in options else _LETTER_AND_TEXT.fullmatch(key)
    if match and _find(match[2], options) == (place := ord(match[1].upper()) - ord("A")):
        return (place,)
    return ()


def _by_text(keys: tuple[str, ...], options: tuple[str, ...]) -> Places:
    splits = [keys] + [tuple(keys[0].split(s)) for s in "|;," if len(keys) == 1 and s in keys[0]]
    for parts in splits:
        found = (_find(part.strip(), options) for part in parts)
        if len(parts) <= len(options) and (places := _named(found, options)):
            return places
    return ()


def _find(key: str, options: tuple[str, ...]) -> int:
    """The option with this text, or the only one that differs just in spelling; else -1."""
    if key in options:
        return options.index(key)
    wanted = _plain(_TRUTH.get(key.lower(), key))
    close = [place for place, option in enumerate(options) if _plain(option) == wanted]
    return close[0] if len(close) == 1 else -1


@lru_cache(maxsize=1024)
def _plain(text: str) -> str | float:
    if text[-1:].isdigit():  # a spreadsheet writes 0.50 as 0.5
        with suppress(ValueError):
            return float(text)
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").casefold().split())


def _is_true_false(options: tuple[str, ...]) -> bool:
    return sorted(option.lower() for option in options if option) == ["false", "true"]


class Convention:
    """The way in which one bank writes its keys."""

    def __init__(self, style: KeyStyle, bank: Iterable[Readings]) -> None:
        self._style = style
        groups = Counter(frozenset(s for s, places in r.items() if places) for r in bank)

        def only(one: KeyStyle, other: KeyStyle) -> int:
            return sum(n for styles, n in groups.items() if one in styles and other not in styles)

        self._beats = {
            (a, b) for a in _MEANING for b in _MEANING if only(a, b) > _MARGIN * only(b, a)
        }

    def settle(self, draft: Draft, readings: Readings) -> tuple[Places, str | None]:
        """The places of the options that the draft's key names, and a warning if one is due."""
        key = f"the key {', '.join(draft.keys)!r:.60}"
        left = self._contenders(draft, readings)
        named = {style: places for style, places in left.items() if places}
        if not named:
            how = f" {' or '.join(_MEANING[s] for s in left)}" if any(readings.values()) else ""
            remedy = "correct it, or set --keys" if how else "give the right option's letter"
            raise Unusable(f"{key} names no option{how}; {remedy}")
        if len(set(named.values())) == 1:
            against_labels = draft.numbered_from == 1 and set(named) == {KeyStyle.FROM_0}
            if against_labels and self._style == KeyStyle.AUTO:
                return named[KeyStyle.FROM_0], (
                    "The options are numbered from 1, but a key is 0, so keys were counted from 0 "
                    "(--keys from-1 overrules that)"
                )
            return next(iter(named.values())), None
        if len(named.get(KeyStyle.LETTER, ())) == 1:
            return named[KeyStyle.LETTER], (
                "A key that is also another option's text was read as a letter "
                "(--keys text overrules that)"
            )
        ways = " or ".join(
            f"{', '.join(draft.options[p] for p in places)!r:.40} ({_MEANING[style]})"
            for style, places in named.items()
        )
        flags = " or ".join(f"--keys {style}" for style in named)
        raise Doubt(f"{key} could mean {ways}; write it as a letter, or say which with {flags}")

    def _contenders(self, draft: Draft, readings: Readings) -> Readings:
        # True/false items keep their own keys among items of any style.
        truth = len(draft.keys) == 1 and draft.keys[0].lower() in ("t", "f", "true", "false")
        if self._style == KeyStyle.TEXT or (truth and _is_true_false(draft.options)):
            return {KeyStyle.TEXT: _by_text(draft.keys, draft.options)}
        if self._style != KeyStyle.AUTO:
            return {self._style: readings.get(self._style, ())}
        if len(readings) == 1:
            return readings
        left = {
            style: places
            for style, places in readings.items()
            if not any((rival, style) in self._beats for rival in readings)
        }
        if KeyStyle.FROM_0 in left and KeyStyle.FROM_1 in left and draft.numbered_from is not None:
            del left[KeyStyle.FROM_0 if draft.numbered_from else KeyStyle.FROM_1]
        return left
