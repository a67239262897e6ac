"""Common units, so that 12 cm is not taken for 12 m."""

import re
from fractions import Fraction
from typing import NamedTuple

# By what they measure: each one's spellings in lower case, and its size.
_UNITS = {
    "length": {
        "mm|millimet(?:re|er)s?": "0.001",
        "cm|centimet(?:re|er)s?": "0.01",
        "m|met(?:re|er)s?": "1",
        "km|kilomet(?:re|er)s?": "1000",
        "inch|inches": "0.0254",
        "ft|foot|feet": "0.3048",
        "miles?": "1609.344",
    },
    "mass": {"mg|milligrams?": "0.001", "g|grams?": "1", "kg|kilograms?": "1000"},
    "volume": {"ml|millilit(?:re|er)s?": "0.000001", "l|lit(?:re|er)s?": "0.001"},
    "time": {"s|secs?|seconds?": "1", "mins?|minutes?": "60", "h|hrs?|hours?": "3600"},
}
_NAME = "|".join(names for sizes in _UNITS.values() for names in sizes)
# What makes a name only the start of a longer unit, as in "km an hour".
_GOING_ON = (
    r" ?/| ?[.·⋅*] ?[a-z]{1,3}\b| (?:per|an?|in an?|each|every|p|sq|square|mol|" + _NAME + r")\b"
)
_WRITTEN = re.compile(rf" ?(sq|cu)?({_NAME})(?:(?: ?/ ?| per )(sq|cu)?({_NAME}))?\b(?!{_GOING_ON})")
_AS_UNIT = rf"(?:(?<=[\d/}})])|(?<=[\d/}})] )|(?<=per ))({_NAME})"
# A power becomes part of the unit's name, where it cannot be taken for a number.
SPELLINGS = [
    (rf"{_AS_UNIT}(?: ?\^[{{(]?2[}})]?| squared)", r"sq\1"),
    (rf"{_AS_UNIT}(?: ?\^[{{(]?3[}})]?| cubed)", r"cu\1"),
    (rf"\b(?:square|sq\.?) (?={_NAME})", "sq"),
    (rf"\bcubic (?={_NAME})", "cu"),
    (rf"(?<=[a-z])[ *]({_NAME}) ?\^[{{(]?-1[}})]?", r"/\1"),
    (rf"(?<=[a-z])[ *]({_NAME}) ?\^[{{(]?-2[}})]?", r"/sq\1"),
]


class Unit(NamedTuple):
    measures: tuple[tuple[str, int], ...]  # with its power, and then what it is divided by
    size: Fraction


def unit_at(line: str, place: int) -> Unit | None:
    """None if there is none, or one that is not known."""
    if not (written := _WRITTEN.match(line, place)):
        return None
    unit = _named(written[2], written[1])
    if not written[4]:
        return unit
    per = _named(written[4], written[3])
    return Unit(unit.measures + per.measures, unit.size / per.size)


def _named(name: str, prefix: str | None) -> Unit:
    power = {"sq": 2, "cu": 3}.get(prefix or "", 1)
    measure, size = next(
        (measure, size)
        for measure, sizes in _UNITS.items()
        for names, size in sizes.items()
        if re.fullmatch(names, name)
    )
    kind = ("length", 3) if measure == "volume" else (measure, power)
    return Unit((kind,), Fraction(size) ** power)
